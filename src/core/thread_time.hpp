#pragma once

#include <unistd.h>

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "core/clock.hpp"
#include "core/handle.hpp"

namespace crosstalk {

/// The ids of the process's threads.
std::vector<int> process_threads();

/// CPU time that this thread has used.
std::int64_t thread_cpu_ns();

/// Time that this thread has spent runnable but without a CPU, or -1 if the kernel does not count it.
std::int64_t thread_runqueue_ns();

/// The same, summed over the process's threads whose names begin so, other than the caller.
class RunqueueWatch {
 public:
  /// Finds the threads that exist now.
  explicit RunqueueWatch(std::string_view prefix);
  [[nodiscard]] std::int64_t total_ns() const;

 private:
  std::vector<std::pair<int, Handle<int, close, -1>>> files_;
};

/// Uses that much CPU time: like real work, it takes longer when CPUs are scarce.
void burn_cpu(Duration duration);

}  // namespace crosstalk
