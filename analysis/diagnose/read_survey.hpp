#pragma once

#include <span>
#include <string_view>

#include "analysis/diagnose/survey.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::analysis {

/// The survey of the points that are ok; with a `scenario`, of that one's. Memory holds the timings of a few
/// points at a time.
Survey read_survey(std::span<const Run* const> runs, std::string_view scenario = "");

}  // namespace crosstalk::analysis
