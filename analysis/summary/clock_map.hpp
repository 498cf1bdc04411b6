#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "trace/schema.hpp"

namespace crosstalk::analysis {

/// Maps one rank's times in one launch to rank 0's clock: linear between synchronisations, and with the
/// nearest one's offset outside them. Times of different launches have no common clock.
class ClockMap {
 public:
  ClockMap(std::span<const trace::Clock> rows, std::int32_t launch);

  /// Without a synchronisation, times map to themselves and the error is the largest number.
  [[nodiscard]] bool known() const { return !syncs_.empty(); }
  /// Quick for a time near the last one, which it remembers: give each thread a map of its own.
  [[nodiscard]] std::int64_t common_ns(std::int64_t local_ns) const {
    if (!last_.holds(local_ns)) last_ = segment(local_ns);
    return last_.common_ns(local_ns);
  }
  /// The larger error of the synchronisations around `local_ns`.
  [[nodiscard]] std::int64_t error_ns(std::int64_t local_ns) const;

  /// A stretch between synchronisations, for loops that map many times without searching for each.
  struct Segment {
    std::int64_t begin_ns = std::numeric_limits<std::int64_t>::min();
    std::int64_t end_ns = std::numeric_limits<std::int64_t>::max();
    std::int64_t offset_ns = 0;
    double drift = 0;
    std::int64_t error_ns = std::numeric_limits<std::int64_t>::max();

    [[nodiscard]] bool holds(std::int64_t local_ns) const {
      return local_ns >= begin_ns && local_ns < end_ns;
    }
    [[nodiscard]] std::int64_t common_ns(std::int64_t local_ns) const {
      if (drift == 0) return local_ns + offset_ns;
      return local_ns + offset_ns +
             static_cast<std::int64_t>(drift * static_cast<double>(local_ns - begin_ns));
    }
  };
  [[nodiscard]] Segment segment(std::int64_t local_ns) const;

 private:
  std::vector<trace::Clock> syncs_;
  mutable Segment last_{.end_ns = std::numeric_limits<std::int64_t>::min()};
};

}  // namespace crosstalk::analysis
