#include "cluster/placement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "cluster/gpu_binding.hpp"
#include "cluster/nvml_topology.hpp"
#include "core/text.hpp"

namespace crosstalk::cluster {
namespace {

std::vector<VisibleGpus> visible_on_node(const World& world, const device::Inventory& inventory) {
  std::vector<std::string> own(inventory.gpus.size());
  std::ranges::transform(inventory.gpus, own.begin(), &device::Gpu::uuid);
  std::vector<VisibleGpus> node;
  for (const std::string& list : world.share_on_node(fmt::format("{}", fmt::join(own, " ")))) {
    const std::vector<std::string_view> uuids = split(list, ' ');
    node.push_back({world.node_ranks()[node.size()], {uuids.begin(), uuids.end()}});
  }
  return node;
}

/// Linux takes a pause between batches for a long round trip, and grows a socket's buffer to as much as 32
/// MiB. Whole batches then fit in it, and times depend on what ran before. A steady stream ends near the size
/// set here, which Linux doubles. Where it allows only less, that would slow NCCL down.
void fix_socket_buffers() {
  constexpr std::int64_t bytes = 1 << 20;
  std::int64_t allowed = 0;
  std::ifstream("/proc/sys/net/core/rmem_max") >> allowed;
  if (allowed >= bytes) setenv("NCCL_SOCKET_RCVBUF", std::to_string(bytes).c_str(), 0);
}

/// NCCL refuses two ranks on one GPU unless each claims a host of its own. They then talk through sockets.
void let_nccl_share(const World& world) {
  setenv("NCCL_HOSTID", fmt::format("{}-rank-{}", world.host(), world.rank()).c_str(), 1);
  if (world.nodes() > 1) return;
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  setenv("NCCL_IB_DISABLE", "1", 0);
  fix_socket_buffers();
}

void bind_gpus(const World& world, bool may_share, Placement& placement) {
  const std::vector<VisibleGpus> node = visible_on_node(world, placement.inventory);
  std::vector<GpuShare> shares;
  world.together([&] { shares = assign_gpus(node, world.host(), may_share); });
  const GpuShare& own = shares[world.local_rank()];
  for (const std::string& uuid : own.uuids) {
    placement.gpus.push_back(*std::ranges::find(placement.inventory.gpus, uuid, &device::Gpu::uuid));
  }
  placement.ranks_per_device = own.ranks;
  placement.guest = own.guest;
  placement.shared_gpu = world.any(own.ranks > 1);
  placement.isolated_gpus = world.any(gpus_isolated(node, shares));
  placement.mps = device::mps_is_listening();
  placement.gpu_facts = gpu_topology(Nvml(), own.uuids.front()).dump();
  if (placement.shared_gpu) let_nccl_share(world);
}

std::vector<std::string> find_warnings(const World& world, const Placement& placement) {
  std::vector<std::string> warnings;
  const auto warn_if = [&](bool condition, const std::string& text) {
    if (std::string first = world.first(condition ? text : ""); !first.empty()) warnings.push_back(first);
  };
  const CpuBinding& cpu = placement.cpu;
  const std::string who = fmt::format("rank {} on {}", world.rank(), world.host());
  warn_if(
      placement.isolated_gpus,
      "ranks cannot see the GPUs of their node's other ranks, so peer copies may fail and NCCL may lose "
      "NVLink. Use --gpus-per-node with --gpu-bind=none, or --gres-flags=allow-task-sharing, and do not set "
      "CUDA_VISIBLE_DEVICES for each rank.");
  warn_if(placement.ranks_per_device > 1 && placement.shared_gpu && !placement.mps,
          "ranks share a GPU without MPS, so they take turns and a collective takes milliseconds. Start "
          "'nvidia-cuda-mps-control -d' first.");
  warn_if(cpu.cpu_count == 1 && (cpu.hardware_threads > 1 || !placement.gpus.empty()),
          who +
              " is bound to one CPU, where its threads will delay each other. Use 'mpirun --bind-to none' or "
              "'srun --cpus-per-task=4'.");
  warn_if(!cpu.near_gpu,
          fmt::format("{} is bound to CPUs {}, but those next to its GPU are {}. Leave the binding "
                      "to Crosstalk: 'mpirun --bind-to none' or 'srun --cpu-bind=none'.",
                      who, cpu.cpus, cpu.gpu_cpus));
  return warnings;
}

}  // namespace

Placement place(const World& world, const PlacementOptions& options) {
  Placement placement;
  world.together([&] {
    if (options.backend != device::Backend::cpu) placement.inventory = device::take_inventory();
    placement.backend = choose_backend(options.backend, placement.inventory);
  });
  world.require_same("back ends", name_of(placement.backend),
                     "Run on nodes that all have a working GPU, or pass --backend cpu to all ranks.");
  if (placement.backend == device::Backend::cuda) {
    bind_gpus(world, options.share_gpu, placement);
  } else {
    placement.ranks_per_device = static_cast<int>(world.node_ranks().size());
  }
  placement.cpu =
      bind_cpus(world, placement.gpus.empty() ? "" : placement.gpus.front().pci, options.keep_binding);
  placement.warnings = find_warnings(world, placement);
  return placement;
}

}  // namespace crosstalk::cluster
