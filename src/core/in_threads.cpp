#include "core/in_threads.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace crosstalk {

std::size_t workers_for(std::size_t jobs) {
  // hardware_concurrency() would count CPUs that taskset or Slurm keeps from us.
  cpu_set_t allowed{};
  const std::size_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                               ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                               : most_workers;
  return std::clamp<std::size_t>(std::min(cpus, jobs), 1, most_workers);
}

void in_threads(std::size_t count, const std::function<void(std::size_t, std::size_t)>& job,
                std::size_t most) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto work = [&](std::size_t worker) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        job(index, worker);
      } catch (...) {
        failures[index] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::jthread> threads;
  for (std::size_t worker = 1; worker < workers_for(std::min(count, most)); ++worker)
    threads.emplace_back(work, worker);
  work(0);
  threads.clear();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace crosstalk
