#include "core/thread_time.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

#include "core/handle.hpp"

namespace crosstalk {

std::int64_t thread_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

std::int64_t thread_runqueue_ns() {
  // "run time, wait time, time slices". Reading an open file again takes about a microsecond.
  thread_local const Handle<int, close, -1> file(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
  std::array<char, 96> text{};
  if (pread(file.get(), text.data(), text.size() - 1, 0) <= 0) return -1;
  char* rest = nullptr;
  std::strtoll(text.data(), &rest, 10);
  const std::int64_t waited = std::strtoll(rest, &rest, 10);
  return std::strtoll(rest, nullptr, 10) > 0 ? waited : -1;
}

void burn_cpu(Duration duration) {
  if (duration.count() == 0) return;
  const std::int64_t end = thread_cpu_ns() + duration.count();
  while (thread_cpu_ns() < end) {
  }
}

}  // namespace crosstalk
