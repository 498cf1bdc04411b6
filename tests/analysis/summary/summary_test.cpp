#include "analysis/summary/summary.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/summary/live.hpp"
#include "analysis/summary/render.hpp"
#include "tests/support/run_builder.hpp"

namespace crosstalk::analysis {
namespace {

using support::At;
using support::collective;
using support::compute;
using support::OpSpec;
using support::RunBuilder;
using Edit = std::function<void(trace::Header&, trace::Rows&)>;

std::vector<SummaryRow> rows_of(const RunBuilder& builder, const Edit& edit = {}, bool per_rank = false) {
  const support::TempFolder folder;
  builder.write(folder.path(), edit);
  const Run run(folder.path());
  return per_rank ? summarise_ranks(run) : summarise(run);
}

OpSpec late(OpSpec op, std::vector<std::int64_t> delays_ns) {
  op.delay = [delays = std::move(delays_ns)](At at) { return delays.at(static_cast<std::size_t>(at.rank)); };
  return op;
}

TEST(Summary, TakesTheSlowestRankBeforePercentiles) {
  // Each rank is slow in a quarter of the iterations: its own median is 1 us, but every iteration waits.
  const auto duration = [](At at) { return at.iteration % 4 == at.rank ? 1000 * (at.iteration + 1) : 1000; };
  const SummaryRow row = rows_of(RunBuilder(4).add({.ops = {compute("a", duration)}})).at(0);
  EXPECT_EQ(row.samples, 100);
  EXPECT_EQ(row.p50_us, 50.5);
  EXPECT_NEAR(row.p99_us.value_or(0), 99.01, 1e-9);
  EXPECT_EQ(row.max_us, 100);
  EXPECT_FALSE(row.algbw_gbps || row.busbw_gbps || row.tflops || row.wait_us || row.alone_us || row.group);
}

TEST(Summary, AnOnlyOpIsTimedByQuietBatches) {
  OpSpec op = collective("sum", 1'000'000, [](At at) { return at.traced ? 53'000 : 50'000; });
  op.op.bus_factor = 1.5;
  const SummaryRow row = rows_of(RunBuilder(2).add({.ops = {op}})).at(0);
  EXPECT_EQ(row.time_from, "batches");
  EXPECT_EQ(row.time_us, 50);
  EXPECT_EQ(row.p50_us, 53);
  EXPECT_EQ(row.observer_us, 3);
  EXPECT_EQ(row.algbw_gbps, 20);
  EXPECT_EQ(row.busbw_gbps, 30);
  EXPECT_EQ(row.batches, 10);
  EXPECT_EQ(row.pacing, "joined");
}

TEST(Summary, OpsBesideEachOtherAreTimedByTheirEvents) {
  OpSpec gemm = compute("gemm", [](At at) { return at.alone ? 400'000 : 500'000; });
  gemm.op.flops = 2e11;
  const auto rows =
      rows_of(RunBuilder(2).add({.ops = {gemm, collective("sum", 8, 80'000)}, .isolate = true}));
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].time_from, "traced");
  EXPECT_EQ(rows[0].samples, 100);
  EXPECT_EQ(rows[0].tflops, 400);
  EXPECT_EQ(rows[0].alone_us, 400);
  EXPECT_EQ(rows[0].slowdown, 1.25);
  EXPECT_EQ(rows[1].time_us, 80);
  EXPECT_EQ(rows[1].iteration_us, 500);
  EXPECT_EQ(rows[1].slowdown, 1);
}

TEST(Summary, FewSamplesGiveNoTailAndNoInterval) {
  const auto rows = rows_of(RunBuilder(1)
                                .add({.ops = {compute("a", 5)}, .batches = 5, .iterations = 19})
                                .add({.ops = {compute("a", 5)}, .batches = 6, .iterations = 17}));
  EXPECT_FALSE(rows[0].p99_us || rows[0].time_interval_us || rows[0].iteration_interval_us);
  EXPECT_TRUE(rows[1].p99_us && rows[1].time_interval_us && rows[1].iteration_interval_us);
}

TEST(Summary, SplitsACollectiveIntoWaitingAndTransferOnTheCommonClock) {
  const RunBuilder builder =
      RunBuilder(3).add({.ops = {late(collective("sum", 8, 30'000), {1000, 0, 200'000})}});
  const SummaryRow row = rows_of(builder).at(0);
  EXPECT_EQ(row.wait_us, 200);
  EXPECT_EQ(row.transfer_us, 30);
  EXPECT_EQ(row.p50_us, 230);
  EXPECT_EQ(row.clock_error_us, 0.1);

  const auto lose_clock = [](trace::Header& header, trace::Rows& rows) {
    if (header.rank == 1) rows.clock.clear();
  };
  const SummaryRow unsynchronised = rows_of(builder, lose_clock).at(0);
  EXPECT_FALSE(unsynchronised.wait_us || unsynchronised.transfer_us);
  EXPECT_EQ(unsynchronised.p50_us, 230);
}

TEST(Summary, UnrelatedPairsDoNotWaitForEachOther) {
  OpSpec op = late(collective("swap", 8, 10'000), {0, 3000, 900'000, 902'000});
  op.op.kind = "exchange";
  op.on_rank = [](int rank, trace::Op& row) {
    row.sends_to = row.receives_from = fmt::format("[{}]", rank ^ 1);
  };
  op.meeting = [](int rank) { return rank / 2; };
  const auto rows = rows_of(RunBuilder(4).add({.ops = {op}}));
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].wait_us, 3);
  EXPECT_EQ(rows[0].transfer_us, 10);
  EXPECT_FALSE(rows[0].group);
}

TEST(Summary, AnOpThatLeavesRankZeroOutHasTheOthersWork) {
  OpSpec op = collective("send", 0, [](At at) { return at.rank == 0 ? -1 : 10'000; });
  op.on_rank = [](int rank, trace::Op& row) {
    row.sends_to = rank == 1 ? "[2]" : "[]";
    row.receives_from = rank == 2 ? "[1]" : "[]";
    if (rank == 0) return;
    row.bytes = 50'000;
    row.alg_bytes = 50'000;
    row.detail = R"({"path":"nvlink","device":"partition"})";
  };
  const RunBuilder builder = RunBuilder(3).add({.ops = {op}});
  const SummaryRow row = rows_of(builder).at(0);
  EXPECT_EQ(std::tie(row.bytes, row.algbw_gbps, row.wait_us), std::tuple(50'000, 5.0, 0.0));
  EXPECT_EQ(row.detail, "device=partition path=nvlink");
  EXPECT_TRUE(row.partition);
  EXPECT_FALSE(rows_of(builder, {}, true).at(0).time_us);
}

TEST(Summary, EachGroupHasItsOwnRow) {
  OpSpec op =
      late(collective("sum", 8, [](At at) { return at.rank % 2 == 0 ? 10'000 : 70'000; }), {0, 0, 2000, 0});
  op.on_rank = [](int rank, trace::Op& row) {
    row.group = rank % 2;
    row.group_size = 2;
  };
  const auto rows = rows_of(RunBuilder(4).add({.ops = {op}, .iterations = 1}));
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(std::tie(rows[0].group, rows[0].time_us, rows[0].wait_us), std::tuple(0, 12.0, 2.0));
  EXPECT_EQ(std::tie(rows[1].group, rows[1].time_us, rows[1].wait_us), std::tuple(1, 70.0, 0.0));
  EXPECT_EQ(rows[0].iteration_us, 70);
}

TEST(Summary, TheDevicesOfARankMergeLikeRanks) {
  OpSpec first = collective("sum", 8, 10'000);
  first.op.group_size = 2;
  OpSpec second = late(first, {4000});
  second.op.device = 1;
  second.op.lane = "other";
  const auto rows = rows_of(RunBuilder(1).add({.ops = {first, second}}));
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(std::tie(rows[0].samples, rows[0].time_from, rows[0].wait_us), std::tuple(100, "batches", 4.0));
}

TEST(Summary, APointThatIsNotOkHasNoFigures) {
  const auto rows =
      rows_of(RunBuilder(2)
                  .add({.ops = {collective("a", 8, 10)}, .status = "failed", .reason = "wrong data"})
                  .add({.ops = {collective("a", 8, 10)}, .status = "unsupported", .reason = "no peer"})
                  .add({.status = "failed"}));
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0].reason, "wrong data");
  for (const SummaryRow& row : rows) {
    EXPECT_FALSE(row.time_us || row.p50_us || row.max_us || row.algbw_gbps || row.iteration_us ||
                 row.wait_us);
  }
}

TEST(Summary, AnImportedMeanStaysAMean) {
  RunBuilder builder(2);
  builder.backend = "imported";
  builder.add({.ops = {collective("sum", 4000, 2000)}, .batches = 1});
  const SummaryRow row = rows_of(builder, [](trace::Header&, trace::Rows& rows) {
                           rows.events.clear();
                           rows.batches.pop_back();
                         }).at(0);
  EXPECT_EQ(std::tie(row.time_us, row.time_from, row.samples, row.algbw_gbps),
            std::tuple(2.0, "mean", 0, 2.0));
  EXPECT_FALSE(row.p50_us || row.time_interval_us || row.observer_us);
}

TEST(Summary, AnyRankCanLabelAPoint) {
  OpSpec chase = compute("hop", 1'200'000);
  chase.op.kind = "chase";
  chase.op.count = 2000;
  const auto edit = [](trace::Header& header, trace::Rows& rows) {
    if (header.rank != 1) return;
    rows.launches[0].info = R"({"placement":{"shared_gpu":true}})";
    rows.telemetry = {{0, 0, "sm_mhz", 1980}, {0, 0, "throttle_power_ns", 0}, {1, 0, "throttle_power_ns", 5}};
  };
  const auto rows = rows_of(
      RunBuilder(2).add({.ops = {chase}}).add({.ops = {chase}, .settings = R"({"pacing":"isolated"})"}),
      edit);
  EXPECT_EQ(std::tie(rows[0].hop_ns, rows[0].throttled, rows[0].shared_gpu), std::tuple(600.0, false, true));
  EXPECT_EQ(std::tie(rows[1].pacing, rows[1].throttled), std::tuple("isolated", true));
}

TEST(Summary, ThePerRankViewKeepsRanksApart) {
  const auto duration = [](At at) { return 1000 * (at.rank + 1); };
  const auto rows =
      rows_of(RunBuilder(3).add({.ops = {compute("a", duration), compute("b", 7000)}}), {}, true);
  ASSERT_EQ(rows.size(), 6);
  EXPECT_EQ(std::tie(rows[1].op, rows[1].rank, rows[1].host, rows[1].time_us),
            std::tuple("a", 1, "node0", 2.0));
  EXPECT_EQ(std::tie(rows[3].op, rows[3].rank, rows[3].time_us), std::tuple("b", 0, 7.0));
}

TEST(LiveSummary, GivesTheFiguresOfTheFiles) {
  const auto noisy = [](At at) { return static_cast<std::int64_t>(9000 + (5000 * support::noise(at))); };
  OpSpec some = compute("some", [&](At at) { return at.rank == 0 ? -1 : noisy(at); });
  some.on_rank = [](int rank, trace::Op& row) { row.flops = 1e6 * rank; };
  for (const auto& ops : {std::vector{some, collective("sum", 4096, noisy)}, std::vector{some}}) {
    const RunBuilder builder = RunBuilder(3).add({.ops = ops, .isolate = true});
    PointArrays reduced = point_arrays(builder.rows(0), 0);
    for (int rank = 1; rank < 3; ++rank) {
      const PointArrays own = point_arrays(builder.rows(rank), 0);
      ASSERT_EQ(own.largest.size(), reduced.largest.size());
      std::ranges::transform(own.largest, reduced.largest, reduced.largest.begin(), std::ranges::max);
      std::ranges::transform(own.batch_ns, reduced.batch_ns, reduced.batch_ns.begin(), std::ranges::max);
    }
    std::vector<SummaryRow> wanted = rows_of(builder);
    for (SummaryRow& row : wanted) row.wait_us = row.transfer_us = row.clock_error_us = std::nullopt;
    EXPECT_EQ(summary_csv(summarise(builder.header(0), builder.rows(0), 0, reduced)), summary_csv(wanted));
    EXPECT_EQ(batch_time_us(builder.rows(0), reduced.batch_ns), wanted[0].iteration_us);
  }
}

}  // namespace
}  // namespace crosstalk::analysis
