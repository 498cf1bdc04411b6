#include "run/cpu_conditions.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/thread_time.hpp"

namespace crosstalk::run {

CpuConditions::CpuConditions(int cpus, int load, int local_rank) {
  sched_getaffinity(0, sizeof own_, &own_);
  std::vector<int> allowed;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &own_)) allowed.push_back(cpu);
  }
  const int available = static_cast<int>(allowed.size());
  if (cpus > available)
    throw Unsupported(fmt::format("the point wants {} CPUs, and a rank has {}", cpus, available));
  if (cpus > 0) {
    std::rotate(allowed.begin(), allowed.begin() + (local_rank * cpus % available), allowed.end());
    allowed.resize(cpus);
    cpu_set_t chosen{};
    for (const int cpu : allowed) CPU_SET(cpu, &chosen);
    for (const pid_t thread : process_threads()) {
      sched_getaffinity(thread, sizeof(cpu_set_t), &before_[thread]);
      sched_setaffinity(thread, sizeof chosen, &chosen);
    }
  }
  // Each is tied to its CPU: left to itself, the scheduler at times gives a measuring thread a free one.
  for (const int cpu : allowed) {
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    for (int i = 0; i < load; ++i) {
      busy_.emplace_back([](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
        }
      });
      pthread_setaffinity_np(busy_.back().native_handle(), sizeof only, &only);
    }
  }
}

CpuConditions::~CpuConditions() {
  for (std::jthread& thread : busy_) thread.request_stop();
  busy_.clear();
  if (before_.empty()) return;
  // Threads that began meanwhile inherited the confinement.
  for (const pid_t thread : process_threads()) {
    const auto saved = before_.find(thread);
    sched_setaffinity(thread, sizeof(cpu_set_t), saved != before_.end() ? &saved->second : &own_);
  }
}

}  // namespace crosstalk::run
