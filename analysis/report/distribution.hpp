#pragma once

#include <vector>

#include "analysis/report/json.hpp"

namespace crosstalk::report {

/// `tail`: [share of samples above, time] at quantiles that crowd towards the maximum, which is last.
/// `counts`: a histogram from `from` to `to`, without the `beyond` samples that lie far above the rest.
/// Null without samples.
Json distribution(std::vector<double> samples_ns);

}  // namespace crosstalk::report
