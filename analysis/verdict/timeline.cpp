#include "analysis/verdict/timeline.hpp"

#include <algorithm>
#include <utility>

#include "analysis/summary/peers.hpp"

namespace crosstalk::analysis {
namespace {

/// Sorts the rows that a rank has of some points into one timeline for each.
class TimelineSorter {
 public:
  TimelineSorter(const Run& run, const RankTrace& trace, std::span<const std::uint32_t> points,
                 bool together_only)
      : trace_(trace), points_(points), by_op_(trace.ops.size()) {
    for (const std::uint32_t point : points) {
      if (!run.measured_by(trace, point)) break;
      start(run, point, together_only);
    }
    deal(trace.events, &Track::events, {&trace::Event::start_ns, &trace::Event::issue_ns});
    deal(trace.calls, &Track::calls, {});
    deal(trace.handoffs, &Track::handoffs, {&trace::Handoff::host_start_ns, &trace::Handoff::host_end_ns});
    deal(trace.residency, &Track::residency, {&trace::Residency::start_ns});
    deal_together(trace.batches, &Timeline::batches);
    deal_together(trace.threads, &Timeline::threads);
    for (const trace::Telemetry& reading : trace.telemetry) {
      Timeline* timeline = of_point(reading.point);
      if (timeline == nullptr || reading.counter != "device_clock_error_ns") continue;
      timeline->device_clock_error_ns = std::max(timeline->device_clock_error_ns, reading.value);
    }
  }

  std::vector<Timeline>& timelines() { return timelines_; }

 private:
  struct Destination {
    Track* track = nullptr;
    std::size_t point = 0;
  };

  void start(const Run& run, std::uint32_t point, bool together_only) {
    clocks_.emplace_back(trace_.clock, trace_.point(point).launch);
    Timeline& timeline = timelines_.emplace_back();
    timeline.rank = trace_.header.rank;
    timeline.first_op = run.op_rows(point).begin;
    const std::span<const trace::Op> ops = run.ops_of(point);
    timeline.tracks.resize(ops.size());
    for (std::uint32_t i = 0; i < ops.size(); ++i) {
      timeline.devices = std::max(timeline.devices, ops[i].device + 1);
      const trace::Op& own = trace_.op(timeline.first_op + i);
      Peers peers(own, timeline.rank);
      timeline.tracks[i] = {
          .op = &ops[i],
          .bytes = own.bytes,
          .count = own.count,
          .alg_bytes = own.alg_bytes,
          .flops = own.flops,
          .group = own.group,
          .collective = ops[i].role == "communication" && own.sends_to.empty() && own.receives_from.empty(),
          .sends_to = std::move(peers.sends_to),
          .receives_from = std::move(peers.receives_from)};
      if (together_only && !timeline.tracks[i].together()) continue;
      by_op_[timeline.first_op + i - trace_.first_op] = {&timeline.tracks[i], timelines_.size() - 1};
    }
  }

  Timeline* of_point(std::uint32_t point) {
    const auto index = static_cast<std::size_t>(std::ranges::lower_bound(points_, point) - points_.begin());
    return index < timelines_.size() && points_[index] == point ? &timelines_[index] : nullptr;
  }

  template <typename Row>
  void deal(const std::vector<Row>& rows, std::vector<Row> Track::* table,
            std::initializer_list<std::int64_t Row::*> times) {
    std::vector<std::size_t> counts(by_op_.size());
    for (const Row& row : rows) ++counts.at(row.op - trace_.first_op);
    for (std::size_t op = 0; op < counts.size(); ++op) {
      if (by_op_[op].track != nullptr) (by_op_[op].track->*table).reserve(counts[op]);
    }
    for (const Row& row : rows) {
      const Destination& to = by_op_[row.op - trace_.first_op];
      if (to.track == nullptr) continue;
      Row& dealt = (to.track->*table).emplace_back(row);
      for (const auto time : times) dealt.*time = clocks_[to.point].common_ns(row.*time);
    }
  }

  template <typename Row>
  void deal_together(const std::vector<Row>& rows, std::vector<Row> Timeline::* table) {
    for (const Row& row : rows) {
      Timeline* timeline = of_point(row.point);
      if (timeline != nullptr && row.variant.empty()) (timeline->*table).push_back(row);
    }
  }

  const RankTrace& trace_;
  std::span<const std::uint32_t> points_;
  std::vector<Timeline> timelines_;
  std::vector<ClockMap> clocks_;
  std::vector<Destination> by_op_;
};

}  // namespace

const trace::Event* Track::event(std::int64_t iteration) const {
  if (const auto place = static_cast<std::size_t>(iteration);
      place < events.size() && events[place].iteration == iteration) {
    return &events[place];
  }
  const auto found = std::ranges::lower_bound(events, iteration, {}, &trace::Event::iteration);
  return found != events.end() && found->iteration == iteration ? &*found : nullptr;
}

std::vector<Span> Timeline::spans(int device, const std::function<bool(const Track&)>& chosen) const {
  std::vector<Span> result;
  for (const Track& track : tracks) {
    if (!track.together() || track.op->device != device || !chosen(track)) continue;
    for (const trace::Event& event : track.events) result.push_back(on_device(event));
  }
  return result;
}

void visit_timelines(const Run& run, std::span<const std::uint32_t> points, const TimelineVisitor& visitor) {
  if (points.empty()) return;
  trace::Selection selection{
      {"points/launch", "ops/point", "events/iteration", "events/start_ns", "events/duration_ns", "clock"}};
  for (const auto* more : {&visitor.tables, &visitor.columns})
    selection.tables.insert(selection.tables.end(), more->begin(), more->end());
  std::size_t first = 0;
  // Each window unpacks whole chunks of every file, which in a large job hold far more than its rows.
  const std::uint64_t share = events_in_memory / (visitor.sums_ranks ? run.workers() : run.ranks().size());
  const std::uint64_t events_a_rank = std::clamp<std::uint64_t>(4096, share, 8 * share);
  for (const trace::Range window : run.windows(events_a_rank, {points.front(), points.back() + 1})) {
    const auto end = static_cast<std::size_t>(std::ranges::lower_bound(points, window.end) - points.begin());
    if (end == first) continue;
    selection.points = {points[first], points[end - 1] + 1};
    run.visit(selection, [&](RankTrace& trace) {
      TimelineSorter sorter(run, trace, points.subspan(first, end - first), visitor.together_only);
      std::size_t index = first;
      for (Timeline& timeline : sorter.timelines()) visitor.rank(index++, timeline);
    });
    for (; first < end; ++first) {
      if (visitor.done) visitor.done(first);
    }
  }
}

}  // namespace crosstalk::analysis
