#include "analysis/verdict/call_cause.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/verdict/sweep.hpp"

namespace crosstalk::analysis {
namespace {

constexpr double least_lost_ns = 10'000;

}  // namespace

bool is_slow(double lost_ns, double alone_ns) { return lost_ns > std::max(alone_ns, least_lost_ns); }

bool crosses_bus(const trace::Op& op) {
  if (op.kind != "copy") return false;
  const Fields args(op.args);
  return (args.text("from") == "device") != (args.text("to") == "device");
}

bool uses_pageable_memory(const trace::Op& op) {
  const Fields args(op.args);
  return args.text("from") == "pageable" || args.text("to") == "pageable";
}

CallInspector::CallInspector(const trace::Point& point, const Timeline& timeline, double bus_rate)
    : timeline_(&timeline) {
  const std::vector<Fields> lanes = lanes_of(point);
  for (const Track& track : timeline.tracks) {
    const trace::Op& op = *track.op;
    const bool legacy = std::ranges::any_of(lanes, [&](const Fields& lane) {
      return lane.text("name") == op.lane && lane.text("stream") == "legacy";
    });
    std::vector<Span> calls;
    std::vector<Span> runs;
    // A `host` op only waits and computes, and other variants run at other times.
    if (track.together() && op.kind != "host") {
      std::ranges::transform(track.events, std::back_inserter(calls), on_host);
      std::ranges::transform(track.events, std::back_inserter(runs), on_device);
    }
    Facts facts{.stream = fmt::format("{} {}", op.device, legacy ? "" : op.lane),
                .direction = crosses_bus(op)
                                 ? fmt::format("{} {}", op.device, Fields(op.args).text("to") == "device")
                                 : "",
                .blocks = uses_pageable_memory(op) || op.kind == "allocate",
                .thread = track.calls.empty() ? 0 : track.calls.front().thread,
                .calls = Coverage(calls),
                .runs = Coverage(runs)};
    if (const auto time = static_cast<double>(facts.runs.length()); time > 0 && bus_rate > 0) {
      facts.bus_share = std::min(1.0, static_cast<double>(track.bytes * std::ssize(runs)) / bus_rate / time);
    }
    facts_.push_back(std::move(facts));
  }
}

CallInspector::Company CallInspector::company(std::size_t track,
                                              const std::function<double(const Facts&)>& during) const {
  Company found;
  double longest = 0;
  for (std::size_t i = 0; i < facts_.size(); ++i) {
    const double ns = i == track ? 0 : during(facts_[i]);
    found.ns += ns;
    if (ns <= longest) continue;
    longest = ns;
    found.longest = timeline_->tracks[i].op;
  }
  return found;
}

CallBlame CallInspector::blame(std::size_t track, const trace::Event& event,
                               const CallBaseline& baseline) const {
  const Facts& own = facts_[track];
  const auto on_bus = [&](Span window) {
    return company(track, [&](const Facts& other) {
      const bool rival =
          !own.direction.empty() && other.direction == own.direction && other.stream != own.stream;
      return rival ? other.bus_share * static_cast<double>(other.runs.within(window)) : 0;
    });
  };
  // A cause must account for half of the time lost.
  const double lost = static_cast<double>(event.api_ns) - baseline.host_ns;
  if (!is_slow(lost, baseline.host_ns)) {
    const double delay = static_cast<double>(event.duration_ns) - baseline.device_ns;
    if (!is_slow(delay, baseline.device_ns)) return {};
    const Company bus = on_bus(on_device(event));
    return 2 * bus.ns >= delay ? CallBlame{CallCause::slow_copy, delay, bus.longest} : CallBlame{};
  }

  const Span call = on_host(event);
  const Company calling = company(track, [&](const Facts& other) {
    return other.thread == own.thread ? 0 : static_cast<double>(other.calls.within(call));
  });
  const std::vector<trace::Call>& probes = timeline_->tracks[track].calls;
  const auto probe = std::ranges::lower_bound(probes, event.iteration, {}, &trace::Call::iteration);
  // A wait that is longer than the call fell between the probe and the call.
  if (probe != probes.end() && probe->iteration == event.iteration && probe->runqueue_ns <= event.api_ns &&
      2 * static_cast<double>(probe->runqueue_ns) >= lost) {
    return {CallCause::no_cpu, lost};
  }
  if (own.blocks && !own.direction.empty()) {
    const Company queued = company(track, [&](const Facts& other) {
      // Another thread's blocking call holds up calls to any stream, so sharing its stream adds nothing.
      const bool ahead = other.stream == own.stream && !other.blocks;
      return ahead ? static_cast<double>(other.runs.within(call)) : 0;
    });
    if (2 * queued.ns >= lost) return {CallCause::own_stream, lost, queued.longest};
    if (const Company bus = on_bus(call); 2 * bus.ns >= lost) return {CallCause::busy_bus, lost, bus.longest};
  }
  return {2 * calling.ns >= lost ? CallCause::lock : CallCause::unknown, lost, calling.longest};
}

}  // namespace crosstalk::analysis
