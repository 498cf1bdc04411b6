#include "analysis/verdict/links.hpp"

#include <fmt/ranges.h>

#include "tests/analysis/verdict/study.hpp"

namespace crosstalk::support {
namespace {

using testing::ElementsAre;

constexpr const char* across_pairs = R"("kind":"matrix","across":["from","to"])";

/// One megabyte from a rank to each of `targets`.
OpSpec send(int from, const std::vector<int>& targets, std::int64_t ns, std::string_view pattern = "pair") {
  const auto receives = [=](int rank) { return std::ranges::contains(targets, rank); };
  OpSpec op = collective("transfer", 1'000'000,
                         [=](At at) { return at.rank == from || receives(at.rank) ? ns : -1; });
  op.op.kind = "exchange";
  op.op.via = "p2p";
  op.op.args = fmt::format(R"({{"pattern":"{}","from":{},"to":0}})", pattern, from);
  op.on_rank = [=](int rank, trace::Op& row) {
    row.sends_to = rank == from ? fmt::format("{}", targets) : "[]";
    if (rank == from) row.alg_bytes *= static_cast<double>(targets.size());
    row.receives_from = receives(rank) ? fmt::format("[{}]", from) : "[]";
  };
  return op;
}

void rate_links(int rank, trace::Rows& rows) {
  rows.launches.front().info = fmt::format(
      R"({{"placement":{{"gpu_uuid":"g{}"}},"topology":{{"pcie_GBps":50,"nvlink_GBps":400,"nvlinks_active":8,)"
      R"("paths":{{"g0":"nvswitch","g1":"nvlink x4"}}}}}})",
      rank);
}

TEST(Links, RowsSendAndColumnsReceive) {
  Study study(3);
  for (int from = 0; from < 3; ++from) {
    for (int to = 0; to < 3; ++to) {
      if (from != to) {
        study.add(fmt::format("from={} to={}", from, to),
                  {send(from, {to}, from == 2 && to == 0 ? 40 * us : 10 * us)});
      }
    }
  }
  study.edit = rate_links;
  const auto verdict = study.verdict(across_pairs);
  ASSERT_EQ(verdict.tables.size(), 1);
  EXPECT_THAT(verdict.tables[0].title, testing::HasSubstr("from the row's device to the column's"));
  EXPECT_THAT(verdict.tables[0].rows[0], ElementsAre("0", "-", "100.0 (50%)", "100.0"));
  EXPECT_THAT(verdict.tables[0].rows[2], ElementsAre("2", "25.00 (6.3%)", "100.0 (50%)", "-"));
  EXPECT_THAT(verdict, says("The furthest off is 2 to 0"));
}

TEST(Links, OneToAllIsASum) {
  Study study(3);
  study.add("from=1 to=0", {send(1, {0, 2}, 10 * us, "fan-out")});
  const auto cells = analysis::link_matrices(study.run(across_pairs), "test").at(0).cells;
  ASSERT_EQ(cells.size(), 1);
  EXPECT_THAT(cells[0], testing::FieldsAre(1, analysis::LinkMatrix::all, 200, std::nullopt));
}

TEST(Links, EachGroupHasItsOwnHub) {
  OpSpec op = send(0, {}, 0, "fan-out");
  op.duration = [](At at) { return at.rank < 2 ? 10 * us : 100 * us; };
  op.on_rank = [](int rank, trace::Op& row) {
    row.sends_to = row.receives_from = "[]";
    (rank % 2 == 0 ? row.sends_to : row.receives_from) = fmt::format("[{}]", rank ^ 1);
  };
  Study study(4);
  study.add("from=0 to=0", {in_pairs(op), compute("beside", us)});
  EXPECT_THAT(analysis::link_matrices(study.run(across_pairs), "test").at(0).cells,
              ElementsAre(testing::FieldsAre(0, analysis::LinkMatrix::all, 100, std::nullopt),
                          testing::FieldsAre(2, analysis::LinkMatrix::all, 10, std::nullopt)));
}

TEST(Links, ALatePeerIsNotASlowLink) {
  for (const int late : {0, 1}) {
    OpSpec op = send(0, {1}, 1000 * us);
    op.delay = [=](At at) { return at.rank == late ? 9000 * us : 0; };
    Study study(2);
    study.add("from=0 to=1", {op, compute("beside", us)});
    EXPECT_NEAR(analysis::link_matrices(study.run(across_pairs), "test").at(0).cells.at(0).value, 1, 0.01);
  }
}

/// Rank 2 starts `late`, and a kernel runs beside the ring.
std::vector<OpSpec> ring_of(int ranks, std::int64_t late) {
  OpSpec op = send(0, {1}, 1000 * us, "ring");
  op.duration = constant(1000 * us);
  op.on_rank = [=](int rank, trace::Op& row) {
    row.sends_to = fmt::format("[{}]", (rank + 1) % ranks);
    row.receives_from = fmt::format("[{}]", (rank + ranks - 1) % ranks);
  };
  op.delay = [=](At at) { return at.rank == 2 ? late : 0; };
  return {op, compute("beside", us)};
}

TEST(Links, ARingWithALateDeviceIsMarkedAndNotJudged) {
  const auto ring = [](int ranks, std::int64_t late) {
    return Study(ranks).add("from=0 to=1", ring_of(ranks, late)).verdict(across_pairs);
  };
  EXPECT_THAT(ring(4, 50 * us).answers, ElementsAre("even"));
  EXPECT_THAT(ring(4, 9000 * us).answers, ElementsAre("with waiting"));
  EXPECT_THAT(ring(4, 9000 * us).tables.at(0).title, testing::HasSubstr("(with waiting)"));
  EXPECT_THAT(ring(17, 50 * us).tables.at(0).rows.at(0).back(), testing::HasSubstr(" to "));
  EXPECT_EQ(ring(17, 9000 * us).tables.at(0).rows.at(0).back(), "");
}

TEST(Links, ACaseWithWaitingIsNotCountedAmongTheEvenOnes) {
  Study study(4);
  study.add("late=yes from=0 to=1", ring_of(4, 9000 * us)).add("late=no from=0 to=1", ring_of(4, 0));
  EXPECT_THAT(study.verdict(across_pairs), says("In every other case, no link"));
}

TEST(Links, AGridHasNoFigureForOneLink) {
  Study study(3);
  study.add("from=1 to=0", {send(1, {0, 2}, 10 * us, "grid2d")});
  EXPECT_THAT(analysis::link_matrices(study.run(across_pairs), "test"), testing::IsEmpty());
}

TEST(Links, HostLinksAndLatenciesHaveAColumnForEachDevice) {
  Study study(2);
  study.add(
      {.label = "link=in",
       .ops = {host_copy("copy", "pinned", false, 1'000'000, [](At at) { return 25 * us * (at.rank + 1); })},
       .iterations = 1});
  OpSpec chase = compute("chase", 2400 * us);
  chase.op.kind = "chase";
  chase.op.count = 2000;
  chase.op.args = R"({"memory":"pinned"})";
  study.add("link=latency", {chase});
  const OpSpec load = on_lane(host_copy("load.0", "pinned", false, 1'000'000, constant(99 * us)), "other");
  study.add("link=opposed", {host_copy("copy", "pinned", true, 1'000'000, constant(40 * us)), load});
  study.edit = rate_links;
  EXPECT_THAT(
      study.verdict(R"("kind":"matrix")").tables.at(0).rows,
      ElementsAre(ElementsAre("link=in", "host to device", "GB/s", "40.00 (80%)", "20.00 (40%)"),
                  ElementsAre("link=latency", "device reads host", "ns", "1200", "1200"),
                  ElementsAre("link=opposed", "device to host", "GB/s", "25.00 (50%)", "25.00 (50%)")));
}

TEST(Links, ALargeJobGivesItsSpreadAndItsWorstLink) {
  Study study(17);
  study.add({.ops = {host_copy("copy", "pinned", true, 1'000'000,
                               [](At at) { return at.rank == 11 ? 100 * us : 20 * us; })},
             .iterations = 1});
  const auto verdict = study.verdict(R"("kind":"matrix")");
  EXPECT_EQ(cell(verdict, 0, 0, "median"), "50.00");
  EXPECT_EQ(cell(verdict, 0, 0, "which"), "11 to host");
}

}  // namespace
}  // namespace crosstalk::support
