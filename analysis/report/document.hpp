#pragma once

#include <cstddef>
#include <span>

#include "analysis/report/json.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::report {

/// Bytes of the page for the points' figures, and for their details. The runs share them equally.
struct Budget {
  std::size_t figures = 2'000'000;
  std::size_t details = 3'000'000;
};

/// All that the page shows.
Json document(std::span<const analysis::Run> runs, Budget budget = {});

}  // namespace crosstalk::report
