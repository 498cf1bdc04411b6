// The verdict `pipeline`: layouts of the same stages against the ideal pipeline, and why one falls short.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/call_cause.hpp"
#include "analysis/verdict/critical_path.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/ranking.hpp"
#include "analysis/verdict/stages.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

/// What the traced iterations of one layout show.
struct Layout {
  std::map<std::string, double> stage_ns;  // by op, with its copies, on the slowest rank
  std::map<std::string, double> pass_ns;   // the share of that in one pass of a loop
  double iterations = 1;                   // in a batch
  std::string blocking_copy;               // an op whose calls last as long as it does
  std::string host_edge;                   // an op for which the host waits before it issues it
  std::optional<CriticalPath> path;

  void add(const Timeline& timeline) {
    if (!timeline.batches.empty()) iterations = std::max(1U, timeline.batches.back().iterations);
    for (const trace::Batch& batch : timeline.batches) {
      if (batch.traced == 0) iterations = std::max(1U, batch.iterations);
    }
    std::int64_t longest_block = 0;
    for (const Track& track : timeline.tracks) {
      if (!track.together()) continue;
      for (const std::string& edge : json_items(track.op->after)) {
        if (Fields(edge).text("edge") == "host") host_edge = copy_stem(track.op->name);
      }
      std::int64_t calls = 0;
      std::int64_t runs = 0;
      for (const trace::Event& event : track.events) {
        calls += event.api_ns;
        runs += event.duration_ns;
      }
      if (2 * calls < runs || runs <= longest_block || !uses_pageable_memory(*track.op)) continue;
      longest_block = runs;
      blocking_copy = copy_stem(track.op->name);
    }
  }

  [[nodiscard]] double busy_ns() const {
    double sum = 0;
    for (const auto& [name, ns] : stage_ns) sum += ns;
    return sum;
  }
};

using Layouts = std::map<const Measured*, Layout>;

/// How often in an iteration each stage takes turns with others: once for each pass of its loop. The copies
/// that `repeat` makes are issued in a row and share their edges.
std::map<std::string_view, double> passes_by_stage(const Run& run, std::uint32_t point) {
  std::map<std::string_view, double> passes;
  std::map<std::pair<std::string_view, std::string_view>, std::set<std::size_t>> awaited;  // by both stages
  std::string_view previous;
  for (const trace::Op& op : run.ops_of(point)) {
    if (!op.variant.empty() || op.device != 0) continue;
    const std::string_view stage = copy_stem(op.name);
    if (stage != std::exchange(previous, stage)) ++passes[stage];
    for (const std::string& text : json_items(op.after)) {
      const Fields edge(text);
      const auto row = static_cast<std::size_t>(edge.number("op"));
      if (edge.number("back") == 0 && edge.text("edge") != "join" && row < run.ops().size())
        awaited[{stage, copy_stem(run.ops()[row].name)}].insert(row);
    }
  }
  for (const auto& [stages, rows] : awaited) {
    for (const std::string_view stage : {stages.first, stages.second})
      passes[stage] = std::max(passes[stage], static_cast<double>(rows.size()));
  }
  return passes;
}

Layouts read_layouts(const Sweep& sweep) {
  Layouts layouts;
  const auto paths = critical_paths(sweep.run(), sweep.rows());
  const auto stages = read_stages(sweep.run(), sweep.rows());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    Layout& layout = layouts[&sweep.points()[i]];
    layout.path = paths[i];
    auto passes = passes_by_stage(sweep.run(), sweep.points()[i].row);
    for (const auto& [name, total] : stages[i].by_op) {
      layout.stage_ns[name] = median(total.ns);
      layout.pass_ns[name] = layout.stage_ns[name] / std::clamp(passes[name], 1.0, total.ops);
    }
  }
  visit_timelines(sweep.run(), sweep.rows(), {.rank = [&](std::size_t i, Timeline& timeline) {
                    layouts[&sweep.points()[i]].add(timeline);
                  }});
  return layouts;
}

/// Each stage at its shortest in any layout, since queueing for an engine lengthens it in some.
Layout quickest_stages(const Contest& contest, const Layouts& layouts) {
  Layout quickest;
  for (const Measured* point : contest.points) {
    for (const auto times : {&Layout::stage_ns, &Layout::pass_ns}) {
      for (const auto& [name, ns] : layouts.at(point).*times) {
        double& shortest = (quickest.*times).try_emplace(name, ns).first->second;
        shortest = std::min(shortest, ns);
      }
    }
  }
  return quickest;
}

/// Per iteration: one stage never rests, and each other adds a pass while the pipeline fills or drains.
double ideal_ns(const Layout& stages, double iterations) {
  double first_pass = 0;
  double further = 0;
  for (const auto& [name, pass_ns] : stages.pass_ns) {
    first_pass += pass_ns;
    further = std::max(further, (iterations * stages.stage_ns.at(name)) - pass_ns);
  }
  return (first_pass + further) / iterations;
}

std::string lost_overlap_cause(const trace::Point& point, const Layout& layout, const Layout& stages,
                               double lost_ns) {
  const std::vector<Fields> lanes = lanes_of(point);
  if (lanes.size() == 1 && lanes.front().number("streams") <= 1) return "one stream runs its ops in turn";
  if (!layout.blocking_copy.empty()) {
    return fmt::format(
        "the call of '{}' holds the host until the copy has ended, because its memory is pageable",
        layout.blocking_copy);
  }
  if (layout.path && 2 * layout.path->unissued_ns >= lost_ns) {
    return layout.host_edge.empty()
               ? "the host issues the ops too late"
               : fmt::format("the device idles while the host synchronises before '{}'", layout.host_edge);
  }
  if (layout.path && 2 * layout.path->gap_ns >= lost_ns) {
    return "the device idles between ops that were issued in time";
  }
  if (2 * (layout.busy_ns() - stages.busy_ns()) >= lost_ns) {
    return "ops of different streams compete, and take longer than alone";
  }
  return "ops wait for each other that could run side by side";
}

/// Each layout in its quickest measurement. Other users of the host can slow a whole one, but speed none up.
std::vector<Figure> quickest_times(const Sweep& sweep, const Contest& contest) {
  std::vector<Figure> times = iteration_figures(contest);
  for (std::size_t i = 0; i < times.size(); ++i) {
    for (const Measured* again : sweep.repeats(*contest.points[i]))
      times[i] =
          std::ranges::min(times[i], median_figure(iteration_times(again->samples)), {}, &Figure::value);
  }
  return times;
}

class PipelineJudge {
 public:
  PipelineJudge(const Sweep& sweep, const Args& keys)
      : sweep_(sweep),
        axes_(keys.names("axis")),
        margin_(keys.fraction("margin")),
        layouts_(read_layouts(sweep)) {
    for (const Contest& contest : sweep.contests(axes_)) add(contest);
    if (all_.empty()) {
      throw NoVerdict("No verdict: no op was traced.");
    }
  }

  [[nodiscard]] Verdict verdict() const {
    Verdict verdict{.title = "How near does each layout come to the ideal pipeline?", .tables = {table_}};
    for (const auto& [answer, cases] : leaders_) {
      conclude(verdict, scope_text(cases.places, all_), answer,
               fmt::format("{}, at {} the ideal pipeline's time", answer,
                           range_text(cases.over_ideal, factor_text)));
    }
    for (const auto& [cause, cases] : losses_) {
      conclude(verdict, scope_text(cases.places, sweep_.places()), cause,
               fmt::format("overlap is lost, at {} the ideal time: {}",
                           range_text(cases.over_ideal, factor_text), cause));
    }
    return verdict;
  }

 private:
  struct Cases {
    std::vector<Place> places;
    std::vector<double> over_ideal;
  };

  void add(const Contest& contest) {
    const Layout stages = quickest_stages(contest, layouts_);
    if (stages.busy_ns() <= 0) return;
    const std::vector<Figure> times = quickest_times(sweep_, contest);
    const Ranking ranking = rank_times(times, margin_);
    Cases& leaders = leaders_[leaders_text(contest, ranking)];
    all_.push_back(leaders.places.emplace_back(contest.place));
    std::string label = contest.place.label();
    for (std::size_t i = 0; i < times.size(); ++i) {
      const Measured& point = *contest.points[i];
      const Layout& layout = layouts_.at(&point);
      const double ideal = ideal_ns(stages, layout.iterations);
      const Figure ratio = ratio_figure(times[i], {ideal, Interval{ideal, ideal}});
      if (std::ranges::contains(ranking.leaders, i)) leaders.over_ideal.push_back(ratio.value);
      table_.rows.push_back({std::exchange(label, ""), sweep_.setting(point, axes_),
                             format_time(times[i].value), format_time(ideal),
                             figure_text(ratio, factor_text)});
      if (ratio.value <= 1 + margin_ || !ratio.interval || ratio.interval->low <= 1) continue;
      Cases& loss = losses_[lost_overlap_cause(sweep_.point(point), layout, stages, times[i].value - ideal)];
      loss.places.push_back(point.place);
      loss.over_ideal.push_back(ratio.value);
    }
  }

  [[nodiscard]] std::string leaders_text(const Contest& contest, const Ranking& ranking) const {
    const auto names = [&](const std::vector<std::size_t>& chosen) {
      Names texts;
      for (const std::size_t i : chosen) texts.push_back(sweep_.setting(*contest.points[i], axes_));
      return list_text(texts);
    };
    if (contest.points.size() == 1) return fmt::format("only {} was measured", names(ranking.leaders));
    if (ranking.leaders.size() == 1) return fmt::format("{} wins", names(ranking.leaders));
    const std::string level = ranking.sure
                                  ? fmt::format("there is no difference (within {})", percent_text(margin_))
                                  : "the times are too few or too noisy to choose";
    if (ranking.tie()) return level + " between the layouts";
    if (ranking.beaten.size() < ranking.leaders.size()) {
      return fmt::format("{} {}, and {} between the others", names(ranking.beaten),
                         ranking.beaten.size() == 1 ? "loses" : "lose", level);
    }
    return fmt::format("{} win, and {} between them", names(ranking.leaders), level);
  }

  const Sweep& sweep_;
  Names axes_;
  double margin_;
  Layouts layouts_;
  std::vector<Place> all_;
  Buckets<std::string, Cases> leaders_;
  Buckets<std::string, Cases> losses_;
  Verdict::Table table_{"Time per iteration",
                        {"case", "layout", "time", "ideal", "over ideal (95% interval)"}};
};

}  // namespace

Verdict judge_pipeline(const Sweep& sweep, const Args& keys) { return PipelineJudge(sweep, keys).verdict(); }

std::vector<std::string> pipeline_follow_ups(const Sweep& sweep, const Args& keys) {
  std::vector<std::string> losers;
  for (const Contest& contest : sweep.contests(keys.names("axis"))) {
    const std::vector<Figure> times = iteration_figures(contest);
    const double level = std::ranges::min(times, {}, &Figure::value).value * (1 + keys.fraction("margin"));
    for (std::size_t i = 0; i < times.size(); ++i) {
      if (times[i].value > level) losers.push_back(sweep.point(*contest.points[i]).params);
    }
  }
  std::vector<std::string> params;
  for (int round = 0; round < keys.integer("confirm"); ++round)
    params.insert(params.end(), losers.begin(), losers.end());
  return params;
}

}  // namespace crosstalk::analysis
