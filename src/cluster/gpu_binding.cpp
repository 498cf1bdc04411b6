#include "cluster/gpu_binding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"

namespace crosstalk::cluster {
namespace {

using GpuOwners = std::map<std::string, std::size_t>;  // UUID to index in the node

/// Gives the rank the first free GPU that it sees, or one whose owner can move to another.
bool claim_gpu(std::span<const VisibleGpus> node, std::size_t index, GpuOwners& owners,
               std::set<std::string>& tried) {
  for (const std::string& uuid : node[index].uuids) {
    if (owners.emplace(uuid, index).second) return true;
  }
  for (const std::string& uuid : node[index].uuids) {
    if (tried.insert(uuid).second && claim_gpu(node, owners.at(uuid), owners, tried)) {
      owners[uuid] = index;
      return true;
    }
  }
  return false;
}

[[noreturn]] void refuse_sharing(std::span<const VisibleGpus> node, const std::string& host, int owner,
                                 const VisibleGpus& loser) {
  std::set<std::string_view> visible;
  for (const VisibleGpus& rank : node) visible.insert(rank.uuids.begin(), rank.uuids.end());
  throw InputError(fmt::format(
      "ranks {0} and {1} would both use {2} on {3}, where the ranks need {4} GPUs and see {5}. Start one "
      "rank "
      "for each GPU ('srun --ntasks-per-node={5} --gpus-per-node={5} --gpu-bind=none' or 'mpirun --map-by "
      "ppr:{5}:node') and check CUDA_VISIBLE_DEVICES, or pass --share-gpu to try things out on shared GPUs.",
      std::min(owner, loser.rank), std::max(owner, loser.rank), loser.uuids.front(), host, node.size(),
      visible.size()));
}

/// Deals the GPUs that nobody is bound to, a round at a time.
void deal_spare_gpus(std::span<const VisibleGpus> node, GpuOwners& owners, std::vector<GpuShare>& shares) {
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (std::size_t i = 0; i < node.size(); ++i) {
      const auto spare =
          std::ranges::find_if(node[i].uuids, [&](auto& uuid) { return !owners.contains(uuid); });
      if (spare == node[i].uuids.end()) continue;
      owners[*spare] = i;
      shares[i].uuids.push_back(*spare);
      dealt = true;
    }
  }
}

}  // namespace

const char* name_of(device::Backend backend) { return backend == device::Backend::cuda ? "cuda" : "cpu"; }

device::Backend choose_backend(std::optional<device::Backend> wanted, const device::Inventory& inventory) {
  using device::Backend;
  if (wanted == Backend::cpu) return Backend::cpu;
  if (!inventory.gpus.empty()) return Backend::cuda;
  if (!wanted && !inventory.nvidia_present) return Backend::cpu;
  const char* need = wanted ? "--backend cuda was asked for" : "this machine has an NVIDIA GPU or driver";
  if (!inventory.built_with_cuda) {
    throw InputError(
        fmt::format("{}, but this Crosstalk was built without CUDA. Rebuild it with nvcc on the PATH, or "
                    "pass --backend cpu "
                    "to measure the CPU device.",
                    need));
  }
  throw InputError(
      fmt::format("{}, but no GPU can be used: {}. Check nvidia-smi, CUDA_VISIBLE_DEVICES and that the job "
                  "asked for GPUs, "
                  "or pass --backend cpu to measure the CPU device.",
                  need, inventory.problem));
}

std::vector<GpuShare> assign_gpus(std::span<const VisibleGpus> node, const std::string& host,
                                  bool may_share) {
  GpuOwners owners;
  for (std::size_t i = 0; i < node.size(); ++i) {
    std::set<std::string> tried;
    if (!claim_gpu(node, i, owners, tried) && !may_share) {
      refuse_sharing(node, host, node[owners.at(node[i].uuids.front())].rank, node[i]);
    }
  }
  std::vector<GpuShare> shares(node.size());
  std::map<std::string, int> load;
  for (const auto& [uuid, index] : owners) {
    shares[index].uuids = {uuid};
    load[uuid] = 1;
  }
  for (std::size_t i = 0; i < node.size(); ++i) {
    if (!shares[i].uuids.empty()) continue;
    shares[i].uuids = {
        std::ranges::min(node[i].uuids, {}, [&](const std::string& uuid) { return load[uuid]; })};
    shares[i].guest = true;
    ++load[shares[i].uuids.front()];
  }
  for (GpuShare& share : shares) share.ranks = load[share.uuids.front()];
  deal_spare_gpus(node, owners, shares);
  return shares;
}

bool gpus_isolated(std::span<const VisibleGpus> node, std::span<const GpuShare> shares) {
  return std::ranges::any_of(node, [&](const VisibleGpus& rank) {
    return std::ranges::any_of(shares, [&](const GpuShare& share) {
      return !std::ranges::contains(rank.uuids, share.uuids.front());
    });
  });
}

}  // namespace crosstalk::cluster
