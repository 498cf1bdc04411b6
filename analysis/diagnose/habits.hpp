#pragma once

// Dips as a running soak sees them: from one rank's own rows, in constant memory. dips.hpp judges the trace.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/diagnose/scores.hpp"
#include "trace/schema.hpp"

namespace crosstalk::analysis {

/// An op that took longer on one device than it usually does there.
struct Lapse {
  int rank = 0;
  int job_device = 0;
  std::string op;
  std::string variant;
  bool communication = false;
  int group = 0;
  int group_size = 1;
  std::vector<int> partners;  // none in a collective
  double excess = 0;          // as a logarithm
};

/// What is usual for each op of each point on one rank.
class Habits {
 public:
  /// `contended`: other ranks use the same device.
  Habits(trace::Header header, bool contended) : header_(std::move(header)), contended_(contended) {}

  /// Judges a repetition of the sweep's `point`, whose ops begin at row `first_op_row`, and learns from it.
  std::vector<Lapse> observe(std::size_t point, const trace::Rows& rows, std::uint32_t first_op_row);

 private:
  trace::Header header_;
  bool contended_;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<Score>> usual_;  // by point and op
};

/// Those of all ranks' lapses in a point that are no mere waiting. Slow compute or copies explain everything
/// else, and communication counts only where the other side was slow too: the last to arrive does not wait.
std::vector<Lapse> causes_among(std::span<const Lapse> lapses);

}  // namespace crosstalk::analysis
