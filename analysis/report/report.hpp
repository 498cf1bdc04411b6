#pragma once

#include <span>
#include <string>

#include "analysis/summary/run.hpp"

namespace crosstalk::report {

/// One HTML page that needs no other file and no network. Several runs add a scaling section.
/// The page stays under 15 MB: it says where it has merged ranks or left points out.
std::string render(std::span<const analysis::Run> runs);

/// False if the build did not find Plotly.js. The page then has its text and tables only.
bool has_charts();

}  // namespace crosstalk::report
