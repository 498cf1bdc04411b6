#pragma once

#include <memory>

#include "core/clock.hpp"
#include "device/device.hpp"

namespace crosstalk::device::cpu {

std::unique_ptr<Lane> start_lane(Duration jitter);
std::unique_ptr<Event> create_event();

}  // namespace crosstalk::device::cpu
