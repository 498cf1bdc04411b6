#pragma once

// What the summary of a running job and that of its files have in common. Private to analysis/summary.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "analysis/summary/samples.hpp"

namespace crosstalk::analysis {

/// Stands for an iteration without an event, and loses every MAX.
constexpr std::int64_t no_time = std::numeric_limits<std::int64_t>::min();

/// How the op rows of one point merge: the devices of a rank share one slot for each op of each variant.
struct PointLayout {
  struct Slot {
    std::size_t op = 0;            // its first row, among the point's
    std::uint64_t iterations = 0;  // traced, going by the batches
  };

  /// Both are the rows of the one point, and must outlive the layout.
  PointLayout(std::span<const trace::Op> point_ops, std::span<const trace::Batch> point_batches);

  /// `batch_ns` takes the place of the batches' own durations.
  [[nodiscard]] std::vector<VariantSamples> variants(std::span<const std::int64_t> batch_ns) const;

  std::span<const trace::Op> ops;
  std::span<const trace::Batch> batches;
  std::vector<Slot> slots;
  std::vector<std::size_t> slot_of;  // by op row
  int devices = 1;                   // in each rank
};

/// The columns of /ops that differ between ranks and merge by MAX.
template <class Visit>
void work_columns(Visit visit) {
  visit(&trace::Op::bytes);
  visit(&trace::Op::count);
  visit(&trace::Op::flops);
  visit(&trace::Op::alg_bytes);
  visit(&trace::Op::bus_factor);
  visit(&trace::Op::group_size);
}

bool says_throttled(const trace::Telemetry& reading);

}  // namespace crosstalk::analysis
