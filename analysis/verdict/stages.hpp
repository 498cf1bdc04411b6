#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace crosstalk::analysis {

class Run;

/// An op and its copies in one iteration, with all lanes together. Each figure is the largest sum that one
/// device has. The point's samples cannot give that, as in a staggered loop no device runs every copy.
struct StageTotal {
  double ops = 0;
  double bytes = 0;  // sent or received, whichever is more
  double flops = 0;
  std::vector<double> ns;  // in each traced iteration
};

struct Stages {
  std::map<std::string, StageTotal> by_op;  // one that was never traced is missing
  double ops = 0;                           // the most that one device runs in an iteration
};

/// For each of `points`, which are ascending rows of /points.
std::vector<Stages> read_stages(const Run& run, std::span<const std::uint32_t> points);

}  // namespace crosstalk::analysis
