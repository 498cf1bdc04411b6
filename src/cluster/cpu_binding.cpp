#include "cluster/cpu_binding.hpp"

#include <fmt/format.h>
#include <hwloc.h>
#include <hwloc/linux.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/text.hpp"

namespace crosstalk::cluster {
namespace {

/// With fewer, the issuing thread, NCCL's proxy and a study's extra threads are better off sharing a larger
/// set.
constexpr std::size_t fewest_own_cpus = 4;

using Bitmap = Handle<hwloc_bitmap_t, hwloc_bitmap_free>;

std::string bitmap_text(hwloc_const_bitmap_t bitmap) {
  std::string text(hwloc_bitmap_list_snprintf(nullptr, 0, bitmap), '\0');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, bitmap);
  return text;
}

/// The process that started this rank: its nearest ancestor that is not a wrapper inside the rank.
pid_t launcher_process() {
  pid_t pid = getppid();
  while (pid > 1) {
    std::ifstream variables(fmt::format("/proc/{}/environ", pid));
    bool in_rank = false;
    for (std::string entry; std::getline(variables, entry, '\0');) {
      in_rank = in_rank || entry.starts_with("OMPI_COMM_WORLD_RANK=");
    }
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    std::string word;
    while (status >> word && word != "PPid:") {
    }
    if (pid_t parent = 0; in_rank && status >> parent) {
      pid = parent;
    } else {
      break;
    }
  }
  return pid;
}

/// The machine as far as the cgroup allows it.
class Machine {
 public:
  Machine() {
    const bool loaded = hwloc_topology_init(topology_.out()) == 0 && load();
    if (!loaded) throw RunError(fmt::format("hwloc_topology_load: {}", std::strerror(errno)));
  }

  [[nodiscard]] int count(hwloc_obj_type_t type) const {
    return hwloc_get_nbobjs_by_type(topology_.get(), type);
  }

  [[nodiscard]] Bitmap affinity(pid_t pid) const {
    Bitmap set(hwloc_bitmap_alloc());
    if (hwloc_linux_get_tid_cpubind(topology_.get(), pid, set.get()) != 0) {
      hwloc_bitmap_copy(set.get(), hwloc_topology_get_allowed_cpuset(topology_.get()));
    }
    return set;
  }

  [[nodiscard]] Cpus cpus_in(hwloc_const_bitmap_t set) const {
    Cpus cpus;
    for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_inside_cpuset_by_type(
                                         topology_.get(), set, HWLOC_OBJ_PU, cpu)) != nullptr;) {
      cpus.push_back(static_cast<int>(cpu->os_index));
    }
    return cpus;
  }

  /// Whether `set` is what mpirun gives by default. Anything else comes from a wrapper such as taskset.
  [[nodiscard]] bool has_default_shape(hwloc_const_bitmap_t set, const World& world) const {
    const auto is = [&](hwloc_obj_type_t type, int index) {
      const hwloc_obj* object = hwloc_get_obj_by_type(topology_.get(), type, index);
      return object != nullptr && hwloc_bitmap_isequal(object->cpuset, set) != 0;
    };
    if (world.size() <= 2) return is(HWLOC_OBJ_CORE, world.local_rank());
    for (const hwloc_obj_type_t type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE}) {
      for (int i = 0; i < count(type); ++i) {
        if (is(type, i)) return true;
      }
    }
    return false;
  }

  /// A refusal is no error: the binding in force is read back and recorded.
  void bind(const Cpus& cpus) const {
    const Bitmap set(hwloc_bitmap_alloc());
    for (const int cpu : cpus) hwloc_bitmap_set(set.get(), cpu);
    hwloc_set_cpubind(topology_.get(), set.get(), HWLOC_CPUBIND_PROCESS);  // MPI's threads too
  }

  /// Without HWLOC_MEMBIND_STRICT this is a preference. A policy that the user set with numactl stays.
  void prefer_memory_near(hwloc_const_bitmap_t set) const {
    const Bitmap nodes(hwloc_bitmap_alloc());
    hwloc_membind_policy_t policy{};
    const int flags = HWLOC_MEMBIND_THREAD;
    if (hwloc_get_membind(topology_.get(), nodes.get(), &policy, flags | HWLOC_MEMBIND_BYNODESET) == 0 &&
        policy == HWLOC_MEMBIND_FIRSTTOUCH) {
      hwloc_set_membind(topology_.get(), set, HWLOC_MEMBIND_BIND, flags);
    }
  }

  [[nodiscard]] CpuBinding describe(hwloc_const_bitmap_t set) const {
    const Bitmap nodes(hwloc_bitmap_alloc());
    hwloc_cpuset_to_nodeset(topology_.get(), set, nodes.get());
    hwloc_obj_t package = hwloc_get_obj_by_type(topology_.get(), HWLOC_OBJ_PACKAGE, 0);
    const char* model = package == nullptr ? nullptr : hwloc_obj_get_info_by_name(package, "CPUModel");
    return {.cpus = bitmap_text(set),
            .numa = bitmap_text(nodes.get()),
            .cpu_count = hwloc_bitmap_weight(set),
            .cpu_model = std::string(trim(model == nullptr ? "" : model)),
            .packages = count(HWLOC_OBJ_PACKAGE),
            .numa_nodes = count(HWLOC_OBJ_NUMANODE),
            .cores = count(HWLOC_OBJ_CORE),
            .hardware_threads = count(HWLOC_OBJ_PU)};
  }

 private:
  bool load() {
    // The x86 probe moves this thread to every CPU in turn, past whatever is running there.
    hwloc_topology_set_components(topology_.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_cache_types_filter(topology_.get(), HWLOC_TYPE_FILTER_KEEP_NONE);
    return hwloc_topology_load(topology_.get()) == 0;
  }

  Handle<hwloc_topology_t, hwloc_topology_destroy> topology_;
};

/// Empty without a GPU, or if the kernel does not tell.
Bitmap cpus_next_to(const std::string& pci) {
  Bitmap set(hwloc_bitmap_alloc());
  const std::string path = fmt::format("/sys/bus/pci/devices/{}/local_cpus", lower(pci));
  if (!pci.empty()) hwloc_linux_read_path_as_cpumask(path.c_str(), set.get());
  return set;
}

std::vector<CpuView> share_views(const World& world, const CpuView& own) {
  std::vector<CpuView> views;
  for (const std::string& text :
       world.share_on_node(nlohmann::json::array({own.current, own.pool, own.near, own.chosen}).dump())) {
    const auto view = nlohmann::json::parse(text);
    views.push_back({view[0].get<Cpus>(), view[1].get<Cpus>(), view[2].get<Cpus>(), view[3].get<bool>()});
  }
  return views;
}

}  // namespace

Cpus choose_cpus(std::span<const CpuView> node, int index, int threads_per_core) {
  const CpuView& own = node[index];
  if (own.chosen) return own.current;
  // Ranks with different pools were placed one by one.
  const auto same_pool = [&](const CpuView& other) { return other.pool == own.pool; };
  if (own.near.empty() || !std::ranges::all_of(node, same_pool)) return own.pool;

  const auto is_neighbour = [&](const CpuView& other) { return other.near == own.near; };
  const auto neighbours = static_cast<std::size_t>(std::ranges::count_if(node, is_neighbour));
  if (own.near.size() < 2 * neighbours) return own.pool;  // distant CPUs are better than starving
  const std::size_t each = own.near.size() / threads_per_core / neighbours * threads_per_core;
  if (each < fewest_own_cpus) return own.near;
  const auto first = own.near.begin() + std::ranges::count_if(node.first(index), is_neighbour) * each;
  return {first, first + each};
}

bool bound_by_default(const Environment& environment) {
  constexpr std::array choices{"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_set",
                               "OMPI_MCA_hwloc_base_cpu_list",       "OMPI_MCA_hwloc_base_bind_to_core",
                               "OMPI_MCA_hwloc_base_bind_to_socket", "OMPI_MCA_rmaps_base_cpus_per_proc",
                               "OMPI_MCA_rmaps_base_cpus_per_rank",  "OMPI_MCA_orte_rankfile",
                               "OMPI_MCA_rmaps_rank_file_path",      "PRTE_MCA_hwloc_default_binding_policy",
                               "PRTE_MCA_hwloc_default_cpu_list"};
  const auto mapping = environment.find("OMPI_MCA_rmaps_base_mapping_policy");
  return environment.contains("OMPI_COMM_WORLD_RANK") &&
         std::ranges::none_of(choices, [&](const char* name) { return environment.contains(name); }) &&
         (mapping == environment.end() || !lower(mapping->second).contains("pe="));
}

CpuBinding bind_cpus(const World& world, const std::string& pci, bool keep) {
  const Machine machine;
  const Bitmap before = machine.affinity(0);
  const Bitmap gpu_cpus = cpus_next_to(pci);
  const bool widen =
      bound_by_default(current_environment()) && machine.has_default_shape(before.get(), world);
  const Bitmap pool = machine.affinity(widen ? launcher_process() : 0);
  const Bitmap near(hwloc_bitmap_alloc());
  hwloc_bitmap_and(near.get(), pool.get(), gpu_cpus.get());

  const CpuView own{machine.cpus_in(before.get()), machine.cpus_in(pool.get()), machine.cpus_in(near.get()),
                    keep};
  const int threads = machine.count(HWLOC_OBJ_PU);
  const Cpus cpus = choose_cpus(share_views(world, own), world.local_rank(),
                                std::max(1, threads / std::max(1, machine.count(HWLOC_OBJ_CORE))));
  if (cpus != own.current && !cpus.empty()) machine.bind(cpus);

  const Bitmap after = machine.affinity(0);
  const bool moved = hwloc_bitmap_isequal(before.get(), after.get()) == 0;
  CpuBinding binding = machine.describe(after.get());
  if (moved && binding.numa_nodes > 1 && hwloc_bitmap_isincluded(after.get(), gpu_cpus.get()) != 0) {
    machine.prefer_memory_near(after.get());
  }
  binding.set_by = moved ? "crosstalk" : binding.cpu_count < threads ? "launcher" : "nobody";
  binding.gpu_cpus = bitmap_text(gpu_cpus.get());
  binding.near_gpu = binding.gpu_cpus.empty() || hwloc_bitmap_intersects(after.get(), gpu_cpus.get()) != 0;
  return binding;
}

}  // namespace crosstalk::cluster
