#pragma once

// Simulated runs of the `health` scenario, as surveys, for the tests and for bench/diagnosis_power.cpp.

#include <algorithm>
#include <cmath>
#include <random>

#include "analysis/diagnose/stragglers.hpp"

namespace crosstalk::analysis {

struct Simulated {
  int ranks = 64;  // eight a node
  int rounds = 32;
  int samples = 200;
  double noise = 0.02;
  double correlation = 0.8;  // of one iteration's noise with the next one's
  double spread = 0.01;      // among healthy devices, and among healthy links
  double fault = 0.08;
};

struct Outcome {
  bool false_alarm = false;  // in the healthy run
  bool rank_named = false;   // in the same run with one slow rank and one slow link
  bool link_named = false;
  bool other_named = false;  // beside those two
};

/// What measuring adds to the truth: diagnosis's own estimates from series of pure noise. Those estimates
/// shift with their samples, so readings can draw from one pool instead of making 200 samples each.
class NoisePool {
 public:
  NoisePool(const Simulated& settings, std::size_t size) {
    std::mt19937_64 random(size);
    std::normal_distribution<double> normal(0, settings.noise);
    const double fresh = std::sqrt(1 - (settings.correlation * settings.correlation));
    std::vector<double> samples(static_cast<std::size_t>(settings.samples));
    while (estimates_.size() < size) {
      double state = normal(random);
      for (double& sample : samples)
        sample = state = (settings.correlation * state) + (fresh * normal(random));
      estimates_.push_back(typical_value(samples));
    }
  }

  Typical measure(double truth, std::mt19937_64& random) const {
    const Typical& noise = estimates_[random() % estimates_.size()];
    return {truth + noise.value, noise.error};
  }

 private:
  std::vector<Typical> estimates_;
};

/// Two kinds of compute and two copies on each device, and links within and between nodes.
class Simulation {
 public:
  Simulation(const Simulated& settings, const NoisePool& noise, std::uint64_t seed)
      : settings_(settings), noise_(&noise), random_(seed) {
    const auto ranks = static_cast<std::size_t>(settings.ranks);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      survey_.units.push_back({.rank = static_cast<int>(rank), .host = std::to_string(rank / 8)});
      survey_.subjects.push_back({rank});
    }
    for (std::size_t aspect = 0; aspect < aspects; ++aspect) {
      const double expected = aspect == 2 || aspect == 3 ? 0.02 : 0.01;
      survey_.aspects.push_back(
          {.scope = aspect < device_aspects ? Aspect::Scope::device : Aspect::Scope::link,
           .spread = expected,
           .spread_alone = expected});
      survey_.panels.push_back({.aspect = aspect});
      survey_.panels.push_back({.aspect = aspect, .retest = true});
    }
    for (std::size_t aspect = 0; aspect < device_aspects; ++aspect) {
      survey_.moments.emplace_back();
      for (std::size_t rank = 0; rank < ranks; ++rank) add_healthy(rank, aspect);
    }
    const std::size_t rounds = std::min(static_cast<std::size_t>(settings.rounds), ranks - 1);
    for (std::size_t round = 0; round < rounds; ++round) add_round(round * (ranks - 1) / rounds);
  }

  /// Call it once. With `retest`, suspects are measured again as the scenario does.
  Outcome outcome(bool retest) {
    Outcome outcome{.false_alarm = !stragglers(retest).empty()};
    const auto ranks = static_cast<std::size_t>(settings_.ranks);
    const std::size_t first_link = ranks * device_aspects;
    const Subject rank = slow_down(random_() % ranks);
    const Subject link = slow_down(first_link + (random_() % (truth_.size() - first_link)));
    for (const Straggler& straggler : stragglers(retest)) {
      if (straggler.crowded) continue;
      (straggler.units == rank   ? outcome.rank_named
       : straggler.units == link ? outcome.link_named
                                 : outcome.other_named) = true;
    }
    return outcome;
  }

 private:
  static constexpr std::size_t device_aspects = 4;
  static constexpr std::size_t aspects = device_aspects + 2;

  /// One round of the circle method.
  void add_round(std::size_t round) {
    survey_.moments.emplace_back();
    const std::size_t last = survey_.units.size() - 1;
    for (std::size_t step = 0; step <= last / 2; ++step) {
      const std::size_t one = (round + step) % last;
      const std::size_t other = step == 0 ? last : (round + last - step) % last;
      survey_.subjects.push_back({std::min(one, other), std::max(one, other)});
      add_healthy(survey_.subjects.size() - 1, device_aspects + (one / 8 == other / 8 ? 0 : 1));
    }
  }

  void add_healthy(std::size_t subject, std::size_t aspect) {
    truth_.push_back(settings_.spread * normal_(random_));
    survey_.readings.push_back({subject, 2 * aspect, survey_.moments.size() - 1, measure(truth_.back())});
  }

  Typical measure(double truth) { return noise_->measure(truth, random_); }

  /// On top of its own place in the healthy spread.
  Subject slow_down(std::size_t reading) {
    truth_[reading] += std::log1p(settings_.fault);
    survey_.readings[reading].typical = measure(truth_[reading]);
    return survey_.subjects[survey_.readings[reading].subject];
  }

  std::vector<Straggler> stragglers(bool retest) {
    const Judgement first = find_stragglers(survey_, default_tolerance);
    if (!retest || first.to_retest.empty()) return first.stragglers;
    std::vector<Reading> again;
    for (const Reading* reading : first.to_retest) {
      survey_.moments.emplace_back();
      again.push_back({reading->subject, reading->panel + 1, survey_.moments.size() - 1,
                       measure(truth_[static_cast<std::size_t>(reading - survey_.readings.data())])});
    }
    survey_.readings.insert(survey_.readings.end(), again.begin(), again.end());
    std::vector<Straggler> found = find_stragglers(survey_, default_tolerance).stragglers;
    survey_.readings.resize(truth_.size());
    return found;
  }

  Simulated settings_;
  const NoisePool* noise_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  Survey survey_;
  std::vector<double> truth_;  // by reading
};

}  // namespace crosstalk::analysis
