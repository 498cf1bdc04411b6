#pragma once

#include <cmath>
#include <vector>

#include "analysis/diagnose/survey.hpp"

namespace crosstalk::analysis {

constexpr std::size_t cycles_for_a_habit = 4;

/// The smallest excess, as a logarithm, that is a dip.
inline double least_dip(double tolerance) { return std::log1p(2 * tolerance); }

/// Consecutive cycles of a soak in which something was slower than it usually is itself.
struct Dip {
  Moment first;
  Moment last;
  Subject units;  // those that the dip is narrowed down to
  const Reading* worst = nullptr;
  double excess = 0;  // of the worst reading, as a logarithm
};

/// The result points into `survey`.
std::vector<Dip> find_dips(const Survey& survey, double tolerance);

}  // namespace crosstalk::analysis
