#include "analysis/verdict/figure.hpp"

#include <algorithm>
#include <cmath>

namespace crosstalk::analysis {

Figure median_figure(const std::vector<double>& samples) {
  return {median(samples), median_interval(samples)};
}

Figure derived_figure(const std::vector<std::vector<double>>& series,
                      const std::function<double(std::span<const double>)>& formula) {
  std::vector<double> terms(series.size());
  std::ranges::transform(series, terms.begin(), [](const auto& samples) { return median(samples); });
  Figure figure{formula(terms)};

  std::size_t rounds = series.front().size();
  for (const auto& samples : series) rounds = std::min(rounds, samples.size());
  std::vector<double> results;
  for (std::size_t round = 0; round < rounds; ++round) {
    // A longer series covers the same stretch of time with more samples.
    std::ranges::transform(series, terms.begin(),
                           [&](const auto& samples) { return samples[round * samples.size() / rounds]; });
    if (const double result = formula(terms); std::isfinite(result)) results.push_back(result);
  }
  if (const auto interval = median_interval(results)) {
    figure.interval = {std::min(interval->low, figure.value), std::max(interval->high, figure.value)};
  }
  return figure;
}

Figure ratio_figure(const Figure& top, const Figure& bottom) {
  Figure ratio{top.value / bottom.value};
  if (top.interval && bottom.interval) {
    ratio.interval = {top.interval->low / bottom.interval->high, top.interval->high / bottom.interval->low};
  }
  return ratio;
}

Figure gain_figure(const Figure& time, const Figure& reference) {
  const Figure ratio = ratio_figure(time, reference);
  Figure gain{1 - ratio.value};
  if (ratio.interval) gain.interval = {1 - ratio.interval->high, 1 - ratio.interval->low};
  return gain;
}

}  // namespace crosstalk::analysis
