#pragma once

#include <string>

#include "analysis/diagnose/finding.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::analysis {

/// Names the ranks, nodes and links that stand out from their peers, and what failed or hung. It never reads
/// the record of injected faults.
Diagnosis diagnose(const Run& run);

std::string diagnosis_text(const Diagnosis& diagnosis);
std::string diagnosis_json(const Diagnosis& diagnosis);

}  // namespace crosstalk::analysis
