#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/summary/run.hpp"

namespace crosstalk::compare {

using Parameters = std::map<std::string, std::string>;

/// The parameters by which the points of several runs are matched. A scenario gains and loses parameters over
/// time, so one that some run lacks is left out, unless it is all that tells two points apart.
class SharedParameters {
 public:
  /// The runs must outlive it.
  explicit SharedParameters(std::span<const analysis::Run> runs, std::span<const analysis::Run> more = {});

  /// Equal for points of a scenario that match. An imported point keeps all of its own.
  [[nodiscard]] Parameters of(const trace::Point& point) const;
  /// Sentences on the parameters that were left out, and on those that could not be.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::map<std::pair<std::string_view, std::string_view>, Parameters> shared_;  // by scenario and params
  std::vector<std::string> notes_;
};

}  // namespace crosstalk::compare
