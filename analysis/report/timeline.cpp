#include "analysis/report/timeline.hpp"

#include <limits>
#include <map>
#include <string>

namespace crosstalk::report {
namespace {

/// Numbers things in the order in which they are first seen.
class Legend {
 public:
  std::size_t number_of(const Json& item) {
    const auto [place, added] = numbers_.try_emplace(item, items_.size());
    if (added) items_.push_back(item);
    return place->second;
  }
  [[nodiscard]] const Json& items() const { return items_; }

 private:
  std::map<Json, std::size_t> numbers_;
  Json items_ = Json::array();
};

struct Bar {
  int rank = 0;
  const trace::Op* op = nullptr;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::uint32_t iteration = 0;
};

}  // namespace

Json timeline(std::span<const analysis::RankTrace* const> ranks, std::uint32_t point,
              std::uint32_t iteration) {
  std::vector<Bar> bars;
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = std::numeric_limits<std::int64_t>::min();
  std::optional<double> error_us = 0;
  for (const analysis::RankTrace* rank : ranks) {
    const analysis::ClockMap clock(rank->clock, rank->point(point).launch);
    if (!clock.known() && ranks.size() > 1) error_us.reset();
    for (const trace::Event& event : rows_of_point(*rank, rank->events, point)) {
      const trace::Op& op = rank->op(event.op);
      if (!op.variant.empty()) continue;
      const std::int64_t start = clock.common_ns(event.start_ns);
      bars.push_back({rank->header.rank, &op, start, start + event.duration_ns, event.iteration});
      if (event.iteration != iteration) continue;
      begin = std::min(begin, start);
      end = std::max(end, bars.back().end_ns);
      if (error_us && clock.known()) error_us = std::max(*error_us, clock.error_ns(event.start_ns) / 1e3);
    }
  }
  if (begin > end) return nullptr;
  std::erase_if(bars, [&](const Bar& bar) {
    return bar.iteration != iteration && (bar.end_ns <= begin || bar.start_ns >= end);
  });
  const std::size_t omitted = bars.size() - std::min(bars.size(), most_timeline_bars);
  std::ranges::stable_sort(bars, {}, [&](const Bar& bar) { return bar.iteration != iteration; });
  bars.resize(bars.size() - omitted);

  Legend tracks;
  Legend ops;
  const Json drawn = array_of(bars, [&](const Bar& bar) {
    return Json::array({tracks.number_of(Json::array({bar.rank, bar.op->device, bar.op->lane})),
                        ops.number_of(bar.op->name), static_cast<double>(bar.start_ns - begin) / 1e3,
                        microseconds(static_cast<double>(bar.end_ns - bar.start_ns)), bar.iteration});
  });
  return {{"iteration", iteration},
          {"length", microseconds(static_cast<double>(end - begin))},
          {"clock_error", number(error_us)},
          {"tracks", tracks.items()},
          {"ops", ops.items()},
          {"bars", drawn},
          {"omitted", omitted}};
}

Json occupancy(const analysis::RankTrace& rank, std::uint32_t point) {
  std::vector<trace::Residency> held;
  for (const trace::Residency& row : rank.residency) {
    const trace::Op& op = rank.op(row.op);
    if (op.point == point && op.variant.empty() && op.device == 0) held.push_back(row);
  }
  if (held.empty()) return nullptr;
  // The earliest iterations that fit, so that those which run side by side are seen together.
  std::ranges::stable_sort(held, {}, &trace::Residency::iteration);
  const std::uint32_t first = held.front().iteration;
  std::erase_if(held, [&](const trace::Residency& row) { return row.iteration >= first + 3; });
  const std::size_t omitted = held.size() - std::min(held.size(), most_occupancy_bars);
  held.resize(held.size() - omitted);

  const std::int64_t begin = std::ranges::min(held, {}, &trace::Residency::start_ns).start_ns;
  Legend ops;
  const Json bars = array_of(held, [&](const trace::Residency& row) {
    return Json::array({row.sm, ops.number_of(rank.op(row.op).name),
                        microseconds(static_cast<double>(row.start_ns - begin)),
                        microseconds(static_cast<double>(row.duration_ns))});
  });
  return {{"rank", rank.header.rank}, {"ops", ops.items()}, {"bars", bars}, {"omitted", omitted}};
}

}  // namespace crosstalk::report
