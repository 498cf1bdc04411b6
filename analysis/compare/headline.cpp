#include "analysis/compare/headline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/summary/json_fields.hpp"

namespace crosstalk::compare {
namespace {

using analysis::OpSamples;
using analysis::PointSamples;
using analysis::SummaryRow;

/// Makes `samples` those of a point that has only this lane.
void keep_lane(PointSamples& samples, const std::string& lane) {
  std::erase_if(samples.variants, [&](const auto& variant) { return variant.variant != lane; });
  samples.variants.front().variant.clear();
  std::erase_if(samples.ops, [&](const OpSamples& op) { return op.op.variant != lane; });
  for (OpSamples& op : samples.ops) op.op.variant.clear();
}

void set_matched_loads_aside(PointSamples& samples, Headline& headline) {
  std::set<std::string> loaded_lanes;
  std::string lane;
  for (const OpSamples& load : samples.ops) {
    if (!load.op.variant.empty() || !load.op.detail.contains("passes")) continue;
    headline.passes += analysis::json_fields(load.op.detail)["passes"] + " ";
    loaded_lanes.insert(load.op.lane);
    const OpSamples* matched = samples.op(analysis::json_fields(load.op.args)["match"]);
    if (matched != nullptr && samples.op(matched->op.name, matched->op.lane) != nullptr)
      lane = matched->op.lane;
  }
  if (lane.empty() || loaded_lanes.contains(lane) || samples.variant(lane) == nullptr) return;
  keep_lane(samples, lane);
  headline.lane_alone = lane;
  headline.passes.clear();
}

Headline headline_of(const analysis::Run& run, PointSamples& samples) {
  Headline headline{.point = &run.points().at(samples.point)};
  set_matched_loads_aside(samples, headline);
  for (const OpSamples& each : samples.ops) {
    const trace::Op& op = each.op;
    if (op.variant.empty())
      headline.work += fmt::format("{} {} {} {} {};", op.kind, op.bytes, op.count, op.alg_bytes, op.flops);
    if (op.variant.empty() && op.kind == "alltoallv")
      headline.work += analysis::json_fields(op.args)["matrix"];
  }
  const auto& rows = headline.rows = analysis::summarise(run.lead().header, *headline.point, samples);
  headline.single_op = std::ranges::all_of(rows, [&](const SummaryRow& row) { return row.op == rows[0].op; });
  headline.ranks = run.backend() == "imported" ? rows[0].group_size : run.world_size();
  const auto time = headline.single_op ? &SummaryRow::time_us : &SummaryRow::iteration_us;
  const SummaryRow& slowest = *std::ranges::max_element(rows, {}, time);
  if (slowest.*time > 0) {
    const double calls = headline.single_op ? slowest.calls : 1;
    auto interval = headline.single_op ? slowest.time_interval_us : slowest.iteration_interval_us;
    if (interval) interval = {interval->low / calls, interval->high / calls};
    headline.timing = {*(slowest.*time) / calls, interval};
  }
  return headline;
}

}  // namespace

std::string Headline::name() const {
  if (lane_alone.empty()) return point->label;
  return fmt::format("{}{}({} alone)", point->label, point->label.empty() ? "" : " ", lane_alone);
}

std::vector<Headline> headlines(const analysis::Run& run) {
  std::vector<Headline> found;
  analysis::visit_samples(run, {}, [&](PointSamples& samples) {
    if (run.points().at(samples.point).follow_up == 0) found.push_back(headline_of(run, samples));
  });
  return found;
}

}  // namespace crosstalk::compare
