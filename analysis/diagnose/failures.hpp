#pragma once

#include <vector>

#include "analysis/diagnose/finding.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::analysis {

/// For each launch that ended early, the ranks that hung or failed; then the failed points.
std::vector<Finding> find_failures(const Run& run);

}  // namespace crosstalk::analysis
