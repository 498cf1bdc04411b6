#pragma once

#include <span>
#include <string>
#include <vector>

#include "cluster/launcher.hpp"
#include "cluster/world.hpp"

namespace crosstalk::cluster {

/// Operating-system numbers of CPUs, with the hardware threads of a core next to each other.
using Cpus = std::vector<int>;

/// What a rank knows of its CPUs before it is bound.
struct CpuView {
  Cpus current;         // its affinity
  Cpus pool;            // what it may use: `current`, or the launcher's own if mpirun narrowed that unasked
  Cpus near;            // those of `pool` that are next to its GPU; empty without a GPU
  bool chosen = false;  // --keep-binding
};

/// The CPUs for entry `index` of a node's ranks.
Cpus choose_cpus(std::span<const CpuView> node, int index, int threads_per_core);

/// Whether Open MPI's launcher started this process and was told nothing about binding.
bool bound_by_default(const Environment& environment);

struct CpuBinding {
  std::string cpus;  // "0-7,64-71"
  std::string numa;  // the nodes of those CPUs: "0"
  int cpu_count = 0;
  std::string set_by;    // "crosstalk", "launcher" (or the user) or "nobody"
  std::string gpu_cpus;  // all CPUs next to the GPU; "" without one
  bool near_gpu = true;  // false if none of `cpus` is among them
  // The machine.
  std::string cpu_model;
  int packages = 0;
  int numa_nodes = 0;
  int cores = 0;
  int hardware_threads = 0;
};

/// Collective. Binds every thread of the process near the GPU at `pci` ("" for none), and prefers memory
/// there, unless `keep` is set or the binding was somebody's choice. It never leaves the cgroup.
CpuBinding bind_cpus(const World& world, const std::string& pci, bool keep);

}  // namespace crosstalk::cluster
