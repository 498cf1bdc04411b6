#include "device/host_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <system_error>

#include "core/error.hpp"
#include "core/units.hpp"

namespace crosstalk::device {
namespace {

/// The number after the word `key` in a kernel's statistics file, or its first word for an empty key.
std::int64_t statistic(const std::filesystem::path& file, const std::string& key, std::int64_t otherwise) {
  std::ifstream in(file);
  for (std::string word; word != key && in >> word;) {
  }
  std::int64_t value = 0;
  return in >> value ? value : otherwise;
}

}  // namespace

Buffer map_host_memory(std::int64_t bytes, int file) {
  const auto length = static_cast<std::size_t>(bytes);
  void* base = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                    file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  if (base == MAP_FAILED) {
    throw RunError(
        fmt::format("mmap of {} failed: {}", format_size(bytes), std::generic_category().message(errno)));
  }
  return {static_cast<std::byte*>(base), [length](std::byte* mapped) { munmap(mapped, length); }};
}

std::int64_t free_host_bytes() {
  constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
  std::int64_t free = statistic("/proc/meminfo", "MemAvailable:", unlimited / 1024) * 1024;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    std::filesystem::path group = "/sys/fs/cgroup";
    for (const auto& part : std::filesystem::path("./" + line.substr(4))) {
      group /= part;
      const std::filesystem::path used = group / "memory.stat";
      free = std::min(free, statistic(group / "memory.max", "", unlimited) - statistic(used, "anon", 0) -
                                statistic(used, "shmem", 0));
    }
  }
  return free;
}

}  // namespace crosstalk::device
