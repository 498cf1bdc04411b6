#pragma once

#include "analysis/report/json.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::report {

/// What the ranks recorded at their last launch: {section: {key: {"distinct": n, "values": [[text,
/// ranks]]}}}, with the few commonest values of each key, so that a rank that differs from the others shows.
Json machine(const analysis::Run& run);

}  // namespace crosstalk::report
