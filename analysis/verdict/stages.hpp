#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk::analysis {

class Run;
struct PointSamples;

/// An op and its copies in one iteration, with all lanes together. Each figure is the largest sum that one
/// device has. The point's samples cannot give that, as in a staggered loop no device runs every copy.
struct StageTotal {
  double ops = 0;
  double bytes = 0;
  double flops = 0;
};

/// By the op's name.
using StageTotals = std::map<std::string, StageTotal>;

/// For each of `points`, which are ascending rows of /points. An op that was never traced is missing.
std::vector<StageTotals> stage_totals(const Run& run, std::span<const std::uint32_t> points);

/// In each traced iteration, the time that a device spends on an op with all its copies, or on one copy.
std::vector<double> stage_times(const PointSamples& samples, const StageTotals& totals, std::string_view op);

}  // namespace crosstalk::analysis
