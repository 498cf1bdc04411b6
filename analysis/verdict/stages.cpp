#include "analysis/verdict/stages.hpp"

#include <algorithm>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/timeline.hpp"

namespace crosstalk::analysis {
namespace {

/// The copies of an op on one device.
struct DeviceSum {
  double ops = 0;
  double sent = 0;
  double received = 0;
  double flops = 0;
  std::vector<double> ns;

  void add(const Track& track) {
    ++ops;
    // In a staggered chain, a device only receives in its first pass and only sends in its last.
    if (track.receives_from.empty() || !track.sends_to.empty()) sent += track.alg_bytes;
    if (!track.receives_from.empty()) received += track.alg_bytes;
    flops += track.flops;
    ns.resize(std::max(ns.size(), track.events.size()));
    for (std::size_t i = 0; i < track.events.size(); ++i)
      ns[i] += static_cast<double>(track.events[i].duration_ns);
  }
};

void keep_largest(StageTotal& kept, const DeviceSum& sum) {
  kept.ops = std::max(kept.ops, sum.ops);
  kept.bytes = std::max({kept.bytes, sum.sent, sum.received});
  kept.flops = std::max(kept.flops, sum.flops);
  kept.ns.resize(std::max(kept.ns.size(), sum.ns.size()));
  std::ranges::transform(sum.ns, kept.ns, kept.ns.begin(), std::ranges::max);
}

void add_rank(Stages& stages, const Timeline& timeline) {
  std::map<std::pair<std::string_view, int>, DeviceSum> sums;  // by op and device
  std::map<int, double> ops;                                   // by device
  for (const Track& track : timeline.tracks) {
    if (track.events.empty()) continue;
    sums[{copy_stem(track.op->name), track.op->device}].add(track);
    stages.ops = std::max(stages.ops, ++ops[track.op->device]);
  }
  for (const auto& [key, sum] : sums) keep_largest(stages.by_op[std::string(key.first)], sum);
}

}  // namespace

std::vector<Stages> read_stages(const Run& run, std::span<const std::uint32_t> points) {
  std::vector<Stages> stages(points.size());
  visit_timelines(run, points,
                  {.columns = {"ops/alg_bytes", "ops/flops", "ops/sends_to", "ops/receives_from"},
                   .together_only = true,
                   .sums_ranks = true,
                   .rank = [&](std::size_t i, Timeline& timeline) { add_rank(stages[i], timeline); }});
  return stages;
}

}  // namespace crosstalk::analysis
