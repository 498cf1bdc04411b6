#include "analysis/verdict/critical_path.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/event_graph.hpp"
#include "analysis/verdict/sweep.hpp"

namespace crosstalk::analysis {
namespace {

using Node = EventGraph::Node;

/// Consecutive iterations, from when the ones before them ended on every rank to when they did themselves.
struct Stretch {
  std::uint32_t first = 0;
  std::uint32_t iterations = 0;
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  Node last;

  [[nodiscard]] double per_iteration() const {
    return static_cast<double>(last.span().end - begin) / iterations;
  }
};

/// One for each traced iteration, from its own first start.
std::map<std::uint32_t, Stretch> iteration_stretches(const std::vector<Timeline>& ranks) {
  std::map<std::uint32_t, Stretch> stretches;
  for (const Timeline& timeline : ranks) {
    for (std::size_t track = 0; track < timeline.tracks.size(); ++track) {
      auto next = stretches.begin();
      for (const trace::Event& event : timeline.tracks[track].events) {
        if (next == stretches.end() || next->first != event.iteration)
          next = stretches.try_emplace(event.iteration, Stretch{event.iteration, 1}).first;
        Stretch& stretch = next++->second;
        stretch.begin = std::min(stretch.begin, event.start_ns);
        if (stretch.last.event == nullptr || on_device(event).end > stretch.last.span().end) {
          stretch.last = {&timeline, track, &event};
        }
      }
    }
  }
  return stretches;
}

/// The middle half by length. Unlike medians of the parts, means over these add up.
std::vector<Stretch> typical_stretches(const trace::Point& point, std::span<const trace::Batch> batches,
                                       const std::vector<Timeline>& ranks) {
  const std::string pacing = Fields(point.settings).text("pacing");
  std::vector<std::uint32_t> batch_starts;
  for (const trace::Batch& batch : batches) {
    if (batch.traced != 0 && batch.variant.empty()) batch_starts.push_back(batch.first_iteration);
  }
  std::vector<Stretch> stretches;
  for (auto [iteration, stretch] : iteration_stretches(ranks)) {
    if (stretches.empty() || pacing == "isolated" || std::ranges::binary_search(batch_starts, iteration)) {
      stretches.push_back(stretch);
    } else if (Stretch& before = stretches.back(); stretch.last.span().end <= before.last.span().end) {
      ++before.iterations;
    } else if (pacing == "free") {  // its iterations overlap, so only a whole batch has a length
      ++before.iterations;
      before.last = stretch.last;
    } else {
      stretch.begin = before.last.span().end;
      stretches.push_back(stretch);
    }
  }
  std::ranges::sort(stretches, {}, &Stretch::per_iteration);
  const auto quarter = (std::ssize(stretches) + 1) / 4;
  return {stretches.begin() + quarter, stretches.end() - quarter};
}

/// Walks back from the end of each stretch, and charges every nanosecond of it to one part.
class PathWalker {
 public:
  PathWalker(const trace::Point& point, const std::vector<Timeline>& ranks)
      : ranks_(ranks), graph_(point, ranks) {
    for (const Timeline& timeline : ranks) {
      for (const Track& track : timeline.tracks) events_ += track.events.size();
    }
    for (const Track& track : ranks.front().tracks) steps_[std::string(copy_stem(track.op->name))] = 0;
  }

  void walk(const Stretch& stretch) {
    begin_ = stretch.begin;
    cursor_ = stretch.last.span().end;
    iterations_ += stretch.iterations;
    walked_.push_back(stretch);
    std::optional<Node> node = stretch.last;
    // Edges of a damaged trace could form a cycle.
    for (std::size_t left = events_; node && cursor_ > begin_ && left > 0; --left) {
      const Node started = charge_op(*node);
      node = graph_.predecessor(started);
      const std::int64_t gap = step_back(node ? node->span().end : begin_);
      sum_.gap_ns += static_cast<double>(gap);
      sum_.unissued_ns +=
          static_cast<double>(std::clamp<std::int64_t>(on_host(*started.event).end - cursor_, 0, gap));
    }
    sum_.gap_ns += static_cast<double>(step_back(begin_));
  }

  [[nodiscard]] CriticalPath mean() const {
    CriticalPath path;
    for (const PathPart& part : path_parts) path.total_ns += path.*part.ns = sum_.*part.ns / iterations_;
    path.unissued_ns = sum_.unissued_ns / iterations_;
    const double devices = static_cast<double>(ranks_.size()) * ranks_.front().devices;
    if (path.total_ns > 0) {
      path.bubble = std::max(0.0, 1 - (computing_ns() / iterations_ / devices / path.total_ns));
    }
    for (const auto& [rank, ns] : late_) {
      if (ns > 0) path.late.push_back({rank, ns / iterations_});
    }
    std::ranges::stable_sort(path.late, std::greater{}, &CriticalPath::Wait::ns);
    for (const auto& [name, ns] : steps_) {
      if (ns > 0) path.steps.push_back({name, ns / iterations_});
    }
    return path;
  }

 private:
  /// Moves the cursor back to `time`, within the stretch, and gives the distance.
  std::int64_t step_back(std::int64_t time) {
    const std::int64_t from = std::exchange(cursor_, std::clamp(time, begin_, cursor_));
    return from - cursor_;
  }

  /// Gives the event at which the path goes on: in communication, that of the device that waited longest.
  Node charge_op(const Node& node) {
    const auto [first, last] = graph_.meeting(node);
    const auto working = static_cast<double>(step_back(last.event->start_ns));
    (node.op().moves_data() ? sum_.transfer_ns : sum_.compute_ns) += working;
    steps_[std::string(copy_stem(node.op().op->name))] += working;
    const auto waiting = static_cast<double>(step_back(first.event->start_ns));
    sum_.waiting_ns += waiting;
    late_[last.timeline->rank] += waiting;
    return first;
  }

  /// Of all devices, in the stretches that were walked. Ranks come first, since one's events fit in the
  /// cache.
  [[nodiscard]] double computing_ns() const {
    double total = 0;
    std::vector<Span> spans;
    for (const Timeline& timeline : ranks_) {
      std::map<int, std::vector<const Track*>> by_device;
      for (const Track& track : timeline.tracks) {
        if (track.op->role == "compute" && track.together()) by_device[track.op->device].push_back(&track);
      }
      for (const auto& [device, tracks] : by_device) {
        for (const Stretch& stretch : walked_) {
          spans.clear();
          for (const Track* track : tracks) add_spans(*track, stretch, spans);
          total += static_cast<double>(spans.size() == 1 ? std::max<std::int64_t>(spans[0].length(), 0)
                                                         : Coverage(spans).length());
        }
      }
    }
    return total;
  }

  static void add_spans(const Track& track, const Stretch& stretch, std::vector<Span>& spans) {
    for (std::uint32_t i = 0; i < stretch.iterations; ++i) {
      if (const trace::Event* event = track.event(stretch.first + i)) spans.push_back(on_device(*event));
    }
  }

  const std::vector<Timeline>& ranks_;
  EventGraph graph_;
  std::size_t events_ = 0;
  std::int64_t begin_ = 0;
  std::int64_t cursor_ = 0;
  double iterations_ = 0;
  std::vector<Stretch> walked_;
  CriticalPath sum_;
  std::map<int, double> late_;
  Buckets<std::string, double> steps_;
};

/// Keeps as many first iterations as fit in memory on all ranks.
void trim_events(Timeline& timeline, std::size_t ranks, std::uint64_t most_iterations) {
  const std::uint64_t iterations = std::min(
      most_iterations, std::max<std::uint64_t>(4, events_in_memory / ranks / timeline.tracks.size()));
  for (Track& track : timeline.tracks) {
    std::erase_if(track.events, [&](const trace::Event& event) { return event.iteration >= iterations; });
    track.events.shrink_to_fit();
  }
}

}  // namespace

std::vector<std::optional<CriticalPath>> critical_paths(const Run& run, std::span<const std::uint32_t> points,
                                                        std::uint32_t most_iterations) {
  std::vector<std::optional<CriticalPath>> paths(points.size());
  if (points.empty()) return paths;
  // All ranks have the same batches.
  std::vector<trace::Batch> batches =
      run.read(run.lead().header.rank, {{"batches"}, {points.front(), points.back() + 1}}).batches;
  std::ranges::stable_sort(batches, {}, &trace::Batch::point);
  std::vector<std::vector<Timeline>> timelines(points.size());
  const auto keep = [&](std::size_t index, Timeline& timeline) {
    if (run.points()[points[index]].status != "ok" || timeline.tracks.empty()) return;
    trim_events(timeline, run.ranks().size(), most_iterations);
    timelines[index].push_back(std::move(timeline));
  };
  const auto analyse = [&](std::size_t index) {
    const std::vector<Timeline> ranks = std::move(timelines[index]);
    if (ranks.empty()) return;
    const trace::Point& point = run.points()[points[index]];
    const std::vector<Stretch> stretches = typical_stretches(
        point, std::ranges::equal_range(batches, points[index], {}, &trace::Batch::point), ranks);
    if (stretches.empty()) return;
    PathWalker walker(point, ranks);
    for (const Stretch& stretch : stretches) walker.walk(stretch);
    paths[index] = walker.mean();
  };
  visit_timelines(run, points,
                  {.columns = {"ops/group", "ops/sends_to", "ops/receives_from", "events"},
                   .together_only = true,
                   .rank = keep,
                   .done = analyse});
  return paths;
}

std::optional<CriticalPath> critical_path(const Run& run, std::size_t point) {
  return critical_paths(run, std::array{static_cast<std::uint32_t>(point)}).front();
}

}  // namespace crosstalk::analysis
