// The verdict `threads`: what the issuing threads spend their CPU time on, and how idle they leave the
// devices.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/timeline.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/plural.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

/// Sums over the ranks and devices that run anything, in the traced batches of one point.
struct ThreadUse {
  double ranks = 0;
  double threads = 0;
  double wall = 0;
  double cpu = 0;
  double work = 0;
  double spinning = 0;  // CPU time while waiting
  double waiting = 0;   // wall time
  std::optional<double> no_cpu = 0;
  double busiest = 0;  // share of a core, of any one thread
  double rank_time = 0;
  std::vector<double> idle;  // share, of each device in each batch
  std::map<std::uint32_t, double>
      periods;  // by iteration: since the end of the one before, on the slowest rank

  [[nodiscard]] double threads_per_rank() const { return threads / ranks; }
  /// As `top` shows a rank: 1 for each whole core.
  [[nodiscard]] double cores(double time) const { return time / rank_time; }

  void add(const Timeline& timeline) {
    std::vector<Coverage> busy;
    for (int device = 0; device < timeline.devices; ++device) {
      const auto works = [&](const Track& track) {
        return track.op->device == device && !track.events.empty();
      };
      if (std::ranges::none_of(timeline.tracks, works)) continue;
      busy.emplace_back(timeline.spans(device, [](const Track& track) { return track.op->role != "host"; }));
    }
    if (busy.empty()) return;
    ++ranks;
    std::int64_t elapsed = 0;
    for (const trace::Batch& batch : timeline.batches) {
      if (batch.traced == 0 || batch.duration_ns <= 0) continue;
      elapsed += batch.duration_ns;
      const Span events = add_periods(timeline, batch);
      for (const Coverage& device : busy) {
        idle.push_back(std::max(
            0.0, 1 - (static_cast<double>(device.within(events)) / static_cast<double>(batch.duration_ns))));
      }
    }
    // Threads that lack a CPU start late, so each one's own time can be shorter than the rank's.
    for (const trace::Thread& thread : timeline.threads) {
      add_thread(thread);
      elapsed = std::max(elapsed, thread.wall_ns);
    }
    rank_time += static_cast<double>(elapsed);
  }

 private:
  void add_thread(const trace::Thread& thread) {
    if (thread.wall_ns <= 0) return;
    ++threads;
    wall += static_cast<double>(thread.wall_ns);
    cpu += static_cast<double>(thread.cpu_ns);
    work += static_cast<double>(thread.work_cpu_ns);
    spinning += static_cast<double>(thread.wait_cpu_ns);
    waiting += static_cast<double>(thread.wait_ns);
    busiest = std::max(busiest, static_cast<double>(thread.cpu_ns) / static_cast<double>(thread.wall_ns));
    if (thread.runqueue_ns < 0) no_cpu.reset();
    if (no_cpu) *no_cpu += static_cast<double>(thread.runqueue_ns);
  }

  /// Gives the time from the batch's first event to its last.
  Span add_periods(const Timeline& timeline, const trace::Batch& batch) {
    std::optional<Span> all;
    std::optional<std::int64_t> before;
    for (std::uint32_t i = batch.first_iteration; i - batch.first_iteration < batch.iterations; ++i) {
      std::optional<std::int64_t> end;
      for (const Track& track : timeline.tracks) {
        const trace::Event* event = track.together() ? track.event(i) : nullptr;
        if (event == nullptr) continue;
        const Span span = on_device(*event);
        end = std::max(end.value_or(span.end), span.end);
        all = {std::min(all.value_or(span).begin, span.begin), std::max(all.value_or(span).end, span.end)};
      }
      if (!end) break;
      if (before) periods[i] = std::max(periods[i], static_cast<double>(*end - *before));
      before = end;
    }
    return all.value_or(Span{});
  }
};

std::string jitter_cell(const ThreadUse& use) {
  std::vector<double> periods;
  periods.reserve(use.periods.size());
  for (const auto& [iteration, period] : use.periods) periods.push_back(period);
  if (periods.size() < samples_for_interval) return "";
  const double high = quantile(periods, 0.9);
  return format_time(high - quantile(periods, 0.1));
}

std::vector<std::string> thread_row(const Measured& point, const ThreadUse& use) {
  const auto per_thread = [&](double time) { return percent_text(std::max(0.0, time) / use.wall); };
  return {point.place.label(),
          format_time(median(iteration_times(point.samples))),
          jitter_cell(use),
          use.idle.empty() ? "" : percent_text(median(use.idle)),
          fmt::format("{:g}", use.threads_per_rank()),
          percent_text(use.cores(use.cpu)),
          per_thread(use.cpu - use.work - use.spinning),
          per_thread(use.work),
          per_thread(use.spinning),
          percent_text(use.busiest),
          use.no_cpu ? per_thread(*use.no_cpu) : ""};
}

using ThreadUses = std::map<const Measured*, ThreadUse>;

/// For each value of the axis, whether waiting burns the CPU, and what that buys.
void judge_waiting(Verdict& verdict, const Sweep& sweep, const Args& keys, const ThreadUses& uses) {
  struct Way {
    std::vector<double> burn;
    std::vector<double> time_ratio;
  };
  Buckets<std::string, Way> ways;
  for (const Contest& contest : sweep.contests(keys.names("axis"))) {
    const std::vector<Figure> times = iteration_figures(contest);
    const double fastest = std::ranges::min(times, {}, &Figure::value).value;
    for (std::size_t i = 0; i < times.size(); ++i) {
      const auto use = uses.find(contest.points[i]);
      if (use == uses.end() || use->second.waiting <= 0) continue;
      Way& way = ways[sweep.setting(*contest.points[i], keys.names("axis"))];
      // Time in the run queue is neither spinning nor sleeping.
      const double could_run = use->second.waiting - use->second.no_cpu.value_or(0);
      way.burn.push_back(
          std::min(1.0, use->second.spinning / std::max({could_run, use->second.spinning, 1.0})));
      way.time_ratio.push_back(times[i].value / fastest);
    }
  }
  for (const auto& [name, way] : ways) {
    const double burn = median(way.burn);
    const std::string_view answer = burn >= 0.5 ? "spins" : "sleeps";
    std::string statement = fmt::format("a waiting thread {}, at {} of a core", answer, percent_text(burn));
    if (ways.size() > 1) {
      statement +=
          fmt::format("; an iteration typically takes {} as long as the fastest way, and at worst {}",
                      factor_text(median(way.time_ratio)), factor_text(std::ranges::max(way.time_ratio)));
    }
    conclude(verdict, name.empty() ? "In this run" : "With " + name, answer, statement);
  }
}

}  // namespace

Verdict judge_threads(const Sweep& sweep, const Args& keys) {
  ThreadUses uses;
  visit_timelines(sweep.run(), sweep.rows(),
                  {.tables = {"threads"}, .rank = [&](std::size_t i, Timeline& timeline) {
                     uses[&sweep.points()[i]].add(timeline);
                   }});
  std::erase_if(uses, [](const auto& entry) { return entry.second.threads == 0; });
  if (uses.empty()) {
    throw NoVerdict("No verdict: the trace has no CPU times of threads.");
  }

  Verdict::Table table{
      "CPU is that of a rank; issuing, working, waiting and no CPU are shares of a thread's time",
      {"case", "iteration", "jitter", "device idle", "threads", "CPU", "issuing", "working", "waiting",
       "busiest", "no CPU"}};
  for (const auto& [point, use] : uses) table.rows.push_back(thread_row(*point, use));
  Verdict verdict{.title = "What do the host threads spend their CPU time on?", .tables = {table}};
  judge_waiting(verdict, sweep, keys, uses);

  const auto& [point, use] = *std::ranges::max_element(
      uses, {}, [](const auto& entry) { return entry.second.cores(entry.second.spinning); });
  const std::string label = point->place.label();
  verdict.sentences.push_back(
      fmt::format("{} {} {} {} CPU, and {} of that is only spinning.",
                  label.empty() ? "Here" : fmt::format("The most is burnt at {}:", label),
                  count_of(static_cast<int>(use.threads_per_rank()), "thread"),
                  use.threads_per_rank() < 2 ? "uses" : "use", percent_text(use.cores(use.cpu)),
                  percent_text(use.spinning / std::max(1.0, use.cpu))));
  return verdict;
}

}  // namespace crosstalk::analysis
