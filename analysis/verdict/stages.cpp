#include "analysis/verdict/stages.hpp"

#include <algorithm>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/timeline.hpp"

namespace crosstalk::analysis {
namespace {

void add_rank(StageTotals& largest, const Timeline& timeline) {
  std::map<std::pair<std::string_view, int>, StageTotal> sums;  // by op and device
  for (const Track& track : timeline.tracks) {
    if (track.events.empty()) continue;
    StageTotal& sum = sums[{copy_stem(track.op->name), track.op->device}];
    ++sum.ops;
    sum.bytes += track.alg_bytes;
    sum.flops += track.flops;
  }
  for (const auto& [key, sum] : sums) {
    StageTotal& kept = largest[std::string(key.first)];
    for (const auto figure : {&StageTotal::ops, &StageTotal::bytes, &StageTotal::flops})
      kept.*figure = std::max(kept.*figure, sum.*figure);
  }
}

}  // namespace

std::vector<StageTotals> stage_totals(const Run& run, std::span<const std::uint32_t> points) {
  std::vector<StageTotals> totals(points.size());
  visit_timelines(run, points,
                  {.columns = {"ops/alg_bytes", "ops/flops"},
                   .together_only = true,
                   .sums_ranks = true,
                   .rank = [&](std::size_t i, Timeline& timeline) { add_rank(totals[i], timeline); }});
  return totals;
}

std::vector<double> stage_times(const PointSamples& samples, const StageTotals& totals, std::string_view op) {
  const auto total = totals.find(std::string(copy_stem(op)));
  if (total == totals.end()) return {};
  const auto chosen = [&](const trace::Op& each) {
    return each.variant.empty() && (each.name == op || copy_stem(each.name) == op);
  };
  const auto copies = std::ranges::count_if(
      samples.ops, [&](const OpSamples& each) { return chosen(each.op) && !each.slowest_ns.empty(); });
  std::vector<double> times = summed_times(samples, chosen);
  for (double& time : times) time *= std::min(1.0, total->second.ops / static_cast<double>(copies));
  return times;
}

}  // namespace crosstalk::analysis
