#pragma once

// Which hosts, devices and links of a survey are slower or later than their peers. A pure function.

#include <optional>
#include <vector>

#include "analysis/diagnose/scores.hpp"

namespace crosstalk::analysis {

/// Over all aspects, a healthy run gives a straggler with at most this probability.
constexpr double false_alarm_chance = 0.007;

struct Straggler {
  enum class Level { host, unit, subject };
  Level level = Level::subject;  // `host` and `unit` stand for most of the subjects that they are part of
  std::size_t aspect = 0;
  Subject units;
  double excess = 0;  // in the unit of the readings
  double limit = 0;
  std::size_t parts = 1;               // subjects behind a host or unit
  Score example;                       // the most typical of them
  std::optional<double> excess_alone;  // if it was measured again
  bool crowded = false;                // it was fine alone
};

/// What was compared in one aspect.
struct Sensitivity {
  std::size_t aspect = 0;
  std::size_t subjects = 0;
  double limit = 0;
};

struct Judgement {
  std::vector<Straggler> stragglers;
  std::vector<Sensitivity> coverage;
  /// Devices and links to measure alone: the doubtful ones and healthy controls. Each is a reading to repeat.
  std::vector<const Reading*> to_retest;
};

/// `tolerance` is the smallest slowdown that matters. The result points into `survey`.
Judgement find_stragglers(const Survey& survey, double tolerance);

}  // namespace crosstalk::analysis
