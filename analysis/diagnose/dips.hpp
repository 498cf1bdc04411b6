#pragma once

#include <vector>

#include "analysis/diagnose/survey.hpp"

namespace crosstalk::analysis {

/// Consecutive cycles of a soak in which something was slower than it usually is itself.
struct Dip {
  Moment first;
  Moment last;
  Subject units;  // those that the dip is narrowed down to
  const Reading* worst = nullptr;
  double excess = 0;  // of the worst reading, as a logarithm
};

/// A dip is at least twice `tolerance`. The result points into `survey`.
std::vector<Dip> find_dips(const Survey& survey, double tolerance);

}  // namespace crosstalk::analysis
