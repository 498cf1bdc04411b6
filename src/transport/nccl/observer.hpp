#pragma once

#include "transport/transfer.hpp"

namespace crosstalk::transport {

// The program is its own NCCL profiler plugin (NCCL 2.27 and later), which is the one way to learn what NCCL
// chose. It subscribes to nothing outside these two calls, so timed iterations pay nothing for it.

void begin_observing_nccl();

/// The algorithm, protocol and channels of the last collective since; for sends and receives only the first.
/// Empty if NCCL ran no kernel, is older, or has the user's own profiler loaded.
Detail end_observing_nccl();

}  // namespace crosstalk::transport
