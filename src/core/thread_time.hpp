#pragma once

#include <cstdint>

#include "core/clock.hpp"

namespace crosstalk {

/// CPU time that this thread has used.
std::int64_t thread_cpu_ns();

/// Time that this thread has spent runnable but without a CPU, or -1 if the kernel does not count it.
std::int64_t thread_runqueue_ns();

/// Uses that much CPU time: like real work, it takes longer when CPUs are scarce.
void burn_cpu(Duration duration);

}  // namespace crosstalk
