#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "device/cuda/api.hpp"
#include "device/cuda/cuda_device.hpp"

namespace crosstalk::device::cuda {
namespace {

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

Gpu describe_gpu(int ordinal, int count) {
  cudaDeviceProp properties{};
  CROSSTALK_CUDA_CALL(cudaGetDeviceProperties, &properties, ordinal);
  const std::span id(reinterpret_cast<const unsigned char*>(&properties.uuid), sizeof properties.uuid);
  const auto hex = [&](std::size_t first, std::size_t length) {
    return fmt::join(id.subspan(first, length), "");
  };
  Gpu gpu{.ordinal = ordinal,
          .uuid = fmt::format("GPU-{:02x}-{:02x}-{:02x}-{:02x}-{:02x}", hex(0, 4), hex(4, 2), hex(6, 2),
                              hex(8, 2), hex(10, 6)),
          .name = static_cast<const char*>(properties.name),
          .pci = fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                             properties.pciDeviceID),
          .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem),
          .sms = properties.multiProcessorCount};
  for (int other = 0; other < count; ++other) {
    int reachable = 0;
    if (other != ordinal) CROSSTALK_CUDA_CALL(cudaDeviceCanAccessPeer, &reachable, ordinal, other);
    if (reachable != 0) gpu.peers.push_back(other);
  }
  return gpu;
}

}  // namespace

Inventory list_gpus() {
  Inventory inventory{.built_with_cuda = true};
  inventory.versions["cuda runtime"] = version_text(CUDART_VERSION);
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (driver_version == 0) {
    inventory.problem = "no NVIDIA driver is installed";
    return inventory;
  }
  inventory.nvidia_present = true;
  inventory.versions["cuda driver"] = version_text(driver_version);
  int count = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&count); result != cudaSuccess) {
    inventory.problem = fmt::format("cudaGetDeviceCount failed: {}", cudaGetErrorString(result));
    return inventory;
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) inventory.gpus.push_back(describe_gpu(ordinal, count));
  return inventory;
}

}  // namespace crosstalk::device::cuda
