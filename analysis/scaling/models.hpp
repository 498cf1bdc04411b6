#pragma once

// The two models of a scaling study. Both are fitted to relative errors, since times span decades.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace crosstalk::scaling {

/// A time at a message size in bytes, or at a number of ranks. Both are above 0.
struct Observation {
  std::int64_t at = 0;
  double time_us = 0;
};

/// A size is off the model when its residual is beyond this.
constexpr double break_residual = 0.10;
constexpr std::size_t sizes_for_fit = 4;
constexpr std::size_t counts_for_forecast = 3;

/// time = latency + bytes / bandwidth.
struct Fit {
  struct Size {
    std::int64_t bytes = 0;
    double time_us = 0;
    double model_us = 0;
    double residual = 0;  // 0.1 if the measured time is 10% above the model's
  };
  /// Neighbouring sizes that are off the model on the same side.
  struct Break {
    std::int64_t first_bytes = 0;
    std::int64_t last_bytes = 0;
    double worst_residual = 0;
  };

  std::optional<double> latency_us;      // none if even the smallest size is too large to show it
  std::optional<double> bandwidth_gbps;  // none if even the largest size is too small to show it
  std::vector<Size> sizes;               // ascending
  std::vector<Break> breaks;
};

/// Least absolute error, so that a few sizes that break do not bend the line for the others.
/// `sweep` is ascending. None under `sizes_for_fit`.
std::optional<Fit> fit_latency_bandwidth(std::span<const Observation> sweep);

/// Strong: the ranks share a fixed amount of work. Weak: each rank has a fixed amount.
enum class Mode { strong, weak };

struct Forecast {
  std::string model;  // in microseconds: "120 + 4000/n + 3.1 log2(n)"
  std::vector<Observation> predicted;
  /// The same procedure without the largest measured count predicts that one 10% too long if this is 0.1.
  double holdout_error = 0;
};

/// Times at the rank counts `targets`. `measured` is ascending. None under `counts_for_forecast`.
std::optional<Forecast> forecast(std::span<const Observation> measured, Mode mode,
                                 std::span<const int> targets);

}  // namespace crosstalk::scaling
