#pragma once

// Imported runs, in which a point's batch is only in the files of the ranks that took part, each of which has
// all of its figures. Private to analysis/summary.

#include <vector>

#include "analysis/summary/samples.hpp"

namespace crosstalk::analysis {

/// What one file says of `points`, which the run has. `ranks` is 0 where its rank took no part.
std::vector<PointSamples> read_means(const Run& run, trace::Reader& file, trace::Range points);
/// The same for the whole run.
std::vector<PointSamples> read_means(const Run& run, trace::Range points);

}  // namespace crosstalk::analysis
