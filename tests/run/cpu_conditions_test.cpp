#include "run/cpu_conditions.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "core/thread_time.hpp"

namespace crosstalk::run {
namespace {

cpu_set_t cpus_of(pid_t thread) {
  cpu_set_t cpus{};
  sched_getaffinity(thread, sizeof cpus, &cpus);
  return cpus;
}

std::ptrdiff_t threads_tied_to(int cpu) {
  return std::ranges::count_if(process_threads(), [&](pid_t thread) {
    const cpu_set_t cpus = cpus_of(thread);
    return thread != getpid() && CPU_COUNT(&cpus) == 1 && CPU_ISSET(cpu, &cpus);
  });
}

TEST(CpuConditions, LoadLeavesNoCpuFree) {
  const cpu_set_t allowed = cpus_of(0);
  const CpuConditions conditions(0, 2, 0);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) {
      EXPECT_GE(threads_tied_to(cpu), 2) << "CPU " << cpu;
    }
  }
}

}  // namespace
}  // namespace crosstalk::run
