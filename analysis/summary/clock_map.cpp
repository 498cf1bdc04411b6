#include "analysis/summary/clock_map.hpp"

#include <algorithm>
#include <iterator>

namespace crosstalk::analysis {

ClockMap::ClockMap(std::span<const trace::Clock> rows, std::int32_t launch) {
  std::ranges::copy_if(rows, std::back_inserter(syncs_),
                       [launch](const trace::Clock& row) { return row.launch == launch; });
  std::ranges::stable_sort(syncs_, {}, &trace::Clock::local_ns);
}

std::int64_t ClockMap::error_ns(std::int64_t local_ns) const { return segment(local_ns).error_ns; }

ClockMap::Segment ClockMap::segment(std::int64_t local_ns) const {
  if (syncs_.empty()) return {};
  const auto next = std::ranges::upper_bound(syncs_, local_ns, {}, &trace::Clock::local_ns);
  if (next == syncs_.begin()) {
    return {.end_ns = next->local_ns, .offset_ns = next->offset_ns, .error_ns = next->error_ns};
  }
  const trace::Clock& last = *std::prev(next);
  if (next == syncs_.end()) {
    return {.begin_ns = last.local_ns, .offset_ns = last.offset_ns, .error_ns = last.error_ns};
  }
  return {.begin_ns = last.local_ns,
          .end_ns = next->local_ns,
          .offset_ns = last.offset_ns,
          .drift = static_cast<double>(next->offset_ns - last.offset_ns) /
                   static_cast<double>(next->local_ns - last.local_ns),
          .error_ns = std::max(last.error_ns, next->error_ns)};
}

}  // namespace crosstalk::analysis
