#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace crosstalk::device {

enum class Backend { cpu, cuda };

struct Gpu {
  int ordinal = 0;   // in this process
  std::string uuid;  // "GPU-...", as NVML prints it
  std::string name;
  std::string pci;  // "0000:3b:00.0"
  std::int64_t memory_bytes = 0;
  int sms = 0;
  std::vector<int> peers;  // ordinals whose memory it can reach
};

/// What this process can see. Taking it creates no context.
struct Inventory {
  bool built_with_cuda = false;
  bool nvidia_present = false;  // the machine has an NVIDIA GPU or driver, usable or not
  std::string problem;          // why `gpus` is empty
  std::vector<Gpu> gpus;
  std::map<std::string, std::string> versions;  // "cuda runtime", "cuda driver"
};

/// Whether an MPS daemon would take this process as a client.
bool mps_is_listening();

/// Sets the environment that CUDA reads once. Call it before any thread or MPI starts.
void prepare_environment();
Inventory take_inventory();

}  // namespace crosstalk::device
