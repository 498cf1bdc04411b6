#include "analysis/verdict/overlap.hpp"

#include "tests/analysis/verdict/study.hpp"

namespace crosstalk::support {
namespace {

Timing alone_or_together(std::int64_t alone, std::int64_t together) {
  return [=](At at) { return at.alone ? alone : together; };
}

analysis::Overlap overlap_of(Study& study, std::vector<OpSpec> ops) {
  study.add({.ops = std::move(ops), .isolate = true});
  return analysis::overlaps(study.run(), std::array{0U}).front().value_or(analysis::Overlap{});
}

double value_of(const std::optional<analysis::Figure>& figure) {
  return figure.value_or(analysis::Figure{-99}).value;
}

TEST(Overlap, AFullTimelineCanSaveAQuarter) {
  Study study(2);
  const auto overlap = overlap_of(study, {compute("gemm", alone_or_together(100 * us, 130 * us)),
                                          collective("sum", 1024, alone_or_together(40 * us, 60 * us))});
  EXPECT_DOUBLE_EQ(value_of(overlap.coincident), 1);
  EXPECT_DOUBLE_EQ(overlap.saved.value, 0.25);
  EXPECT_DOUBLE_EQ(overlap.exposed_ns.value, 30 * us);
  EXPECT_NEAR(value_of(overlap.compute_slowdown), 0.3, 1e-12);
  EXPECT_NEAR(value_of(overlap.communication_slowdown), 0.5, 1e-12);
  const auto verdict = study.verdict(R"("kind":"overlap")");
  EXPECT_THAT(verdict, says("25% saved, and communication adds 30 us"));
  EXPECT_THAT(verdict, says("the timeline shows 100% overlap, but side by side compute takes 1.30x"));
}

TEST(Overlap, ASplitOpSlowsAsItsSlowestGroup) {
  Study study(4);
  const auto first_group_waits = [](At at) { return at.rank < 2 && !at.alone ? 120 * us : 40 * us; };
  const auto overlap =
      overlap_of(study, {compute("gemm", 100 * us), in_pairs(collective("sum", 8, first_group_waits))});
  EXPECT_NEAR(value_of(overlap.communication_slowdown), 2, 1e-12);
}

TEST(Overlap, ATransferInAComputeLaneIsNotOfTheCommunicationSide) {
  Study study;
  const auto overlap =
      overlap_of(study, {compute("gemm", 100 * us), on_lane(collective("own", 8, 300 * us), "compute"),
                         collective("sum", 8, 40 * us)});
  EXPECT_DOUBLE_EQ(value_of(overlap.coincident), 1);
}

TEST(Overlap, TwoIndependentWaitsSaveEverything) {
  Study study;
  const auto overlap = overlap_of(study, {compute("a", 500 * us), on_lane(compute("b", 300 * us), "other")});
  EXPECT_DOUBLE_EQ(overlap.saved.value, 1);
  EXPECT_DOUBLE_EQ(overlap.exposed_ns.value, 0);
  EXPECT_DOUBLE_EQ(value_of(overlap.coincident), 1);
}

TEST(Overlap, OneWaitAfterTheOtherSavesNothing) {
  Study study;
  OpSpec second = on_lane(compute("b", 300 * us), "other");
  second.delay = alone_or_together(0, 500 * us);
  const auto overlap = overlap_of(study, {compute("a", 500 * us), second});
  EXPECT_DOUBLE_EQ(overlap.saved.value, 0);
  EXPECT_DOUBLE_EQ(overlap.exposed_ns.value, 300 * us);
  EXPECT_DOUBLE_EQ(value_of(overlap.coincident), 0);
  EXPECT_THAT(study.verdict(R"("kind":"overlap")"), says("mostly take turns"));
}

TEST(Overlap, ShortComputeInsideLongCommunicationIsNotTakingTurns) {
  Study study;
  study.add({.ops = {compute("gemm", 50 * us), collective("sum", 8, alone_or_together(900 * us, 940 * us))},
             .isolate = true});
  EXPECT_THAT(study.verdict(R"("kind":"overlap")"), says("the timeline shows 5.3% overlap"));
}

TEST(Overlap, ThreeLanesCanSaveAllButTheLongest) {
  Study study;
  const auto overlap = overlap_of(
      study, {collective("sum", 8, 40 * us), compute("gemm", alone_or_together(100 * us, 115 * us)),
              on_lane(collective("halo", 8, 20 * us), "peer")});
  EXPECT_DOUBLE_EQ(overlap.saved.value, 0.75);
  EXPECT_DOUBLE_EQ(overlap.compute_ns.value, 100 * us);
  EXPECT_DOUBLE_EQ(overlap.communication_ns.value, 40 * us);
}

TEST(Overlap, IntervalsHoldTheTruthUnderNoise) {
  Study study;
  const Timing together = noisy(130 * us, 0.1, 1);
  const Timing alone = noisy(100 * us, 0.1, 2);
  const auto overlap =
      overlap_of(study, {compute("gemm", [&](At at) { return at.alone ? alone(at) : together(at); }),
                         collective("sum", 8, noisy(40 * us, 0.1, 3))});
  const Interval saved = overlap.saved.interval.value_or(Interval{});
  EXPECT_LT(saved.low, 0.25);
  EXPECT_GT(saved.high, 0.25);
  EXPECT_LT(saved.high - saved.low, 0.4);
}

TEST(Overlap, NeedsTheLanesAlone) {
  Study study;
  study.add("", {compute("gemm", 100 * us), collective("sum", 8, 40 * us)});
  EXPECT_FALSE(analysis::overlaps(study.run(), std::array{0U}).front());
  EXPECT_THAT(study.verdict(R"("kind":"overlap")"), says("isolate = true"));
}

}  // namespace
}  // namespace crosstalk::support
