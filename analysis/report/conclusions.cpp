#include "analysis/report/conclusions.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/diagnose/diagnose.hpp"
#include "analysis/report/grid.hpp"
#include "analysis/scaling/scaling.hpp"
#include "analysis/verdict/critical_path.hpp"
#include "analysis/verdict/links.hpp"
#include "analysis/verdict/overlap.hpp"
#include "analysis/verdict/verdict.hpp"
#include "core/error.hpp"

namespace crosstalk::report {
namespace {

constexpr std::size_t most_findings = 100;
constexpr std::size_t most_table_rows = 200;
constexpr std::size_t most_table_columns = 33;
constexpr std::size_t most_link_cells = 128;  // along a side
constexpr std::size_t most_curves = 400;

/// {"items": what `convert` makes of the first `most`, "omitted": how many are left}
template <class Items, class Convert>
Json first_of(const Items& items, std::size_t most, const Convert& convert) {
  return {{"items", array_of(items | std::views::take(most), convert)},
          {"omitted", items.size() - std::min(items.size(), most)}};
}

Json table_json(const analysis::Verdict::Table& table) {
  const auto cells = [](const auto& row) {
    return array_of(row | std::views::take(most_table_columns), std::identity());
  };
  return {{"title", table.title},
          {"columns", first_of(table.columns, most_table_columns, std::identity())},
          {"rows", first_of(table.rows, most_table_rows, cells)}};
}

Json link_map(const analysis::LinkMatrix& matrix) {
  using analysis::LinkMatrix;
  int last = 0;
  for (const LinkMatrix::Cell& cell : matrix.cells) last = std::max({last, cell.from, cell.to});
  const Grid::Axis devices{static_cast<std::size_t>(last) + 1, most_link_cells};
  const Grid::Axis one{1, 1};
  const Grid::Worst worst = matrix.unit == "ns" ? Grid::Worst::largest : Grid::Worst::smallest;

  // Each end is a device, the host or all devices, and each pairing of those is a map of its own.
  std::map<std::pair<int, int>, Grid> grids;
  for (const LinkMatrix::Cell& cell : matrix.cells) {
    const std::pair ends(std::min(cell.from, 0), std::min(cell.to, 0));
    grids.try_emplace(ends, cell.from < 0 ? one : devices, cell.to < 0 ? one : devices, worst)
        .first->second.add(std::max(cell.from, 0), std::max(cell.to, 0), cell.value);
  }
  const auto end_name = [](int end) {
    if (end == LinkMatrix::host) return "host";
    return end == LinkMatrix::all ? "all" : "device";
  };
  const auto part = [&](const auto& entry) {
    const auto& [ends, grid] = entry;
    return Json{{"from", end_name(ends.first)}, {"to", end_name(ends.second)}, {"grid", grid.json()}};
  };
  return {{"title", matrix.title}, {"unit", matrix.unit}, {"parts", array_of(grids, part)}};
}

Json overlap_json(const std::optional<analysis::Overlap>& overlap) {
  if (!overlap) return nullptr;
  const auto time = [](const analysis::Figure& figure) {
    return estimate(figure.value, figure.interval, 1e-3);
  };
  const auto share = [](const std::optional<analysis::Figure>& figure) {
    return figure ? estimate(figure->value, figure->interval) : Json();
  };
  return {{"compute", time(overlap->compute_ns)},
          {"communication", time(overlap->communication_ns)},
          {"together", time(overlap->together_ns)},
          {"exposed", time(overlap->exposed_ns)},
          {"saved", share(overlap->saved)},
          {"coincident", share(overlap->coincident)},
          {"compute_slowdown", share(overlap->compute_slowdown)},
          {"communication_slowdown", share(overlap->communication_slowdown)}};
}

Json path_json(const std::optional<analysis::CriticalPath>& path) {
  if (!path) return nullptr;
  const auto wait = [](const auto& late) { return Json::array({late.rank, microseconds(late.ns)}); };
  return {{"compute", microseconds(path->compute_ns)},
          {"transfer", microseconds(path->transfer_ns)},
          {"waiting", microseconds(path->waiting_ns)},
          {"gaps", microseconds(path->gap_ns)},
          {"unissued", microseconds(path->unissued_ns)},
          {"late", array_of(path->late | std::views::take(3), wait)}};
}

Json curve_json(const scaling::Curve& curve) {
  const auto step_json = [](const scaling::Step& step) {
    return Json{{"ranks", step.ranks},
                {"hosts", step.hosts},
                {"time", number(step.time_us)},
                {"speedup", number(step.speedup)},
                {"efficiency", number(step.efficiency)},
                {"communication", number(step.communication)}};
  };
  return {{"scenario", curve.scenario},
          {"label", curve.label},
          {"setup", curve.setup},
          {"mode", curve.mode == scaling::Mode::strong ? "strong" : "weak"},
          {"measured", array_of(curve.measured, step_json)},
          {"predicted", array_of(curve.predicted, step_json)},
          {"model", curve.model},
          {"holdout_error", number(curve.holdout_error)}};
}

}  // namespace

Json diagnosis(const analysis::Run& run) {
  const analysis::Diagnosis found = analysis::diagnose(run);
  const auto finding_json = [](const analysis::Finding& finding) {
    return Json{{"kind", finding.kind},
                {"message", finding.message},
                {"evidence", first_of(finding.evidence, 8, std::identity())},
                {"telemetry", first_of(finding.telemetry, 8, std::identity())}};
  };
  std::vector<std::string> checked = found.checked;
  for (const std::string& gap : found.gaps) {
    if (!found.checked.empty()) checked.push_back("not compared: " + gap);
  }
  return {{"findings", first_of(found.findings, most_findings, finding_json)},
          {"checked", checked},
          {"suspects", found.suspect_hosts},
          {"link_hosts", found.link_hosts}};
}

Json verdicts(const analysis::Run& run, std::string_view scenario) {
  return array_of(analysis::verdicts(run, scenario), [](const analysis::Verdict& verdict) {
    return Json{{"title", verdict.title},
                {"finding", verdict.finding},
                {"sentences", first_of(verdict.sentences, most_table_rows, std::identity())},
                {"tables", array_of(verdict.tables, table_json)}};
  });
}

Json link_maps(const analysis::Run& run, std::string_view scenario) {
  return array_of(analysis::link_matrices(run, scenario), link_map);
}

Json overlaps(const analysis::Run& run, std::span<const std::uint32_t> points) {
  return array_of(analysis::overlaps(run, points), overlap_json);
}

Json critical_paths(const analysis::Run& run, std::span<const std::uint32_t> points,
                    std::span<const std::int64_t> clock_errors_ns) {
  auto paths = analysis::critical_paths(run, points);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    auto& path = paths[i];
    if (path && !path->waits_beyond(clock_errors_ns[i])) path->late.clear();
  }
  return array_of(paths, path_json);
}

Json scaling_study(std::span<const analysis::Run> runs) {
  scaling::Study study;
  try {
    study = scaling::study(runs);
  } catch (const InputError& error) {
    study.notes = {error.what()};
  }
  return {{"curves", first_of(study.curves, most_curves, curve_json)}, {"notes", study.notes}};
}

}  // namespace crosstalk::report
