#pragma once

#include <memory>

#include "device/device.hpp"

namespace crosstalk::device::cpu {

/// An asynchronous device made of host threads, with CUDA's rules for lanes and events.
/// With CROSSTALK_CPU_JITTER set to a duration, each piece of work is delayed at random by up to that long,
/// so that a missing dependency shows.
std::unique_ptr<Device> open();

}  // namespace crosstalk::device::cpu
