#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/cpu_binding.hpp"
#include "cluster/world.hpp"
#include "device/inventory.hpp"

namespace crosstalk::cluster {

struct PlacementOptions {
  std::optional<device::Backend> backend;  // none is --backend auto
  bool share_gpu = false;
  bool keep_binding = false;
};

/// Where this rank runs.
struct Placement {
  device::Backend backend = device::Backend::cpu;
  device::Inventory inventory;    // empty with --backend cpu
  std::vector<device::Gpu> gpus;  // the bound one, then spare ones that are this rank's alone
  int ranks_per_device = 1;       // on the CPU back end, the ranks of the node
  bool shared_gpu = false;        // some ranks of the job share a GPU
  bool guest = false;             // true for all but one of the ranks on a GPU
  bool isolated_gpus = false;     // some rank of the job cannot see the GPUs of its node's other ranks
  bool mps = false;               // an MPS control daemon is there for this rank
  std::string gpu_facts = "{}";   // JSON: gpu_topology() of the bound GPU
  CpuBinding cpu;
  std::vector<std::string> warnings;  // what would spoil a measurement, with the fix; the same on all ranks
};

/// Collective. Checks the launch, chooses the back end, binds GPU, CPUs and memory, and sets NCCL up if
/// ranks share a GPU. Throws JobError.
Placement place(const World& world, const PlacementOptions& options);

}  // namespace crosstalk::cluster
