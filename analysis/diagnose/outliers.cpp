#include "analysis/diagnose/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "core/order_stats.hpp"

namespace crosstalk::analysis {
namespace {

constexpr double weight_of_expectation = 12;  // degrees of freedom
constexpr double clip_at = 3.5;               // standard deviations
constexpr double sigma_per_median_deviation = 1.4826;

/// The value that a standard normal variable exceeds with probability `chance`.
double normal_limit(double chance) {
  double low = 0;
  double high = 10;
  while (high - low > 1e-4) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::numbers::sqrt2) / 2 > chance ? low : high) = middle;
  }
  return high;
}

/// The same for Student's t. This closed form is within 1% from 12 degrees of freedom, far into the tail.
double student_limit(double chance, double freedom) {
  const double z = normal_limit(chance);
  return std::sqrt(freedom * std::expm1(z * z * (freedom - 1.5) / ((freedom - 1) * (freedom - 1))));
}

}  // namespace

double trimmed_mean(std::vector<double> values) {
  // Of three or four values, drop the extremes too: one of them may be wild.
  const auto cut = std::max<std::ptrdiff_t>(std::ssize(values) / 5, values.size() > 2 ? 1 : 0);
  const auto first = values.begin() + cut;
  const auto last = values.end() - cut;
  std::nth_element(values.begin(), first, values.end());
  std::nth_element(first, last, values.end());
  return std::accumulate(first, last, 0.0) / static_cast<double>(last - first);
}

double lower_median(std::vector<double> values) {
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

Typical typical_value(std::span<const double> samples) {
  const std::size_t blocks = std::min(samples.size(), samples_for_interval);
  Typical typical{.value = trimmed_mean({samples.begin(), samples.end()})};
  if (blocks < 2) return typical;
  double squares = 0;
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t first = block * samples.size() / blocks;
    const auto part = samples.subspan(first, ((block + 1) * samples.size() / blocks) - first);
    squares += std::pow(lower_median({part.begin(), part.end()}) - typical.value, 2);
  }
  typical.error = std::sqrt(squares / static_cast<double>(blocks * (blocks - 1)));
  return typical;
}

Typical uncontended_value(std::span<const double> samples) {
  std::vector<double> values(samples.begin(), samples.end());
  const double quartile = quantile(values, 0.25);
  // In a normal distribution these two quantiles are one standard deviation apart.
  return {.value = quartile, .error = quartile - quantile(values, 0.047)};
}

double Baseline::limit(double chance, double extra_error) const {
  const auto count = static_cast<double>(peers);
  const double variance = (spread * spread * (1 + (1 / count))) + (extra_error * extra_error);
  return student_limit(chance, weight_of_expectation + count - 1) * std::sqrt(variance);
}

Baseline fit_baseline(std::span<const double> values, double expected_spread) {
  // Start from the faster half alone, which faults cannot reach.
  Baseline baseline{.centre = lower_median({values.begin(), values.end()})};
  std::vector<double> below;
  for (const double value : values) {
    if (value <= baseline.centre) below.push_back(baseline.centre - value);
  }
  baseline.spread = std::max(expected_spread, sigma_per_median_deviation * lower_median(below));

  for (int pass = 0; pass < 8; ++pass) {
    double sum = 0;
    double squares = 0;
    std::size_t peers = 0;
    for (const double value : values) {
      const double deviation = value - baseline.centre;
      if (std::abs(deviation) > clip_at * baseline.spread) continue;
      sum += deviation;
      squares += deviation * deviation;
      ++peers;
    }
    const auto count = static_cast<double>(peers);
    baseline.centre += sum / count;
    baseline.spread = std::sqrt(
        ((weight_of_expectation * expected_spread * expected_spread) + squares - (sum * sum / count)) /
        (weight_of_expectation + count - 1));
    if (std::exchange(baseline.peers, peers) == peers) break;
  }
  return baseline;
}

}  // namespace crosstalk::analysis
