#include "core/order_stats.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace crosstalk {
namespace {

/// The share of simulated series whose interval holds the true median. Noise is log-normal about 1, and each
/// sample keeps `memory` of the one before.
double coverage(std::size_t samples, double memory) {
  constexpr int trials = 600;
  std::mt19937_64 random(samples);
  std::normal_distribution<double> normal;
  int held = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<double> series(samples);
    double state = normal(random);
    for (double& sample : series) {
      state = (memory * state) + (std::sqrt(1 - (memory * memory)) * normal(random));
      sample = std::exp(0.1 * state);
    }
    const Interval interval = median_interval(series).value_or(Interval{});
    held += interval.low <= 1 && 1 <= interval.high ? 1 : 0;
  }
  return static_cast<double>(held) / trials;
}

TEST(Quantile, InterpolatesAsNumpyDoes) {
  std::vector<double> values{40, 10, 30, 20};
  EXPECT_EQ(quantile(values, 0), 10);
  EXPECT_EQ(quantile(values, 0.5), 25);
  EXPECT_DOUBLE_EQ(quantile(values, 0.99), 39.7);
  EXPECT_EQ(quantile(values, 1), 40);
  EXPECT_EQ(median({7}), 7);
}

TEST(Quantile, AgreesWithSorting) {
  EXPECT_TRUE(rc::check([] {
    const auto whole = *rc::gen::nonEmpty<std::vector<std::int16_t>>();
    const std::size_t percent = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, 101));
    std::vector<double> values(whole.begin(), whole.end());
    const double found = quantile(values, static_cast<double>(percent) / 100);
    std::ranges::sort(values);
    const std::size_t position = percent * (values.size() - 1);
    const double below = values[position / 100];
    const double above = values[(position + 99) / 100];
    RC_ASSERT(std::abs(found - (below + ((above - below) * static_cast<double>(position % 100) / 100))) <
              1e-6);
  }));
}

TEST(MedianInterval, SixSamplesAreTheFewestAndGiveTheirRange) {
  EXPECT_FALSE(median_interval(std::vector<double>{1, 2, 3, 4, 5}));
  const Interval interval = median_interval(std::vector<double>{3, 1, 6, 2, 5, 4}).value_or(Interval{});
  EXPECT_EQ(std::pair(interval.low, interval.high), std::pair(1.0, 6.0));
}

TEST(MedianInterval, HoldsTheSampleMedianAndStaysWithinTheSamples) {
  EXPECT_TRUE(rc::check([] {
    const auto count = *rc::gen::inRange<std::size_t>(samples_for_interval, 300);
    const auto whole =
        *rc::gen::container<std::vector<std::int16_t>>(count, rc::gen::arbitrary<std::int16_t>());
    const std::vector<double> values(whole.begin(), whole.end());
    const Interval interval = median_interval(values).value_or(Interval{1, 0});
    RC_ASSERT(std::ranges::is_sorted(std::vector{std::ranges::min(values), interval.low, median(values),
                                                 interval.high, std::ranges::max(values)}));
  }));
}

// With 600 trials, a true 95% falls under 92.5% about once in 300.
TEST(MedianInterval, CoversTheMedianOfIndependentNoise) {
  for (const std::size_t samples : {6, 10, 30, 100}) EXPECT_GE(coverage(samples, 0), 0.925) << samples;
}

TEST(MedianInterval, CoversTheMedianOfCorrelatedNoise) {
  EXPECT_GE(coverage(100, 0.5), 0.925);
  EXPECT_GE(coverage(500, 0.8), 0.925);
}

}  // namespace
}  // namespace crosstalk
