#pragma once

#include <sched.h>

#include <map>
#include <thread>
#include <vector>

#include "core/handle.hpp"

namespace crosstalk::run {

/// While it lives, confines every thread of the process to `cpus` of its CPUs (0: leaves them), and keeps
/// `load` threads busy for each CPU. Ranks of a node that share CPUs take different ones, by `local_rank`.
class CpuConditions : Pinned {
 public:
  CpuConditions(int cpus, int load, int local_rank);
  ~CpuConditions();

 private:
  cpu_set_t own_{};
  std::map<pid_t, cpu_set_t> before_;
  std::vector<std::jthread> busy_;
};

}  // namespace crosstalk::run
