#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/summary/run.hpp"

namespace crosstalk::compare {

/// Opens the runs in each path and in its subfolders, in the order of their names.
std::vector<analysis::Run> open_runs(std::span<const std::string> paths);

/// Throws InputError for a run that is there twice, which would pass for a launch that agrees perfectly.
void require_distinct(std::span<const analysis::Run> launches);

}  // namespace crosstalk::compare
