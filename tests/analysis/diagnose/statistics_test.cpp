#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "analysis/diagnose/host_list.hpp"
#include "core/text.hpp"
#include "tests/analysis/diagnose/simulation.hpp"

namespace crosstalk::analysis {
namespace {

TEST(Outliers, TheLimitIsStudentsQuantile) {
  // From tables: t(0.999; 15) = 3.733 and t(0.9999; 20) = 4.539; the normal 1 - 1e-6 quantile is 4.753.
  EXPECT_NEAR((Baseline{.spread = 1, .peers = 4}.limit(1e-3)), 3.733 * std::sqrt(1 + (1.0 / 4)), 0.03);
  EXPECT_NEAR((Baseline{.spread = 2, .peers = 9}.limit(1e-4)), 4.539 * 2 * std::sqrt(1 + (1.0 / 9)), 0.06);
  EXPECT_NEAR((Baseline{.spread = 3, .peers = 1'000'000}.limit(1e-6, 4)), 4.753 * 5, 0.01);
}

TEST(Outliers, OfTwoValuesTheLowerIsTheBaseline) {
  const Baseline baseline = fit_baseline(std::vector{0.3, 0.0}, 0.01);
  EXPECT_EQ(baseline.centre, 0);
  EXPECT_DOUBLE_EQ(baseline.spread, 0.01);
  EXPECT_EQ(baseline.peers, 1U);
}

TEST(Outliers, ManyPeersOverruleTheExpectedSpreadAndIgnoreBothTails) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> healthy(5, 0.04);
  std::vector<double> values(3000, 7.0);
  values.resize(3500, 4.0);
  while (values.size() < 8000) values.push_back(healthy(random));
  const Baseline baseline = fit_baseline(values, 0.01);
  EXPECT_NEAR(baseline.centre, 5, 0.003);
  EXPECT_NEAR(baseline.spread, 0.04, 0.002);
}

RC_GTEST_PROP(Outliers, TheBaselineIsFiniteAndAmongTheValues, (const std::vector<short>& numbers)) {
  RC_PRE(!numbers.empty());
  const std::vector<double> values(numbers.begin(), numbers.end());
  const Baseline baseline = fit_baseline(values, 0.5);
  RC_ASSERT(baseline.centre >= std::ranges::min(values) - 1e-6);
  RC_ASSERT(baseline.centre <= std::ranges::max(values) + 1e-6);
  RC_ASSERT(std::isfinite(baseline.limit(1e-6)));
}

TEST(Outliers, AFewStallsMoveNeitherEstimate) {
  std::vector<double> samples(100, 2.0);
  samples[10] = samples[11] = samples[70] = 500;
  EXPECT_EQ(typical_value(samples).value, 2);
  EXPECT_EQ(typical_value(samples).error, 0);
  std::fill_n(samples.begin(), 65, 9.0);
  EXPECT_EQ(uncontended_value(samples).value, 2);
}

TEST(Simulation, NamesAnEightPercentFaultAndRarelyAccusesTheHealthy) {
  const Simulated settings{.rounds = 6, .samples = 24, .correlation = 0.3};
  const NoisePool noise(settings, 4096);
  int ranks = 0;
  int links = 0;
  int false_alarms = 0;
  for (int seed = 0; seed < 60; ++seed) {
    const Outcome outcome = Simulation(settings, noise, seed).outcome(true);
    ranks += outcome.rank_named ? 1 : 0;
    links += outcome.link_named ? 1 : 0;
    false_alarms += outcome.false_alarm ? 1 : 0;
  }
  EXPECT_GE(ranks, 57);
  EXPECT_GE(links, 57);
  EXPECT_LE(false_alarms, 1);
}

TEST(HostList, IsWhatScontrolWouldPrint) {
  EXPECT_EQ(host_list({}), "");
  EXPECT_EQ(host_list({"gpu007", "gpu001", "gpu003", "gpu002", "gpu002", "login"}), "gpu[001-003,007],login");
  EXPECT_EQ(host_list({"n10", "n8", "n9", "n"}), "n,n[8-10]");
  EXPECT_EQ(host_list({"r1-n09", "r1-n10", "r2-n01", "a.x", "a.y"}), "a.x,a.y,r1-n[09-10],r2-n01");
  EXPECT_EQ(host_list({"n1", "n02"}), "n[1,02]");
  EXPECT_EQ(host_list({"h12345678901234567890", "h12345678901234567891"}),
            "h12345678901234567890,h12345678901234567891");
}

RC_GTEST_PROP(HostList, ExpandsToTheSameHosts, ()) {
  std::set<std::string> hosts{"n0", "n1"};
  for (const int code : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 360))) {
    hosts.insert(fmt::format("n{:0{}}", code / 3, 1 + (code % 3)));
  }
  const std::string list = host_list({hosts.begin(), hosts.end()});
  std::set<std::string> expanded;
  for (const std::string_view range : split(std::string_view(list).substr(2, list.size() - 3), ',')) {
    const auto ends = split(range, '-');
    for (int n = std::stoi(std::string(ends.front())); n <= std::stoi(std::string(ends.back())); ++n) {
      expanded.insert(fmt::format("n{:0{}}", n, ends.front().size()));
    }
  }
  RC_ASSERT(expanded == hosts);
}

}  // namespace
}  // namespace crosstalk::analysis
