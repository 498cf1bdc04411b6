#pragma once

// What, besides the number of ranks, decides a point's time. Private to analysis/scaling.

#include <string>
#include <vector>

#include "analysis/summary/run.hpp"

namespace crosstalk::scaling {

struct Setup {
  /// The devices, and whatever is unusual about the measurement: "NVIDIA H100, graph". Only times with equal
  /// names stand on one curve.
  std::string name;
  int hosts = 0;
};

/// For each point of the run.
std::vector<Setup> setups(const analysis::Run& run);

/// What else differs between two runs and may change their times: "versions.nccl (2.27.3 and 2.28.3)".
std::vector<std::string> other_differences(const analysis::Run& base, const analysis::Run& other);

/// The versions of which one imported run has several: "versions.nccl (2.27.3, 2.28.3)".
std::vector<std::string> mixed_versions(const analysis::Run& run);

}  // namespace crosstalk::scaling
