#pragma once

// Which back end a job uses and which GPUs each rank gets, as pure functions of what the ranks see.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/inventory.hpp"

namespace crosstalk::cluster {

/// "cpu" or "cuda".
const char* name_of(device::Backend backend);

/// This rank's back end; no `wanted` is --backend auto. Throws InputError with the cause and the fix.
device::Backend choose_backend(std::optional<device::Backend> wanted, const device::Inventory& inventory);

struct VisibleGpus {
  int rank = 0;
  std::vector<std::string> uuids;  // never empty
};

struct GpuShare {
  std::vector<std::string> uuids;  // the bound GPU, then spare ones that no other rank gets
  int ranks = 1;                   // that are bound to the first
  bool guest = false;              // the first is another rank's, and this one had none left to take
};

/// A share for each rank of one node. Throws InputError, naming two ranks, if they would have to use one
/// GPU and `may_share` is false.
std::vector<GpuShare> assign_gpus(std::span<const VisibleGpus> node, const std::string& host, bool may_share);

/// Whether some rank of the node cannot see another's bound GPU, which breaks peer access.
bool gpus_isolated(std::span<const VisibleGpus> node, std::span<const GpuShare> shares);

}  // namespace crosstalk::cluster
