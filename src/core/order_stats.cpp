#include "core/order_stats.hpp"

#include <algorithm>
#include <cmath>

namespace crosstalk {
namespace {

constexpr std::size_t most_blocks = 20;

/// How many of `n` sorted values can be dropped from each end, leaving at most 2.5% in each binomial tail.
std::size_t droppable(std::size_t n) {
  double term = std::ldexp(1.0, -static_cast<int>(n));
  double tail = term;
  for (std::size_t k = 0;; ++k) {
    term *= static_cast<double>(n - k) / static_cast<double>(k + 1);
    tail += term;
    if (tail > 0.025) return k;
  }
}

}  // namespace

double quantile(std::span<double> values, double q) {
  const double position = q * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::nth_element(values.begin(), below, values.end());
  const double fraction = position - std::floor(position);
  return fraction == 0 ? *below : std::lerp(*below, *std::min_element(below + 1, values.end()), fraction);
}

double median(std::vector<double> values) { return quantile(values, 0.5); }

std::optional<Interval> median_interval(std::span<const double> samples) {
  const std::size_t n = samples.size();
  if (n < samples_for_interval) return std::nullopt;
  // Blocks grow in both number and length with the sample, until there are enough of them.
  const std::size_t blocks = std::min({n, most_blocks, static_cast<std::size_t>(3 * std::sqrt(n))});
  std::vector<double> medians;
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t first = block * n / blocks;
    const auto part = samples.subspan(first, ((block + 1) * n / blocks) - first);
    medians.push_back(median({part.begin(), part.end()}));
  }
  std::ranges::sort(medians);
  const std::size_t dropped = droppable(blocks);
  const double centre = median({samples.begin(), samples.end()});
  return Interval{std::min(medians[dropped], centre), std::max(medians[blocks - 1 - dropped], centre)};
}

}  // namespace crosstalk
