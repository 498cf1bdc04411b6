// How often `compare` raises a false alarm, and how often it finds one point in 100 that is 10% slower.
// Usage: compare_rates [TRIALS]

#include <fmt/format.h>

#include <array>
#include <string>

#include "tests/analysis/compare/simulation.hpp"

int main(int argc, char** argv) {
  using crosstalk::compare::NoiseModel;
  const int trials = argc > 1 ? std::stoi(argv[1]) : 1000;
  const auto models = std::to_array<NoiseModel>({
      {.sample = 0.02, .correlation = 0.5},
      {.sample = 0.02, .correlation = 0.8},
      {.sample = 0.02, .correlation = 0.9},
      {.samples = 20, .sample = 0.02, .correlation = 0.5},
      {.launches = 3, .sample = 0.02, .correlation = 0.9},
      {.launches = 3, .samples = 20, .sample = 0.02, .correlation = 0.8},
      {.launches = 3, .sample = 0.02, .correlation = 0.8, .point = 0.01, .launch = 0.01},
      {.launches = 1, .samples = 1, .point = 0.02},
      {.launches = 2, .samples = 1, .point = 0.02},
      {.launches = 3, .samples = 1, .point = 0.02},
      {.launches = 4, .samples = 1, .point = 0.02},
      {.launches = 5, .samples = 1, .point = 0.02},
      {.launches = 1, .samples = 1, .point = 0.005, .launch = 0.02},
      {.launches = 3, .samples = 1, .point = 0.005, .launch = 0.02},
      {.launches = 5, .samples = 1, .point = 0.005, .launch = 0.02},
      {.launches = 1, .samples = 1, .point = 0.10},
      {.launches = 3, .samples = 1, .point = 0.10},
  });
  fmt::print("{} simulated pairs of runs of 100 points in each row. Noise is a standard deviation.\n\n",
             trials);
  fmt::print(
      "launches  samples  sample noise  correlation  point noise  launch noise  false alarms   found"
      "  said to find  that found\n");
  for (const NoiseModel& model : models) {
    const auto [false_alarms, found, detectable, found_as_said] = simulate(model, trials, 1);
    fmt::print(
        "{:8}  {:7}  {:11.1f}%  {:11.1f}  {:10.1f}%  {:11.1f}%  {:11.1f}%  {:5.1f}%  {:11.1f}%  {:9.1f}%\n",
        model.launches, model.samples, 100 * model.sample, model.correlation, 100 * model.point,
        100 * model.launch, 100 * false_alarms, 100 * found, 100 * detectable, 100 * found_as_said);
  }
}
