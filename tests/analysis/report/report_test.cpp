#include "analysis/report/report.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <numeric>

#include "analysis/report/distribution.hpp"
#include "analysis/report/document.hpp"
#include "analysis/report/grid.hpp"
#include "analysis/report/selection.hpp"
#include "tests/support/run_builder.hpp"

namespace crosstalk::report {
namespace {

using support::At;
using testing::ElementsAre;

/// What the page reads from a cell of a Grid.
std::optional<double> cell_of(const Json& grid, std::size_t index) {
  const int level = std::stoi(grid["cells"].get<std::string>().substr(2 * index, 2), nullptr, 16);
  if (level == 0) return std::nullopt;
  const double low = grid["low"];
  return low * std::pow(grid["high"].get<double>() / low, (level - 1) / 254.0);
}

TEST(Grid, KeepsTheWorstOfNeighbours) {
  for (const auto& [worst, expected] : {std::pair(Grid::Worst::largest, 40), {Grid::Worst::smallest, 10}}) {
    Grid grid({5, 2}, {1, 1}, worst);  // rows 0 to 2, and 3 to 4
    grid.add(0, 0, 20);
    grid.add(1, 0, 40);
    grid.add(2, 0, 10);
    grid.add(5, 0, 99);
    EXPECT_EQ(grid.json()["rows"]["step"], 3);
    EXPECT_EQ(cell_of(grid.json(), 0), expected);
    EXPECT_EQ(cell_of(grid.json(), 1), std::nullopt);
  }
}

RC_GTEST_PROP(Grid, CellsAreWithinOnePercentOverTwoDecades, ()) {
  const auto values = *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(10, 1000)));
  Grid grid({1, 1}, {values.size(), values.size()}, Grid::Worst::largest);
  for (std::size_t i = 0; i < values.size(); ++i) grid.add(0, i, values[i]);
  const Json json = grid.json();
  for (std::size_t i = 0; i < values.size(); ++i)
    RC_ASSERT(std::abs(*cell_of(json, i) / values[i] - 1) < 0.01);
}

TEST(Distribution, HasExactTailsAndCountsEverySample) {
  std::vector<double> samples(101);
  std::ranges::generate(samples, [ns = 0]() mutable { return ns += 1000; });  // 1 to 101 us
  samples.back() = 5e6;
  const Json json = distribution(samples);
  const auto tail = json["tail"].get<std::map<double, double>>();
  EXPECT_EQ(tail.at(1), 1);
  EXPECT_EQ(tail.at(0.5), 51);
  EXPECT_EQ(tail.at(0.01), 100);
  EXPECT_EQ(tail.at(0), 5000);
  EXPECT_FALSE(tail.contains(0.005));
  const auto counts = json["counts"].get<std::vector<int>>();
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 100);
  EXPECT_EQ(json["beyond"], 1);
}

TEST(Selection, TakesFailedPointsAndSpreadsTheRestOverScenarios) {
  std::vector<trace::Point> points(9, {.scenario = "long", .status = "ok"});
  points.push_back({.scenario = "short", .status = "ok"});
  points[3].status = "failed";
  const auto cost = [](std::uint32_t) { return 10; };
  EXPECT_THAT(select_points(points, cost, 59), ElementsAre(0, 3, 4, 8, 9));
  EXPECT_EQ(select_points(points, cost, 100).size(), 10);
  EXPECT_THAT(select_points(points, [](std::uint32_t row) { return row == 5; }, 100), ElementsAre(5));
}

class Written : public testing::Test {
 protected:
  std::span<const analysis::Run> write(const support::RunBuilder& builder,
                                       const std::function<void(trace::Header&, trace::Rows&)>& edit = {}) {
    builder.write(folder_.path(), edit);
    runs_.emplace_back(folder_.path());
    return runs_;
  }

 private:
  support::TempFolder folder_;
  std::vector<analysis::Run> runs_;
};

/// 100 us of compute, then 20 us of all-reduce; in iteration 7 rank 9 computes for 400 us.
support::PointSpec step_with_hiccup() {
  auto work = support::compute(
      "work", [](At at) { return at.traced && at.rank == 9 && at.iteration == 7 ? 400'000 : 100'000; });
  auto sum = support::collective("sum", 1'000'000, 20'000);
  sum.op.lane = work.op.lane;
  return {.ops = {work, sum}, .batches = 2};
}

TEST_F(Written, SlowestIterationShowsItsCulpritOnTheCommonClock) {
  const Json page = document(write(support::RunBuilder(11).add(step_with_hiccup())));
  const Json& detail = page["runs"][0]["scenarios"][0]["points"][0]["detail"];
  EXPECT_EQ(detail["typical"]["length"], 120);
  const Json& slowest = detail["slowest"];
  EXPECT_EQ(slowest["iteration"], 7);
  EXPECT_EQ(slowest["length"], 420);
  std::map<int, double> sum_start;
  for (const Json& bar : slowest["bars"]) {
    const int rank = slowest["tracks"][bar[0].get<int>()][0];
    if (slowest["ops"][bar[1].get<int>()] == "sum") sum_start[rank] = bar[2];
  }
  EXPECT_EQ(sum_start.size(), 8);
  EXPECT_EQ(sum_start[0], 100);
  EXPECT_EQ(sum_start[9], 400);

  const Json& heat = detail["ops"][0]["heat"];
  EXPECT_NEAR(*cell_of(heat, 9 * 20 + 7), 400, 1e-6);
  EXPECT_NEAR(*cell_of(heat, 9 * 20 + 8), 100, 1e-6);
}

TEST_F(Written, NamesNoLateRankWithinTheErrorOfTheClocks) {
  support::PointSpec point = step_with_hiccup();
  point.ops[1].delay = [](At at) { return at.rank == 0 ? 50'000 : 0; };
  point.ops.push_back(support::compute("update", [](At at) { return at.rank == 1 ? 10'000 : 1000; }));
  for (const auto& [error_ns, named] : {std::pair(100, 1), {1'000'000, 0}}) {
    const support::TempFolder folder;
    support::RunBuilder builder(2);
    builder.clock_error_ns = error_ns;
    builder.add(point).write(folder.path());
    const analysis::Run run(folder.path());
    EXPECT_EQ(document({&run, 1})["runs"][0]["scenarios"][0]["points"][0]["path"]["late"].size(), named);
  }
}

TEST_F(Written, OccupancyComesFromTheResidencyTable) {
  const auto hold = [](trace::Header&, trace::Rows& rows) {
    rows.residency = {{.op = 0, .sm = 3, .start_ns = 5'000, .duration_ns = 2'000},
                      {.op = 1, .sm = 4, .start_ns = 6'000, .duration_ns = 500}};
  };
  const Json page = document(write(support::RunBuilder(1).add(step_with_hiccup()), hold));
  const Json& occupancy = page["runs"][0]["scenarios"][0]["points"][0]["detail"]["occupancy"];
  EXPECT_EQ(occupancy["ops"], Json::parse(R"(["work", "sum"])"));
  EXPECT_EQ(occupancy["bars"], Json::parse("[[3, 0, 0, 2], [4, 1, 1, 0.5]]"));
}

TEST_F(Written, NamesTheRankWhoseSoftwareDiffers) {
  const auto versions = [](trace::Header& header, trace::Rows& rows) {
    rows.launches.back().info = Json{{"versions", {{"nccl", header.rank == 0 ? "2.27" : "2.28"}}}}.dump();
  };
  const Json page = document(write(support::RunBuilder(4).add(step_with_hiccup()), versions));
  EXPECT_EQ(page["runs"][0]["machine"]["versions"]["nccl"]["values"],
            Json::array({Json::array({"2.28", "1-3"}), Json::array({"2.27", "0"})}));
}

TEST_F(Written, StaysWithinItsBudgetAndCountsWhatItLeavesOut) {
  support::RunBuilder builder(2);
  for (int i = 0; i < 60; ++i) builder.add(step_with_hiccup());
  const Json page = document(write(builder), {.figures = 20'000, .details = 20'000});
  const Json& scenario = page["runs"][0]["scenarios"][0];
  EXPECT_LT(scenario["points"].dump().size(), 40'000);
  EXPECT_LT(scenario["points"].size(), 60);
  EXPECT_TRUE(scenario["points"].back().contains("detail"));
  EXPECT_EQ(scenario["statuses"]["ok"], 60);
}

TEST_F(Written, NamesCannotEndTheScriptOrBreakTheEncoding) {
  support::PointSpec point = step_with_hiccup();
  point.label = "x=</script><!--{style}\xff";
  const std::string page = render(write(support::RunBuilder(1).add(point)));
  EXPECT_TRUE(page.contains(R"(x=\u003c/script>\u003c!--{style})"
                            "\xef\xbf\xbd"));
  EXPECT_EQ(page.find("x=</script>"), std::string::npos);
}

}  // namespace
}  // namespace crosstalk::report
