#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/order_stats.hpp"

namespace crosstalk::analysis {

/// A measured value and, given enough samples, its 95% interval.
struct Figure {
  double value = 0;
  std::optional<Interval> interval;
};

/// The median of samples in time order, which must not be empty.
Figure median_figure(const std::vector<double>& samples);

/// `formula` of the medians of series that were measured in turn. The interval is that of the formula applied
/// round by round, so drift that the series share does not widen it. No series may be empty.
Figure derived_figure(const std::vector<std::vector<double>>& series,
                      const std::function<double(std::span<const double>)>& formula);

/// `top` over `bottom`, measured separately: the interval spans the extremes of theirs.
Figure ratio_figure(const Figure& top, const Figure& bottom);

/// 1 - time / reference.
Figure gain_figure(const Figure& time, const Figure& reference);

}  // namespace crosstalk::analysis
