#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/point.hpp"
#include "scenario/scenario.hpp"

namespace crosstalk::plan {

/// What a scenario measures in a job of a given size.
struct Plan {
  std::vector<Point> points;  // never empty; no two have the same `params`
  /// 16 hexadecimal digits. Plans share them if they have the same points, whatever the files' layout.
  std::string fingerprint;
  /// The JSON of trace::Scenario::resolved: "axes" (names, slowest first), "params" (for every parameter
  /// and case axis, the list of its values in the sweep), "verdicts" and "fingerprint".
  std::string resolved;
};

/// Throws InputError.
Plan make_plan(const scenario::Scenario& scenario, int ranks);

/// One point, from a JSON object like Point::params. Its values may lie outside the sweep. A parameter that
/// it leaves out takes its first value under the chosen cases. Throws InputError.
Point plan_point(const scenario::Scenario& scenario, std::string_view params, int ranks);

}  // namespace crosstalk::plan
