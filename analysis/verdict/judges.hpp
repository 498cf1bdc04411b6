#pragma once

// One function for each kind of verdict. Each gets a sweep with at least one point, and may throw NoVerdict.

#include "analysis/verdict/sweep.hpp"

namespace crosstalk::analysis {

Verdict judge_best(const Sweep& sweep, const Args& keys);
std::vector<std::string> best_follow_ups(const Sweep& sweep, const Args& keys);
Verdict judge_overlap(const Sweep& sweep, const Args& keys);
Verdict judge_critical_path(const Sweep& sweep, const Args& keys);
Verdict judge_matrix(const Sweep& sweep, const Args& keys);
Verdict judge_threads(const Sweep& sweep, const Args& keys);
Verdict judge_handoffs(const Sweep& sweep, const Args& keys);
Verdict judge_calls(const Sweep& sweep, const Args& keys);
Verdict judge_concurrency(const Sweep& sweep, const Args& keys);
Verdict judge_timers(const Sweep& sweep, const Args& keys);
Verdict judge_pipeline(const Sweep& sweep, const Args& keys);
std::vector<std::string> pipeline_follow_ups(const Sweep& sweep, const Args& keys);

}  // namespace crosstalk::analysis
