#include "analysis/compare/judge.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "tests/analysis/compare/simulation.hpp"

namespace crosstalk::compare {
namespace {

Timing within(double time, double share) { return {time, Interval{time * (1 - share), time * (1 + share)}}; }
Judgement judge_one(const Pair& pair) { return judge({&pair, 1}, 0.05).at(0); }

TEST(Judge, TQuantilesMatchTheTables) {
  EXPECT_NEAR(t_quantile(0.025, 1e6), 1.960, 0.001);
  EXPECT_NEAR(t_quantile(0.025, 10), 2.228, 0.01);
  EXPECT_NEAR(t_quantile(0.0005, 30), 3.646, 0.01);
  EXPECT_NEAR(t_quantile(0.005, 4), 4.604, 0.1);
}

TEST(Judge, GivesAllFourVerdicts) {
  EXPECT_EQ(judge_one({{within(100, 0.01)}, {within(102, 0.01)}}).verdict, Verdict::same);
  EXPECT_EQ(judge_one({{within(100, 0.01)}, {within(108, 0.01)}}).verdict, Verdict::slower);
  EXPECT_EQ(judge_one({{within(100, 0.01)}, {within(90, 0.01)}}).verdict, Verdict::faster);
  EXPECT_EQ(judge_one({{within(100, 0.2)}, {within(108, 0.2)}}).verdict, Verdict::noisy);
  EXPECT_EQ(judge_one({{within(100, 0.2)}, {within(100, 0.2)}}).verdict, Verdict::noisy);
  EXPECT_NEAR(judge_one({{{100}, {400}}, {{300}}}).change, 0.5, 1e-12);
}

TEST(Judge, GivesTheNoiseInTheDirectionOfTheChange) {
  // Lone means are taken to have 2% noise, so the limit is a factor of exp(2.576 * 0.02 * sqrt(2)) = 1.0756.
  EXPECT_NEAR(judge_one({{{100}}, {{120}}}).margin, 0.0756, 2e-4);
  EXPECT_NEAR(judge_one({{{120}}, {{100}}}).margin, 1 - (1 / 1.0756), 2e-4);
  const Judgement tenfold = judge_one({{within(1000, 0.5)}, {within(100, 0.5)}});
  EXPECT_EQ(tenfold.verdict, Verdict::faster);
  EXPECT_GT(-tenfold.change, tenfold.margin);
}

TEST(Judge, LaunchesThatDisagreeOutweighTightIntervals) {
  const Judgement judgement = judge_one({{within(80, 0.001), within(100, 0.001), within(120, 0.001)},
                                         {within(90, 0.001), within(110, 0.001), within(135, 0.001)}});
  EXPECT_EQ(judgement.verdict, Verdict::noisy);
  EXPECT_EQ(judgement.evidence, Evidence::launches);
}

TEST(Judge, LoneMeansAreNotTakenAsExact) {
  const Judgement judgement = judge_one({{{100}}, {{106}}});
  EXPECT_EQ(judgement.verdict, Verdict::noisy);
  EXPECT_EQ(judgement.evidence, Evidence::assumed);
  EXPECT_EQ(judge_one({{{100}}, {{110}}}).verdict, Verdict::slower);
}

TEST(Judge, ARegressionThatVariesFromPointToPointIsNotTakenForNoise) {
  std::vector<Pair> pairs;
  pairs.reserve(30);
  for (int i = 0; i < 30; ++i) pairs.push_back({{{100}}, {{130.0 + (i * 37 % 100)}}});
  EXPECT_THAT(judge(pairs, 0.05), testing::Each(testing::Field(&Judgement::verdict, Verdict::slower)));
}

TEST(Judge, SwappingTheSidesMirrorsEveryVerdict) {
  EXPECT_TRUE(rc::check([] {
    const auto side = [count = *rc::gen::inRange<std::size_t>(1, 4)] {
      std::vector<Timing> launches(count);
      const int level = *rc::gen::element(1000, 1000, 1000, 2000);
      for (Timing& launch : launches) launch.time = level + *rc::gen::inRange(0, 30);
      return launches;
    };
    std::vector<Pair> pairs(*rc::gen::inRange<std::size_t>(1, 20));
    for (Pair& pair : pairs) pair = {side(), side()};
    const auto forward = judge(pairs, 0.05);
    for (Pair& pair : pairs) std::swap(pair.base, pair.next);
    const auto backward = judge(pairs, 0.05);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      RC_ASSERT((forward[i].verdict == Verdict::slower) == (backward[i].verdict == Verdict::faster));
      RC_ASSERT((forward[i].verdict == Verdict::same) == (backward[i].verdict == Verdict::same));
    }
  }));
}

// bench/compare_rates gives the rates from 1,000 trials. These few show a rule that is far off.
TEST(Judge, RarelyCriesWolfAndFindsTenPercent) {
  for (const NoiseModel& model : {NoiseModel{.samples = 20, .sample = 0.02, .correlation = 0.5},
                                  NoiseModel{.launches = 5, .samples = 1, .point = 0.02}}) {
    const Rates rates = simulate(model, 100, 7);
    EXPECT_LE(rates.false_alarms, 0.02);
    EXPECT_GE(rates.found, 0.98);
  }
  EXPECT_LE(simulate({.samples = 1, .point = 0.05}, 100, 7).false_alarms, 0.03);
}

TEST(Judge, SaysHowLargeARegressionItWouldFind) {
  // Lone means are taken to have 2% noise: exp((2.576 + 2.326) * 0.02 * sqrt(2)) - 1, from the normal table.
  EXPECT_NEAR(judge_one({{{100}}, {{100}}}).detectable, 0.1487, 1e-3);
  const Rates rates = simulate({.launches = 2, .samples = 1, .point = 0.02}, 100, 7);
  EXPECT_LT(rates.found, 0.9);
  EXPECT_GE(rates.found_as_said, 0.97);
}

}  // namespace
}  // namespace crosstalk::compare
