#include "analysis/report/document.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/report/conclusions.hpp"
#include "analysis/report/detail.hpp"
#include "analysis/report/machine.hpp"
#include "analysis/report/selection.hpp"
#include "analysis/summary/summary.hpp"
#include "core/version.hpp"

namespace crosstalk::report {
namespace {

using analysis::SummaryRow;

/// Without the members that are null, false or "".
Json compact(Json object) {
  for (auto member = object.begin(); member != object.end();) {
    const bool blank = member->is_null() || *member == false || *member == Json("");
    member = blank ? object.erase(member) : std::next(member);
  }
  return object;
}

Json row_json(const SummaryRow& row) {
  return compact({{"op", row.op},
                  {"kind", row.kind},
                  {"role", row.role},
                  {"via", row.via},
                  {"bytes", row.bytes},
                  {"calls", row.calls > 1 ? Json(row.calls) : Json()},
                  {"group", row.group ? Json(*row.group) : Json()},
                  {"route", row.route},
                  {"samples", row.samples},
                  {"time", estimate(row.time_us, row.time_interval_us)},
                  {"p50", number(row.p50_us)},
                  {"p99", number(row.p99_us)},
                  {"max", number(row.max_us)},
                  {"algbw", number(row.algbw_gbps)},
                  {"busbw", number(row.busbw_gbps)},
                  {"tflops", number(row.tflops)},
                  {"hop", number(row.hop_ns)},
                  {"wait", number(row.wait_us)},
                  {"slowdown", number(row.slowdown)}});
}

/// One row for each op: of an op that is split into groups, that of the slowest group.
Json rows_json(std::span<const SummaryRow> rows) {
  std::vector<const SummaryRow*> kept;
  for (const SummaryRow& row : rows) {
    if (kept.empty() || kept.back()->op != row.op) {
      kept.push_back(&row);
    } else if (row.time_us > kept.back()->time_us) {
      kept.back() = &row;
    }
  }
  return array_of(kept, [](const SummaryRow* row) { return row_json(*row); });
}

Json point_json(const analysis::Run& run, const analysis::PointSamples& samples) {
  const trace::Point& point = run.points()[samples.point];
  const std::vector<SummaryRow> rows = analysis::summarise(run.lead().header, point, samples);
  const SummaryRow first = rows.empty() ? SummaryRow() : rows.front();
  return compact({{"label", point.label},
                  {"status", point.status},
                  {"reason", point.reason},
                  {"stop", point.stop},
                  {"follow_up", point.follow_up != 0},
                  {"cycle", point.cycle == 0 ? Json() : Json(point.cycle)},
                  {"isolated", first.pacing == "isolated"},
                  {"throttled", samples.throttled},
                  {"partition", first.partition},
                  {"iteration", estimate(first.iteration_us, first.iteration_interval_us)},
                  {"observer", number(first.observer_us)},
                  {"rows", rows_json(rows)}});
}

struct Points {
  std::map<std::uint32_t, Json> by_row;
  bool shared_gpu = false;
};

Points points_of(const analysis::Run& run, Budget budget) {
  const auto figures_cost = [&](std::uint32_t row) {
    const trace::Point& point = run.points()[row];
    std::set<std::string_view> names;
    for (const trace::Op& op : run.ops_of(row)) names.insert(op.name);
    return 400 + point.label.size() + point.reason.size() + 260 * names.size();
  };
  const std::vector<std::uint32_t> listed = select_points(run.points(), figures_cost, budget.figures);
  const auto detail_cost = [&](std::uint32_t row) {
    return std::ranges::binary_search(listed, row) ? Detail::cost(run, row) : 0;
  };
  const std::vector<std::uint32_t> detailed = select_points(run.points(), detail_cost, budget.details);

  Points points;
  std::map<std::uint32_t, Detail> details;
  std::vector<std::int64_t> clock_errors_ns;  // of each of those
  analysis::visit_samples(run, {}, [&](const analysis::PointSamples& samples) {
    points.shared_gpu |= samples.shared_gpu;
    if (std::ranges::binary_search(listed, samples.point)) {
      points.by_row.emplace(samples.point, point_json(run, samples));
    }
    if (!std::ranges::binary_search(detailed, samples.point)) return;
    details.try_emplace(samples.point, run, samples);
    clock_errors_ns.push_back(samples.clock_error_ns);
  });
  for (auto& [row, detail] : complete_details(run, std::move(details))) {
    points.by_row.at(row)["detail"] = std::move(detail);
  }
  const auto attach = [&](const char* key, const std::vector<std::uint32_t>& rows, Json parts) {
    for (std::size_t i = 0; i < rows.size(); ++i) points.by_row.at(rows[i])[key] = std::move(parts[i]);
  };
  attach("overlap", listed, report::overlaps(run, listed));
  attach("path", detailed, report::critical_paths(run, detailed, clock_errors_ns));
  return points;
}

Json scenario_json(const analysis::Run& run, const trace::Scenario& scenario, Points& points) {
  Json listed = Json::array();
  std::map<std::string, int> statuses;
  for (std::uint32_t row = 0; row < run.points().size(); ++row) {
    const trace::Point& point = run.points()[row];
    if (point.scenario != scenario.name) continue;
    ++statuses[point.status];
    if (auto found = points.by_row.extract(row)) listed.push_back(std::move(found.mapped()));
  }
  return {{"name", scenario.name},
          {"title", scenario.title},
          {"text", scenario.text.substr(0, 20'000)},
          {"statuses", statuses},
          {"verdicts", report::verdicts(run, scenario.name)},
          {"links", link_maps(run, scenario.name)},
          {"points", std::move(listed)}};
}

Json run_json(const analysis::Run& run, Budget budget) {
  Points points = points_of(run, budget);
  std::set<std::string_view> hosts;
  for (const analysis::RankFile& rank : run.ranks()) hosts.insert(rank.header.host);
  const auto scenario = [&](const trace::Scenario& each) { return scenario_json(run, each, points); };
  return {{"name", std::filesystem::canonical(run.folder()).filename().string()},
          {"id", run.run_id()},
          {"backend", run.backend()},
          {"ranks", run.world_size()},
          {"hosts", hosts.size()},
          {"started", run.launches().empty() ? "" : run.launches().front().started},
          {"shared_gpu", points.shared_gpu},
          {"warnings", run.warnings()},
          {"diagnosis", diagnosis(run)},
          {"scenarios", array_of(run.scenarios(), scenario)},
          {"machine", machine(run)}};
}

}  // namespace

Json document(std::span<const analysis::Run> runs, Budget budget) {
  const Budget share{budget.figures / runs.size(), budget.details / runs.size()};
  return {{"version", fmt::format("{} ({})", version(), commit())},
          {"runs", array_of(runs, [&](const analysis::Run& run) { return run_json(run, share); })},
          {"scaling", runs.size() > 1 ? scaling_study(runs) : Json()}};
}

}  // namespace crosstalk::report
