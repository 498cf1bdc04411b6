#pragma once

// Imported logs of one test on different GPUs of the same hosts. They are either a sweep over those GPUs, in
// which one slow pair must stand out, or launches that a scheduler placed, whose spread is the noise.

#include "analysis/compare/side.hpp"

namespace crosstalk::compare {

/// Adds the GPUs to the keys of the subjects that are part of a sweep. Each subject must be of one set of
/// GPUs.
void mark_gpu_sweeps(Sides& sides);

}  // namespace crosstalk::compare
