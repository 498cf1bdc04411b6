// The verdict `handoffs`: how long the device and the host take to wake each other, and what stalls them.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/ranking.hpp"
#include "analysis/verdict/timeline.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/plural.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

constexpr std::int64_t shortest_stall_ns = 1'000'000;
constexpr std::size_t most_listed_stalls = 10;

enum class StallCause { no_cpu, other, unknown };

struct HandoffStall {
  const Measured* point = nullptr;
  int rank = 0;
  std::uint32_t iteration = 0;
  std::int64_t ns = 0;
  std::int64_t runqueue_ns = 0;

  [[nodiscard]] StallCause cause() const {
    if (runqueue_ns < 0) return StallCause::unknown;
    return 2 * runqueue_ns >= ns ? StallCause::no_cpu : StallCause::other;
  }
};

/// The handoffs of one point, on all ranks.
struct HandoffTimes {
  std::string signal;
  std::vector<double> to_cpu;
  std::vector<double> to_gpu;
  std::vector<double> round_trip;  // without the host's step
  std::vector<HandoffStall> stalls;
  std::size_t contested = 0;     // iterations in which two lanes were in a handoff at once
  std::size_t side_by_side = 0;  // and their host steps ran at once
  double clock_error_ns = 0;

  void add(const Measured& point, const Timeline& timeline) {
    std::map<std::uint32_t, std::pair<std::vector<Span>, std::vector<Span>>>
        steps;  // on the device, on the host
    for (const Track& track : timeline.tracks) {
      if (!track.together() || track.handoffs.empty()) continue;
      const Fields args(track.op->args);
      signal = args.text("signal");
      for (const trace::Handoff& handoff : track.handoffs) {
        const trace::Event* event = track.event(handoff.iteration);
        if (event == nullptr) continue;
        const Span host{handoff.host_start_ns, handoff.host_end_ns};
        const std::int64_t trip = event->duration_ns - host.length();
        to_cpu.push_back(static_cast<double>(host.begin - event->start_ns));
        to_gpu.push_back(static_cast<double>(on_device(*event).end - host.end));
        round_trip.push_back(static_cast<double>(trip));
        if (trip >= shortest_stall_ns) {
          // The count covers several threads, and the time since the handoff before.
          stalls.push_back(
              {&point, timeline.rank, event->iteration, trip, std::min(handoff.runqueue_ns, trip)});
        }
        if (args.number("duration") <= 0) continue;
        steps[event->iteration].first.push_back(on_device(*event));
        steps[event->iteration].second.push_back(host);
      }
    }
    for (const auto& [iteration, spans] : steps) {
      contested += Coverage(spans.first).peak() > 1 ? 1 : 0;
      side_by_side += Coverage(spans.second).peak() > 1 ? 1 : 0;
    }
    clock_error_ns = std::max(clock_error_ns, timeline.device_clock_error_ns);
  }
};

using HandoffPoints = std::map<const Measured*, HandoffTimes>;

std::size_t count_stalls(std::span<const HandoffStall> stalls, StallCause cause) {
  return static_cast<std::size_t>(std::ranges::count(stalls, cause, &HandoffStall::cause));
}

Verdict::Table handoff_table(const HandoffPoints& points) {
  Verdict::Table table{"A round trip leaves out the host's own step; a stall is one of 1 ms or more",
                       {"case", "samples", "GPU to CPU", "p99", "max", "CPU to GPU", "p99", "max",
                        "round trip", "p99", "max", "stalls", "no CPU"}};
  for (const auto& [point, times] : points) {
    std::vector<std::string> row = {point->place.label(), std::to_string(times.round_trip.size())};
    for (std::vector<double> samples : {times.to_cpu, times.to_gpu, times.round_trip}) {
      row.push_back(format_time(quantile(samples, 0.5)));
      row.push_back(samples.size() < samples_for_p99 ? "" : format_time(quantile(samples, 0.99)));
      row.push_back(format_time(std::ranges::max(samples)));
    }
    row.push_back(std::to_string(times.stalls.size()));
    const bool known = count_stalls(times.stalls, StallCause::unknown) < times.stalls.size();
    row.push_back(known ? std::to_string(count_stalls(times.stalls, StallCause::no_cpu)) : "");
    table.rows.push_back(std::move(row));
  }
  return table;
}

/// Ranks the round trips against the first signal. Those inside a kernel are a class of their own, since
/// they need the kernel to be written for them.
void rank_signals(Verdict& verdict, const Sweep& sweep, const Args& keys, const HandoffPoints& points,
                  bool in_kernel) {
  struct Lead {
    std::vector<Place> places;
    std::vector<double> ns;
    std::vector<double> factors;
    std::vector<double> least_factors;
  };
  Buckets<std::pair<Names, std::string>, Lead> leads;  // by winners and rival
  std::vector<Place> all;
  for (Contest contest : sweep.contests(keys.names("axis"))) {
    std::erase_if(contest.points, [&](const Measured* point) { return !points.contains(point); });
    std::vector<std::string> names;
    std::vector<Figure> times;
    for (const Measured* point : contest.points) {
      if (!times.empty() && (points.at(point).signal == "in-kernel") != in_kernel) continue;
      names.push_back(sweep.setting(*point, keys.names("axis")));
      times.push_back(median_figure(points.at(point).round_trip));
    }
    if (times.size() < 2) continue;
    const std::vector<std::size_t> firsts = tied_for_first(times, keys.fraction("margin"));
    Names winners;
    for (const std::size_t i : firsts) winners.push_back(names[i]);
    Lead& lead = leads[{winners, names.front()}];
    all.push_back(lead.places.emplace_back(contest.place));
    for (const std::size_t i : firsts) {
      const Figure factor = ratio_figure(times.front(), times[i]);
      lead.ns.push_back(times[i].value);
      lead.factors.push_back(factor.value);
      lead.least_factors.push_back(factor.interval.value_or(Interval{factor.value}).low);
    }
  }
  const std::string_view family = in_kernel ? "inside a kernel" : "in stream order";
  for (const auto& [names, lead] : leads) {
    const auto& [winners, rival] = names;
    const std::string time = range_text(lead.ns, format_time);
    conclude(
        verdict, scope_text(lead.places, all), fmt::format("{} {}", list_text(winners, "or"), family),
        winners.front() == rival
            ? fmt::format("no handoff {} is clearly faster than {}, whose round trip takes {}", family, rival,
                          time)
            : fmt::format("{} {} {}: a round trip takes {}, {} as fast as {}, and at least {} by the 95% "
                          "intervals",
                          list_text(winners), winners.size() > 1 ? "tie for first" : "wins", family, time,
                          range_text(lead.factors, factor_text), rival,
                          factor_text(std::ranges::min(lead.least_factors))));
  }
}

void judge_serialisation(Verdict& verdict, const Sweep& sweep, const HandoffPoints& points) {
  for (const auto& [point, times] : points) {
    if (times.contested < samples_for_interval) continue;
    const std::string_view answer = times.side_by_side == 0 ? "are serialised" : "can run side by side";
    conclude(verdict, scope_text({&point->place, 1}, sweep.places()), answer,
             fmt::format("the host steps of different streams {}: they met in {} of the {} iterations in "
                         "which both were due",
                         answer, times.side_by_side, times.contested));
  }
}

void judge_stalls(Verdict& verdict, const HandoffPoints& points) {
  std::vector<HandoffStall> stalls;
  std::size_t handoffs = 0;
  for (const auto& [point, times] : points) {
    stalls.insert(stalls.end(), times.stalls.begin(), times.stalls.end());
    handoffs += times.round_trip.size();
  }
  if (stalls.empty()) {
    verdict.sentences.push_back(fmt::format("None of {} stalled for 1 ms.", count_of(handoffs, "handoff")));
    return;
  }
  std::ranges::stable_sort(stalls, std::greater{}, &HandoffStall::ns);
  std::vector<std::string> causes;
  for (const auto& [cause, text] : {std::pair{StallCause::no_cpu, "the thread was waiting for a CPU"},
                                    {StallCause::other, "it was not"},
                                    {StallCause::unknown, "the kernel does not tell whether it had a CPU"}}) {
    if (const std::size_t count = count_stalls(stalls, cause); count > 0) {
      causes.push_back(fmt::format("in {} {}", count, text));
    }
  }
  verdict.sentences.push_back(
      fmt::format("{} of {} stalled, for up to {}: {}.", stalls.size(), count_of(handoffs, "handoff"),
                  format_time(static_cast<double>(stalls.front().ns)), list_text(causes)));
  Verdict::Table table{"The longest stalls", {"case", "rank", "iteration", "stall", "without a CPU"}};
  for (const HandoffStall& stall : std::span(stalls).first(std::min(stalls.size(), most_listed_stalls))) {
    table.rows.push_back(
        {stall.point->place.label(), std::to_string(stall.rank), std::to_string(stall.iteration),
         format_time(static_cast<double>(stall.ns)),
         stall.runqueue_ns < 0 ? "unknown" : format_time(static_cast<double>(stall.runqueue_ns))});
  }
  verdict.tables.push_back(std::move(table));
}

/// Says which way the first point, which the others are set against, loses its time.
void explain_handoffs(Verdict& verdict, const HandoffPoints& points) {
  const auto& [point, times] = *points.begin();
  const std::string label = point->place.label();
  std::string sentence =
      fmt::format("{} takes {} to wake the CPU and {} to restart the GPU",
                  points.size() > 1 ? fmt::format("At {}, a handoff", label) : "The handoff",
                  format_time(median(times.to_cpu)), format_time(median(times.to_gpu)));
  if (times.clock_error_ns > 0) {
    sentence += fmt::format(", each to within {}", format_time(times.clock_error_ns));
  }
  verdict.sentences.push_back(sentence + '.');
}

}  // namespace

Verdict judge_handoffs(const Sweep& sweep, const Args& keys) {
  HandoffPoints points;
  visit_timelines(sweep.run(), sweep.rows(),
                  {.tables = {"handoffs", "telemetry"}, .rank = [&](std::size_t i, Timeline& timeline) {
                     points[&sweep.points()[i]].add(sweep.points()[i], timeline);
                   }});
  std::erase_if(points, [](const auto& entry) { return entry.second.round_trip.empty(); });
  if (points.empty()) throw NoVerdict("No verdict: no `handoff` op was traced.");

  Verdict verdict{.title = "How long do the GPU and the CPU take to wake each other?",
                  .tables = {handoff_table(points)}};
  rank_signals(verdict, sweep, keys, points, false);
  rank_signals(verdict, sweep, keys, points, true);
  judge_serialisation(verdict, sweep, points);
  explain_handoffs(verdict, points);
  judge_stalls(verdict, points);
  return verdict;
}

}  // namespace crosstalk::analysis
