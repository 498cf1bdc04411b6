#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "plan/point.hpp"

namespace crosstalk::run {

/// A connection that has carried large messages is quicker for small ones: TCP acknowledges fewer of them.
/// Without priming, a small transfer's time would depend on what the sweep had run before it.
class Priming {
 public:
  /// The same transfer at 1 MiB, to be run once before `point`, whose first op goes by `via`. There is none
  /// if the point is more than a small transfer by NCCL or MPI, or if another size of it has been primed.
  std::optional<plan::Point> primer_for(const plan::Point& point, std::string_view via);
  /// The connections have been closed.
  void forget() { primed_.clear(); }

 private:
  std::set<std::tuple<std::string, Args, int, int, int>> primed_;
};

}  // namespace crosstalk::run
