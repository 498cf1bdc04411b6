// The verdict `concurrency`: whether kernels run at the same time, on which SMs, and whether it pays.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/ranking.hpp"
#include "analysis/verdict/timeline.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/plural.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

struct KernelTimes {
  std::string lane;
  // From the first submission of the iteration.
  std::vector<double> submitted;
  std::vector<double> started;
  std::vector<double> ended;
  std::vector<int> sms;  // sorted; of the first device that recorded any, in its last such iteration
};

/// The kernels of one point, on all ranks.
struct KernelMix {
  Buckets<std::string, KernelTimes> kernels;
  double any_ns = 0;
  double several_ns = 0;
  int peak = 0;
  bool rivals = false;                    // some device has kernels in two lanes
  std::optional<std::size_t> shared_sms;  // that two kernels held at the same time
  std::optional<Figure> speed_up;

  [[nodiscard]] double side_by_side() const { return several_ns / any_ns; }

  void add(const Timeline& timeline) {
    const auto is_kernel = [](const Track& track) { return track.op->role == "compute"; };
    for (int device = 0; device < timeline.devices; ++device) {
      const std::vector<Span> spans = timeline.spans(device, is_kernel);
      const Coverage any(spans);
      any_ns += static_cast<double>(any.length());
      several_ns += static_cast<double>(Coverage(spans, 2).length());
      peak = std::max(peak, any.peak());
      std::vector<const Track*> tracks;
      for (const Track& track : timeline.tracks) {
        if (track.together() && track.op->device == device && is_kernel(track) && !track.events.empty()) {
          tracks.push_back(&track);
        }
      }
      const auto other_lane = [&](const Track* track) { return track->op->lane != tracks.front()->op->lane; };
      rivals = rivals || std::ranges::any_of(tracks, other_lane);
      add_times(tracks);
      if (!shared_sms) add_residency(tracks);
    }
  }

 private:
  void add_times(std::span<const Track* const> tracks) {
    std::map<std::uint32_t, std::int64_t> origins;
    for (const Track* track : tracks) {
      for (const trace::Event& event : track->events) {
        std::int64_t& origin = origins.try_emplace(event.iteration, event.issue_ns).first->second;
        origin = std::min(origin, event.issue_ns);
      }
    }
    for (const Track* track : tracks) {
      KernelTimes& times = kernels[track->op->name];
      times.lane = track->op->lane;
      for (const trace::Event& event : track->events) {
        const std::int64_t origin = origins[event.iteration];
        times.submitted.push_back(static_cast<double>(event.issue_ns - origin));
        times.started.push_back(static_cast<double>(event.start_ns - origin));
        times.ended.push_back(static_cast<double>(on_device(event).end - origin));
      }
    }
  }

  void add_residency(std::span<const Track* const> tracks) {
    std::map<int, std::vector<Span>> by_sm;
    for (const Track* track : tracks) {
      std::vector<int>& sms = kernels[track->op->name].sms;
      for (const trace::Residency& stay : track->residency) {
        if (stay.iteration != track->residency.back().iteration) continue;
        sms.push_back(stay.sm);
        by_sm[stay.sm].push_back({stay.start_ns, stay.start_ns + stay.duration_ns});
      }
      std::ranges::sort(sms);
    }
    if (by_sm.empty()) return;
    // The tail of one kernel meets the head of the next; that is not sharing.
    shared_sms = std::ranges::count_if(by_sm, [](const auto& entry) {
      return 4 * Coverage(entry.second, 2).length() >
             std::ranges::min(entry.second, {}, &Span::length).length();
    });
  }
};

using KernelMixes = std::map<const Measured*, KernelMix>;

/// The lanes alone, one after the other, over the lanes together.
std::optional<Figure> speed_up_over_lanes(const PointSamples& samples) {
  std::vector<std::vector<double>> series;
  series.reserve(samples.variants.size());
  for (const VariantSamples& variant : samples.variants) {
    series.push_back(iteration_times(samples, variant.variant));
  }
  if (series.size() < 3 || std::ranges::any_of(series, &std::vector<double>::empty)) return std::nullopt;
  return derived_figure(series, [](std::span<const double> times) {
    return std::accumulate(times.begin() + 1, times.end(), 0.0) / times.front();
  });
}

std::vector<Verdict::Table> kernel_tables(const KernelMixes& mixes) {
  Verdict::Table points{
      "", {"case", "iteration", "speed-up (95% interval)", "side by side", "most at once", "shared SMs"}};
  Verdict::Table kernels{"Each kernel, from the first submission of its iteration",
                         {"case", "op", "submitted", "started", "ended", "SMs", "which"}};
  for (const auto& [point, mix] : mixes) {
    std::string label = point->place.label();
    points.rows.push_back({label, format_time(median(iteration_times(point->samples))),
                           mix.speed_up ? figure_text(*mix.speed_up, factor_text) : "",
                           percent_text(mix.side_by_side()), std::to_string(mix.peak),
                           mix.shared_sms ? std::to_string(*mix.shared_sms) : ""});
    if (mix.kernels.size() < 2 && !mix.shared_sms) continue;
    for (const auto& [name, times] : mix.kernels) {
      kernels.rows.push_back({std::exchange(label, ""), name, format_time(median(times.submitted)),
                              format_time(median(times.started)), format_time(median(times.ended)),
                              times.sms.empty() ? "" : std::to_string(times.sms.size()),
                              times.sms.empty() ? "" : format_ranks(times.sms)});
    }
  }
  return {points, kernels};
}

std::string_view pair_answer(const KernelMix& mix, const Figure& speed_up, double margin, bool partitioned) {
  if (!mix.rivals) return "no device has compute kernels in two lanes, so only the lanes can be compared";
  if (speed_up.value > 1 + margin) {
    if (mix.several_ns == 0) return "the kernels take turns, so any gain comes from the other ops";
    if (!speed_up.interval || speed_up.interval->low <= 1)
      return "the times are too few or too noisy to tell";
    return partitioned ? "the kernels run together, but are compared with each alone in its partition, not "
                         "on the whole GPU"
                       : "the kernels run together, and it pays";
  }
  return mix.side_by_side() >= 0.5
             ? "the kernels mostly run together but slow each other, so little or nothing is gained"
             : "the kernels mostly take turns, so little or nothing is gained";
}

/// Whether a high-priority kernel that is submitted later ends sooner.
void judge_priority(Verdict& verdict, const std::string& scope, const trace::Point& point,
                    const KernelMix& mix) {
  if (mix.kernels.size() != 2) return;
  const auto& [first_name, first] = *mix.kernels.begin();
  const auto& [second_name, second] = *std::next(mix.kernels.begin());
  const auto high = [&](const std::string& name) {
    return std::ranges::any_of(lanes_of(point), [&](const Fields& lane) {
      return lane.text("name") == name && lane.text("priority") == "high";
    });
  };
  if (high(first.lane) || !high(second.lane)) return;
  const std::string_view answer =
      median(second.ended) < median(first.ended) ? "overtakes" : "does not overtake";
  conclude(verdict, scope, answer,
           fmt::format("the high-priority kernel '{}' {} '{}': they end after {} and {}", second_name, answer,
                       first_name, format_time(median(second.ended)), format_time(median(first.ended))));
}

void judge_pairs(Verdict& verdict, const Sweep& sweep, const KernelMixes& mixes, double margin) {
  for (const auto& [point, mix] : mixes) {
    if (!mix.speed_up) continue;
    const std::string scope = scope_text({&point->place, 1}, sweep.places());
    const std::string_view answer =
        pair_answer(mix, *mix.speed_up, margin, has_partitioned_lanes(sweep.point(*point)));
    std::string statement =
        fmt::format("{}: {} as fast as apart, and side by side for {} of the time", answer,
                    figure_text(*mix.speed_up, factor_text), percent_text(mix.side_by_side()));
    if (mix.shared_sms) statement += fmt::format(", sharing {}", count_of(*mix.shared_sms, "SM"));
    conclude(verdict, scope, answer, statement);
    judge_priority(verdict, scope, sweep.point(*point), mix);
  }
}

/// Speed-ups over the first value of the axis, and where they stop growing.
void judge_widths(Verdict& verdict, const Sweep& sweep, const Args& keys, KernelMixes& mixes) {
  const std::vector<Contest> contests = sweep.contests(keys.names("axis"));
  for (const Contest& contest : contests) {
    const std::vector<Figure> times = iteration_figures(contest);
    for (std::size_t i = 1; i < times.size(); ++i) {
      if (mixes.contains(contest.points[i])) {
        mixes[contest.points[i]].speed_up = ratio_figure(times.front(), times[i]);
      }
    }
    const std::size_t winner = rank_times(times, keys.fraction("margin")).winner;
    if (times.size() < 2 || !mixes.contains(contest.points[winner])) continue;
    const auto name = [&](std::size_t i) { return sweep.setting(*contest.points[i], keys.names("axis")); };
    const std::string statement =
        winner == 0
            ? fmt::format("nothing is clearly faster than {}", name(0))
            : fmt::format("the speed-up over {} grows up to {}, where it is {} and up to {} run at once",
                          name(0), name(winner),
                          figure_text(ratio_figure(times.front(), times[winner]), factor_text),
                          count_of(mixes[contest.points[winner]].peak, "kernel"));
    conclude(verdict, scope_text({&contest.place, 1}, places_of(contests)), name(winner), statement);
  }
}

}  // namespace

Verdict judge_concurrency(const Sweep& sweep, const Args& keys) {
  KernelMixes mixes;
  visit_timelines(sweep.run(), sweep.rows(),
                  {.tables = {"residency"}, .rank = [&](std::size_t i, Timeline& timeline) {
                     mixes[&sweep.points()[i]].add(timeline);
                   }});
  std::erase_if(mixes, [](const auto& entry) { return entry.second.any_ns == 0; });
  if (mixes.empty()) throw NoVerdict("No verdict: no kernel was traced.");

  Verdict verdict{.title = "Do kernels run together?"};
  if (keys.names("axis").empty()) {
    for (auto& [point, mix] : mixes) mix.speed_up = speed_up_over_lanes(point->samples);
    judge_pairs(verdict, sweep, mixes, keys.fraction("margin"));
  } else {
    judge_widths(verdict, sweep, keys, mixes);
  }
  if (verdict.sentences.empty()) {
    verdict.sentences = {"A speed-up needs two lanes and `isolate = true`, or an `axis` with two values."};
  }
  verdict.tables = kernel_tables(mixes);
  return verdict;
}

}  // namespace crosstalk::analysis
