#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "plan/point.hpp"

namespace crosstalk::run {

/// A connection that has carried large messages is quicker for small ones. Without priming, a small
/// transfer's time would depend on what the sweep had run before it.
class Priming {
 public:
  /// The same transfer at 1 MiB, to be run once before `point`, whose first op goes by `via`. There is none
  /// if the point is not one transfer by NCCL or MPI, if a matrix gives its sizes, or if that primer has run.
  [[nodiscard]] std::optional<plan::Point> primer_for(const plan::Point& point, std::string_view via) const;
  void note_run(const plan::Point& primer) { run_.insert(identity(primer)); }
  /// The connections have been closed.
  void forget() { run_.clear(); }

 private:
  using Identity = std::tuple<std::string, Args, int, int, int>;
  static Identity identity(const plan::Point& primer);

  std::set<Identity> run_;
};

}  // namespace crosstalk::run
