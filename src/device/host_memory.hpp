#pragma once

#include <cstdint>
#include <filesystem>

#include "device/device.hpp"

namespace crosstalk::device {

/// Page-aligned and zeroed: private, or the shared contents of `file`.
Buffer map_host_memory(std::int64_t bytes, int file = -1);

/// What the machine has available, or what this process's control group leaves if that is less.
std::int64_t free_host_bytes(const std::filesystem::path& root = "/");

}  // namespace crosstalk::device
