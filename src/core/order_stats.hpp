#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace crosstalk {

constexpr std::size_t samples_for_interval = 6;
constexpr std::size_t samples_for_p99 = 100;

/// The exact quantile `q` in [0, 1], interpolated between neighbours as numpy and pandas do by default.
/// Reorders `values`, which must not be empty.
double quantile(std::span<double> values, double q);
double median(std::vector<double> values);

struct Interval {
  double low = 0;
  double high = 0;
};

/// A distribution-free interval that holds the median with at least 95% confidence. `samples` are in
/// time order and may be correlated, so it is built from the medians of consecutive blocks.
/// There is none under `samples_for_interval`.
std::optional<Interval> median_interval(std::span<const double> samples);

}  // namespace crosstalk
