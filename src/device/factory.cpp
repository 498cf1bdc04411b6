// The only file that knows whether the program was built with CUDA.

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/error.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/device.hpp"
#include "device/inventory.hpp"

#ifdef CROSSTALK_CUDA
#include <nvtx3/nvToolsExt.h>

#include "device/cuda/cuda_device.hpp"
#endif

namespace crosstalk::device {
namespace {

constexpr const char* no_cuda =
    "this program was built without CUDA; install the toolkit and NCCL, and build again";

bool nvidia_gpu_or_driver_present() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::exists("/proc/driver/nvidia", ignored) || fs::exists("/dev/nvidiactl", ignored)) return true;
  for (const auto& entry : fs::directory_iterator("/sys/bus/pci/devices", ignored)) {
    std::string vendor;
    std::string kind;
    std::ifstream(entry.path() / "vendor") >> vendor;
    std::ifstream(entry.path() / "class") >> kind;
    if (vendor == "0x10de" && kind.starts_with("0x03")) return true;
  }
  return false;
}

}  // namespace

bool mps_is_listening() {
  const char* folder = std::getenv("CUDA_MPS_PIPE_DIRECTORY");
  std::error_code ignored;
  return std::filesystem::exists(
      std::filesystem::path(folder != nullptr ? folder : "/tmp/nvidia-mps") / "control", ignored);
}

void prepare_environment() {
  // Streams that share a hardware queue wait for each other, which would pass for a lack of overlap.
  // Under MPS, all clients of a GPU draw on about a hundred queues, and one that finds too few cannot start.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", mps_is_listening() ? "8" : "32", 0);
}

Inventory take_inventory() {
#ifdef CROSSTALK_CUDA
  Inventory inventory = cuda::list_gpus();
#else
  Inventory inventory{.problem = no_cuda};
#endif
  inventory.nvidia_present = inventory.nvidia_present || nvidia_gpu_or_driver_present();
  return inventory;
}

std::unique_ptr<Device> open_device(Backend backend, [[maybe_unused]] int ordinal) {
  if (backend == Backend::cpu) return cpu::open();
#ifdef CROSSTALK_CUDA
  return cuda::open(ordinal);
#else
  throw RunError(no_cuda);
#endif
}

#ifdef CROSSTALK_CUDA
Annotation::Annotation(const std::string& name) { nvtxRangePushA(name.c_str()); }
Annotation::~Annotation() { nvtxRangePop(); }
#else
Annotation::Annotation(const std::string& /*name*/) {}
Annotation::~Annotation() = default;
#endif

}  // namespace crosstalk::device
