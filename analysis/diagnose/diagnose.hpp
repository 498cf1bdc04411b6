#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/diagnose/finding.hpp"
#include "analysis/diagnose/survey.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::analysis {

struct DiagnoseOptions {
  double tolerance = default_tolerance;
  std::string scenario;  // only compare this one's points; "" for all
};

/// Names the ranks, nodes and links that stand out from their peers, and what failed or hung. It never reads
/// the record of injected faults. The devices of several runs are each other's peers.
Diagnosis diagnose(std::span<const Run* const> runs, const DiagnoseOptions& options = {});
Diagnosis diagnose(const Run& run, const DiagnoseOptions& options = {});

/// The `params` of points that measure the run's suspects, and some healthy controls, one at a time: their
/// own points with `on` set for a device, and `pattern`, `from` and `to` for a link. It ignores earlier
/// follow-ups.
std::vector<std::string> retests(const Run& run, const DiagnoseOptions& options);

std::string diagnosis_text(const Diagnosis& diagnosis);
std::string diagnosis_json(const Diagnosis& diagnosis);

}  // namespace crosstalk::analysis
