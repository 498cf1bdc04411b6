#pragma once

#include <optional>
#include <vector>

#include "analysis/compare/judge.hpp"
#include "analysis/summary/summary.hpp"

namespace crosstalk::compare {

/// The one time that stands for a point when runs are set side by side.
struct Headline {
  const trace::Point* point = nullptr;     // in the run
  std::vector<analysis::SummaryRow> rows;  // never empty
  bool single_op = false;
  int ranks = 0;  // that ran it: a run of imported logs can hold tests of different sizes
  /// In microseconds: the op's time in its slowest group, or with several ops the iteration's. None unless
  /// ok.
  std::optional<Timing> timing;
};

/// In the order of the points, without those that a verdict added to confirm a result.
std::vector<Headline> headlines(const analysis::Run& run);

}  // namespace crosstalk::compare
