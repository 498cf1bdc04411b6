#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/judge.hpp"
#include "analysis/summary/summary.hpp"

namespace crosstalk::compare {

constexpr std::string_view match_advice =
    "`match` sizes a load anew in each launch, so only the matched op's lane alone, with `isolate = true`, "
    "is "
    "fixed work. To judge the whole iteration, set `passes` in place of `match`.";

/// The one time that stands for a point when runs are set side by side.
struct Headline {
  const trace::Point* point = nullptr;     // in the run
  std::vector<analysis::SummaryRow> rows;  // never empty
  bool single_op = false;
  int ranks = 0;  // that ran it: a run of imported logs can hold tests of different sizes
  /// In microseconds: one call of the op in its slowest group, as in nccl-tests, or with several ops the
  /// iteration. None unless ok.
  std::optional<Timing> timing;
  /// `match` sizes a load anew in each launch, so a point that has one is not fixed work. If the lane of the
  /// matched op also ran alone, that stands for the point, and is named here.
  std::string lane_alone;
  /// Otherwise, the passes that such loads got. Only times with equal ones can be set side by side.
  std::string passes;
  /// The bytes, elements and flops of its ops. It tells whether points with other parameters did the same.
  std::string work;

  /// The point's label, with `lane_alone`.
  [[nodiscard]] std::string name() const;
};

/// In the order of the points, without those that a verdict added to confirm a result.
std::vector<Headline> headlines(const analysis::Run& run);

}  // namespace crosstalk::compare
