#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/summary/run.hpp"
#include "core/clock.hpp"

namespace crosstalk::timeline {

struct Selection {
  std::vector<int> ranks;    // sorted; empty is all
  std::vector<bool> points;  // by row; empty is all
  /// Ops that reach into this stretch of the timeline, on which the run's first point begins at 0.
  std::optional<Duration> from;
  std::optional<Duration> to;
};

struct Written {
  std::uint64_t ops = 0;
  int ranks = 0;
  std::int64_t clock_error_ns = 0;  // the largest of any rank that has a synchronisation
  int unsynchronised_ranks = 0;
};

/// Passes a Perfetto timeline to `sink` in blocks. Memory holds a few points of one rank at a time.
/// Throws InputError, before the last block, if the selection holds no traced op.
Written write_timeline(const analysis::Run& run, const Selection& selection,
                       const std::function<void(std::string_view)>& sink);

}  // namespace crosstalk::timeline
