// Any text is refused with an InputError, or gives points that an executor can run. A line that starts
// with "#set " also stands for --set.

#include <cstdlib>
#include <set>
#include <utility>

#include "core/text.hpp"
#include "plan/plan.hpp"
#include "tests/scenario/kinds.hpp"

namespace {

using namespace crosstalk;

void require(bool condition) {
  if (!condition) std::abort();
}

void check_point(const plan::Point& point) {
  require(!point.ops.empty());
  std::set<std::string> names;
  for (std::size_t i = 0; i < point.ops.size(); ++i) {
    const plan::Op& op = point.ops[i];
    require(names.insert(op.name).second && std::cmp_less(op.lane, point.lanes.size()));
    require(op.first_device >= 0 && op.first_device <= op.last_device);
    for (const plan::Edge& edge : op.after) {
      require(edge.op >= 0 && std::cmp_less(edge.op, edge.back > 0 ? point.ops.size() : i));
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t length) {
  constexpr int ranks = 3;
  const std::string text(data, length);
  if (text.contains("matrix")) return 0;  // it would open files with random names
  scenario::Scenario scenario;
  plan::Plan plan;
  try {
    scenario = scenario::read({"fuzz", "fuzz.toml", text}, crosstalk::testing::toy_kinds());
    std::vector<std::string> sets;
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with("#set ")) sets.emplace_back(line.substr(5));
    }
    scenario::apply_sets({&scenario, 1}, sets);
    plan = plan::make_plan(scenario, ranks);
  } catch (const InputError&) {
    return 0;
  }
  for (const plan::Point& point : plan.points) check_point(point);
  require(plan::plan_point(scenario, plan.points.back().params, ranks).label == plan.points.back().label);
  return 0;
}
