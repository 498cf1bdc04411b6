#pragma once

#include <memory>

#include "device/device.hpp"
#include "device/inventory.hpp"

namespace crosstalk::device::cuda {

Inventory list_gpus();
std::unique_ptr<Device> open(int ordinal);

}  // namespace crosstalk::device::cuda
