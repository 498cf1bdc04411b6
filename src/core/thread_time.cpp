#include "core/thread_time.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <string>

#include "core/handle.hpp"

namespace crosstalk {
namespace {

/// A schedstat file holds run time, wait time and time slices. Reading an open one takes about a microsecond.
std::int64_t read_runqueue_ns(int file) {
  std::array<char, 96> text{};
  if (pread(file, text.data(), text.size() - 1, 0) <= 0) return -1;
  char* rest = nullptr;
  std::strtoll(text.data(), &rest, 10);
  const std::int64_t waited = std::strtoll(rest, &rest, 10);
  return std::strtoll(rest, nullptr, 10) > 0 ? waited : -1;
}

}  // namespace

std::vector<int> process_threads() {
  std::vector<int> threads;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    threads.push_back(std::stoi(entry.path().filename().string()));
  }
  return threads;
}

std::int64_t thread_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

std::int64_t thread_runqueue_ns() {
  thread_local const Handle<int, close, -1> file(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
  return read_runqueue_ns(file.get());
}

RunqueueWatch::RunqueueWatch(std::string_view prefix) {
  for (const int thread : process_threads()) {
    const std::string folder = "/proc/self/task/" + std::to_string(thread);
    std::string name;
    std::ifstream(folder + "/comm") >> name;
    if (name.starts_with(prefix))
      files_.emplace_back(thread, open((folder + "/schedstat").c_str(), O_RDONLY | O_CLOEXEC));
  }
}

std::int64_t RunqueueWatch::total_ns() const {
  std::int64_t total = 0;
  for (const auto& [thread, file] : files_) {
    if (thread != gettid()) total += std::max<std::int64_t>(read_runqueue_ns(file.get()), 0);
  }
  return total;
}

void burn_cpu(Duration duration) {
  if (duration.count() == 0) return;
  const std::int64_t end = thread_cpu_ns() + duration.count();
  while (thread_cpu_ns() < end) {
  }
}

}  // namespace crosstalk
