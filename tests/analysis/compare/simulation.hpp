#pragma once

// Simulated comparisons, for the tests and for the benchmark of false alarms and power.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "analysis/compare/judge.hpp"

namespace crosstalk::compare {

/// Standard deviations are relative.
struct NoiseModel {
  int launches = 1;  // a side
  int points = 100;
  int samples = 100;       // of a point in a launch; 1 is an imported mean
  double sample = 0;       // of one sample
  double correlation = 0;  // between consecutive samples
  double point = 0;        // of a point's level in one launch
  double launch = 0;       // of the level of a whole launch
};

struct Rates {
  double false_alarms = 0;   // share of equal pairs of runs with any slower point
  double found = 0;          // share of single points, 10% slower, that are called slower
  double detectable = 0;     // the mean of the slowdown that a comparison says it would find
  double found_as_said = 0;  // share of single points, that much slower, that are called slower
};

inline void add_launch(const NoiseModel& model, std::mt19937_64& random, std::vector<Timing> Pair::* side,
                       std::vector<Pair>& pairs) {
  std::normal_distribution<double> normal;
  const double launch_level = model.launch * normal(random);
  const double renewal = std::sqrt(1 - (model.correlation * model.correlation));
  std::vector<double> samples(static_cast<std::size_t>(model.samples));
  for (Pair& pair : pairs) {
    const double level = launch_level + (model.point * normal(random));
    double state = normal(random);
    for (double& sample : samples) {
      sample = std::exp(level + (model.sample * state));
      state = (model.correlation * state) + (renewal * normal(random));
    }
    (pair.*side).push_back({median(samples), median_interval(samples)});
  }
}

/// Judges each simulated pair of runs as it is, and again with one point 10% slower, at a tolerance of 5%.
inline Rates simulate(const NoiseModel& model, int trials, std::uint64_t seed) {
  constexpr double tolerance = 0.05;
  std::mt19937_64 random(seed);
  Rates rates;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<Pair> pairs(static_cast<std::size_t>(model.points));
    for (int launch = 0; launch < model.launches; ++launch) {
      add_launch(model, random, &Pair::base, pairs);
      add_launch(model, random, &Pair::next, pairs);
    }
    const std::vector<Judgement> unchanged = judge(pairs, tolerance);
    if (std::ranges::contains(unchanged, Verdict::slower, &Judgement::verdict)) ++rates.false_alarms;

    const std::size_t victim = random() % pairs.size();
    const auto finds = [&](double slowdown) {
      std::vector<Pair> changed = pairs;
      for (auto& [time, interval] : changed[victim].next) {
        time *= slowdown;
        if (interval) interval = {interval->low * slowdown, interval->high * slowdown};
      }
      return judge(changed, tolerance)[victim].verdict == Verdict::slower;
    };
    if (finds(1.10)) ++rates.found;
    if (finds(1 + unchanged[victim].detectable)) ++rates.found_as_said;
    rates.detectable += unchanged[victim].detectable;
  }
  return {rates.false_alarms / trials, rates.found / trials, rates.detectable / trials,
          rates.found_as_said / trials};
}

}  // namespace crosstalk::compare
