#pragma once

#include <optional>

#include "core/order_stats.hpp"

namespace crosstalk::analysis {

/// A measured value and, given enough samples, its 95% interval.
struct Figure {
  double value = 0;
  std::optional<Interval> interval;
};

}  // namespace crosstalk::analysis
