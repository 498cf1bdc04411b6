#pragma once

// The statistics of diagnosis: a typical value from samples, and how far above its peers one may lie.

#include <cstddef>
#include <span>
#include <vector>

namespace crosstalk::analysis {

struct Typical {
  double value = 0;
  double error = 0;  // standard
};

/// The mean without the lowest and highest fifth. `values` is not empty.
double trimmed_mean(std::vector<double> values);
/// The median, but of two middle values the lower: of two peers, the faster is the healthy one.
double lower_median(std::vector<double> values);

/// Of samples in time order, which may be correlated. There is at least one.
Typical typical_value(std::span<const double> samples);
/// The same where others compete for the hardware. They only ever add time, so this is the lower quartile,
/// and they do not average out, so the error is the samples' own spread around it.
Typical uncontended_value(std::span<const double> samples);

/// The healthy majority of a set of values.
struct Baseline {
  double centre = 0;
  double spread = 0;      // standard deviation
  std::size_t peers = 0;  // values that it rests on

  /// How far above the centre a healthy value lies with probability `chance`, if it has `extra_error`
  /// beyond that of its peers.
  [[nodiscard]] double limit(double chance, double extra_error = 0) const;
};

/// Up to half of `values` may be too high, and a minority too low. `expected_spread` counts as several more
/// peers, which makes two values comparable and is forgotten among hundreds.
Baseline fit_baseline(std::span<const double> values, double expected_spread);

}  // namespace crosstalk::analysis
