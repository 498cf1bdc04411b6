#pragma once

// From the statistics' results to findings in words.

#include <span>
#include <string>
#include <vector>

#include "analysis/diagnose/dips.hpp"
#include "analysis/diagnose/finding.hpp"
#include "analysis/diagnose/stragglers.hpp"

namespace crosstalk::analysis {

/// One finding for each culprit, however many aspects show it, and none for what another finding accounts
/// for. `folders` names the runs.
std::vector<Finding> explain(const Survey& survey, std::span<const Straggler> stragglers,
                             std::span<const Dip> dips, std::span<const std::string> folders);

std::string explain(const Survey& survey, const Sensitivity& coverage);

}  // namespace crosstalk::analysis
