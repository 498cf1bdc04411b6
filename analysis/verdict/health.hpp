#pragma once

#include "analysis/verdict/verdict.hpp"

namespace crosstalk::analysis {

/// The diagnosis of one scenario's points.
Verdict judge_health(const Run& run, std::string_view scenario, const Args& keys);
std::vector<std::string> health_follow_ups(const Run& run, std::string_view scenario, const Args& keys);

}  // namespace crosstalk::analysis
