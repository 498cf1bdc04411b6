#pragma once

#include <memory>

#include "device/device.hpp"

namespace crosstalk::device::cuda {

/// Attaches CUPTI until the profiler is destroyed. Throws Unsupported if it is missing or another tool holds
/// it.
std::unique_ptr<Profiler> attach_cupti();

}  // namespace crosstalk::device::cuda
