#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/summary/output.hpp"
#include "analysis/verdict/verdict.hpp"
#include "cli/commands.hpp"
#include "core/plural.hpp"
#include "core/units.hpp"
#include "ops/catalog.hpp"
#include "plan/describe.hpp"
#include "scenario/limits.hpp"

namespace crosstalk::cli {
namespace {

/// What is left of a point without its ops' keys.
std::string graph_of(const plan::Point& point) {
  std::string graph;
  for (const plan::Op& op : point.ops) {
    graph += fmt::format("{}\n{}\n{}\n", op.name, op.lane, plan::describe_edges(point, op));
  }
  return graph;
}

void print_ops(const plan::Point& point, std::size_t number, bool all_ops) {
  const std::size_t shown = all_ops ? point.ops.size() : std::min<std::size_t>(point.ops.size(), 100);
  analysis::TextTable table({{"op"}, {"kind"}, {"lane"}, {"devices"}, {"after"}, {"keys"}});
  for (const plan::Op& op : std::span(point.ops).first(shown)) {
    table.add({op.name, op.kind, point.lanes[op.lane].name, plan::describe_devices(op),
               plan::describe_edges(point, op), plan::describe_keys(op, ops::schemas())});
  }
  fmt::print("\nOps of point {}{}{}\n{}", number, point.label.empty() ? "" : ", ",
             analysis::printable(point.label), table.text());
  if (shown < point.ops.size()) fmt::print("and {} more, which --all-ops shows\n", point.ops.size() - shown);
}

void print_plan(const scenario::Scenario& scenario, const plan::Plan& plan, int ranks, bool all_ops) {
  using analysis::Align;
  analysis::TextTable table({{"point", Align::right},
                             {"ops", Align::right},
                             {"device memory", Align::right},
                             {"pinned", Align::right},
                             {"values"}});
  std::int64_t most = 0;
  for (std::size_t i = 0; i < plan.points.size(); ++i) {
    const plan::Point& point = plan.points[i];
    const auto memory = ops::memory_needed(point, ranks);
    most = std::max(most, memory.device);
    table.add({std::to_string(i), std::to_string(point.ops.size()), format_size(memory.device),
               memory.pinned > 0 ? format_size(memory.pinned) : "", point.label});
  }
  fmt::print("{}{}{}\n{} at {}, in at most {} of each device's memory\n\n{}",
             analysis::printable(scenario.source.name), scenario.title.empty() ? "" : ": ",
             analysis::printable(scenario.title), count_of(plan.points.size(), "point"),
             count_of(ranks, "rank"), format_size(most), table.text());
  std::set<std::string> printed;
  for (std::size_t i = 0; i < plan.points.size(); ++i) {
    if (all_ops || printed.insert(graph_of(plan.points[i])).second) print_ops(plan.points[i], i, all_ops);
  }
}

}  // namespace

ExitStatus plan_command(Arguments& arguments) {
  std::vector<std::string> words;
  std::vector<std::string> sets;
  int ranks = 1;
  bool all_ops = false;
  arguments.add("SCENARIO", words, "A file, or a name that 'crosstalk list' shows").required();
  arguments.add("--ranks", ranks, "Ranks of the job").range(1, scenario::limits::ranks);
  arguments.add("--set", sets, "Replace a parameter, or pick cases; a range is 8..128M:x2 or 1M..8M:+1M")
      .value_name("NAME=A,B");
  arguments.flag("--all-ops", all_ops,
                 "Print all ops of all points, not only the first 100 of each new graph");
  arguments.parse({"crosstalk plan pipeline --ranks 4 --set microbatches=3"});

  const auto scenarios = scenario::load(words, sets, {ops::schemas(), analysis::verdict_schemas()});
  for (const std::string& warning : scenario::warnings_of(scenarios))
    fmt::print(stderr, "crosstalk: warning: {}\n", warning);
  for (const scenario::Scenario& scenario : scenarios) {
    const plan::Plan plan = plan::make_plan(scenario, ranks);
    if (&scenario != scenarios.data()) fmt::print("\n");
    print_plan(scenario, plan, ranks, all_ops);
  }
  return ExitStatus::fine;
}

}  // namespace crosstalk::cli
