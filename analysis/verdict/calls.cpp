// The verdict `calls`: each call's host time beside its device time, and what the slow ones waited for.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/call_cause.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/plural.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

/// Fewer slow calls than this are hiccups, however long.
constexpr std::size_t notable_calls = 6;
/// Threads lack a CPU if they spend this share of their time in the run queue.
constexpr double starving_share = 0.25;

/// The calls of one op of one point, on all ranks.
struct CallTimes {
  struct Loss {
    std::size_t calls = 0;
    double ns = 0;
    std::map<std::string, double> by_other;
    std::map<std::string, double> by_kind;  // of the other op
  };

  std::vector<double> host_ns;
  std::vector<double> device_ns;
  CallBaseline alone;
  std::map<CallCause, Loss> losses;

  void add(const CallBlame& blame) {
    if (blame.cause == CallCause::none) return;
    Loss& loss = losses[blame.cause];
    ++loss.calls;
    loss.ns += blame.lost_ns;
    loss.by_other[blame.other == nullptr ? "" : std::string(copy_stem(blame.other->name))] += blame.lost_ns;
    loss.by_kind[blame.other == nullptr ? "" : blame.other->kind] += blame.lost_ns;
  }
};

struct PointCalls {
  Buckets<std::string, CallTimes> ops;
  double thread_ns = 0;
  double runqueue_ns = 0;

  /// A thread loses its CPU seldom and for long, so whether that falls in a call is chance.
  [[nodiscard]] bool starved() const { return runqueue_ns > starving_share * thread_ns; }
};

using CallPoints = std::vector<PointCalls>;

std::string heaviest(const std::map<std::string, double>& weights) {
  return std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
}

struct CauseWords {
  std::string_view answer;
  std::string_view evidence;  // with the other op's name
};

CauseWords cause_words(CallCause cause) {
  switch (cause) {
    case CallCause::no_cpu: return {"a missing CPU", "the thread was in the run queue"};
    case CallCause::own_stream:
      return {"their own stream", "a blocking copy waited for {}, ahead of it in the stream"};
    case CallCause::busy_bus: return {"a busy bus", "a blocking copy waited while {} used the link"};
    case CallCause::lock: return {"a lock", "the thread had a CPU while another was in its call of {}"};
    case CallCause::slow_copy:
      return {"a busy bus on the device", "the call returned at once, but the copy shared the link with {}"};
    default: return {"unknown", "no other call or copy, and no lack of a CPU, explains it"};
  }
}

bool is_call(const Track& track) { return track.together() && track.op->kind != "host"; }

/// Also gives the fastest rate of any copy over the bus.
double read_calls(const Sweep& sweep, CallPoints& points) {
  double bus_rate = 0;
  bool probed = false;
  const auto add = [&](std::size_t index, Timeline& timeline) {
    for (const trace::Thread& thread : timeline.threads) {
      points[index].thread_ns += static_cast<double>(thread.wall_ns);
      points[index].runqueue_ns += static_cast<double>(thread.runqueue_ns);
    }
    for (const Track& track : timeline.tracks) {
      if (!is_call(track) || track.events.empty()) continue;
      probed = probed || !track.calls.empty();
      CallTimes& times = points[index].ops[std::string(copy_stem(track.op->name))];
      for (const trace::Event& event : track.events) {
        times.host_ns.push_back(static_cast<double>(event.api_ns));
        times.device_ns.push_back(static_cast<double>(event.duration_ns));
      }
      if (!crosses_bus(*track.op)) continue;
      const double time = median({times.device_ns.end() - std::ssize(track.events), times.device_ns.end()});
      bus_rate = std::max(bus_rate, static_cast<double>(track.bytes) / std::max(1.0, time));
    }
  };
  visit_timelines(sweep.run(), sweep.rows(), {.tables = {"calls", "threads"}, .rank = add});
  if (!probed) throw NoVerdict("No verdict: calls need traced iterations and `probe = true`.");
  return bus_rate;
}

/// An op's baseline is the first point along the axis that has the op.
void set_baselines(const Sweep& sweep, const Names& axes, CallPoints& points) {
  for (const Contest& contest : sweep.contests(axes)) {
    std::map<std::string, CallBaseline> baselines;
    for (const Measured* point : contest.points) {
      auto& ops = points[static_cast<std::size_t>(point - sweep.points().data())].ops;
      for (const auto& [name, times] : ops) {
        const CallBaseline own{median(times.host_ns), median(times.device_ns)};
        ops[name].alone = baselines.try_emplace(name, own).first->second;
      }
    }
  }
}

void blame_calls(const Sweep& sweep, double bus_rate, CallPoints& points) {
  const auto add = [&](std::size_t index, Timeline& timeline) {
    const CallInspector inspector(sweep.point(sweep.points()[index]), timeline, bus_rate);
    for (std::size_t i = 0; i < timeline.tracks.size(); ++i) {
      const Track& track = timeline.tracks[i];
      if (!is_call(track) || track.events.empty()) continue;
      CallTimes& times = points[index].ops[std::string(copy_stem(track.op->name))];
      for (const trace::Event& event : track.events) times.add(inspector.blame(i, event, times.alone));
    }
  };
  visit_timelines(sweep.run(), sweep.rows(), {.tables = {"calls"}, .rank = add});
}

/// The cause that costs an op most, if it touches many calls and makes the mean call slow.
const std::pair<const CallCause, CallTimes::Loss>* main_loss(const CallTimes& times, bool starved) {
  const auto largest =
      std::ranges::max_element(times.losses, {}, [](const auto& entry) { return entry.second.ns; });
  if (largest == times.losses.end()) return nullptr;
  const auto& [cause, loss] = *largest;
  const auto calls = static_cast<double>(times.host_ns.size());
  const bool many = loss.calls >= notable_calls;
  const bool notable = many && is_slow(loss.ns / calls, times.alone.host_ns);
  return notable || (starved && cause == CallCause::no_cpu) ? &*largest : nullptr;
}

std::vector<std::string> call_row(const std::string& label, const std::string& name, CallTimes times,
                                  bool starved) {
  std::size_t slow = 0;
  for (const auto& [cause, loss] : times.losses) slow += loss.calls;
  const auto* loss = main_loss(times, starved);
  return {label,
          name,
          format_time(median(times.host_ns)),
          times.host_ns.size() < samples_for_p99 ? "" : format_time(quantile(times.host_ns, 0.99)),
          format_time(times.alone.host_ns),
          format_time(median(times.device_ns)),
          format_time(times.alone.device_ns),
          fmt::format("{} of {}", slow, times.host_ns.size()),
          loss == nullptr ? "" : std::string(cause_words(loss->first).answer),
          loss == nullptr ? "" : heaviest(loss->second.by_other)};
}

/// The op of a point that loses most to a known cause or, failing that, to an unknown one. Null if none does.
const std::pair<std::string, CallTimes>* main_victim(const Buckets<std::string, CallTimes>& ops) {
  const auto weight = [](const auto& op) {
    const auto* loss = main_loss(op.second, false);
    return loss == nullptr ? std::pair(false, 0.0)
                           : std::pair(loss->first != CallCause::unknown, loss->second.ns);
  };
  const auto worst = std::ranges::max_element(ops, {}, weight);
  return worst == ops.end() || main_loss(worst->second, false) == nullptr ? nullptr : &*worst;
}

void name_starved(Verdict& verdict, const Sweep& sweep, const CallPoints& points) {
  std::vector<Place> places;
  std::vector<double> shares;
  CallTimes::Loss caught;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!points[i].starved()) continue;
    places.push_back(sweep.points()[i].place);
    shares.push_back(points[i].runqueue_ns / points[i].thread_ns);
    for (const auto& [name, times] : points[i].ops) {
      const auto loss = times.losses.find(CallCause::no_cpu);
      if (loss == times.losses.end()) continue;
      caught.calls += loss->second.calls;
      caught.ns += loss->second.ns;
    }
  }
  if (places.empty()) return;
  const std::string_view answer = cause_words(CallCause::no_cpu).answer;
  const std::string in_calls = caught.calls == 0
                                   ? "always between calls"
                                   : fmt::format("which cost {} {} each", count_of(caught.calls, "call"),
                                                 format_time(caught.ns / static_cast<double>(caught.calls)));
  conclude(verdict, scope_text(places, sweep.places()), answer,
           fmt::format("the main cause is {}: threads spend {} of their time in the run queue, {}", answer,
                       range_text(shares, percent_text), in_calls));
}

}  // namespace

Verdict judge_calls(const Sweep& sweep, const Args& keys) {
  CallPoints points(sweep.points().size());
  const double bus_rate = read_calls(sweep, points);
  set_baselines(sweep, keys.names("axis"), points);
  blame_calls(sweep, bus_rate, points);

  struct Victims {
    std::vector<Place> places;
    std::vector<double> lost_ns;
    std::map<std::string, double> ops;
    std::map<std::string, double> others;
  };
  Buckets<std::pair<CallCause, std::string>, Victims> by_cause;  // and the kind of the other op
  Verdict::Table table{
      "Medians. A slow call takes twice as long as alone, and 10 us more",
      {"case", "op", "host", "p99", "alone", "device", "alone", "slow", "cause", "in progress"}};
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Place& place = sweep.points()[i].place;
    std::string label = place.label();
    for (const auto& [name, times] : points[i].ops) {
      table.rows.push_back(call_row(std::exchange(label, ""), name, times, points[i].starved()));
    }
    const auto* victim = main_victim(points[i].ops);
    if (victim == nullptr || points[i].starved()) continue;
    const auto& [cause, loss] = *main_loss(victim->second, false);
    Victims& victims = by_cause[{cause, cause == CallCause::lock ? heaviest(loss.by_kind) : ""}];
    victims.places.push_back(place);
    victims.lost_ns.push_back(loss.ns / static_cast<double>(loss.calls));
    victims.ops[victim->first] += loss.ns;
    victims.others[heaviest(loss.by_other)] += loss.ns;
  }

  Verdict verdict{.title = "Which calls are slow, and what do they wait for?", .tables = {table}};
  for (const auto& [key, victims] : by_cause) {
    const CauseWords words = cause_words(key.first);
    conclude(verdict, scope_text(victims.places, sweep.places()), words.answer,
             fmt::format("the main cause is {}: slow calls such as those of {} lose {} each, and {}",
                         words.answer, heaviest(victims.ops), range_text(victims.lost_ns, format_time),
                         fmt::format(fmt::runtime(words.evidence), heaviest(victims.others))));
  }
  name_starved(verdict, sweep, points);
  if (verdict.sentences.empty()) {
    conclude(verdict, scope_text(sweep.places(), sweep.places()), "no difference",
             "no cause makes the mean call of any op slow");
  }
  return verdict;
}

}  // namespace crosstalk::analysis
