#include "device/host_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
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

std::int64_t free_host_bytes(const std::filesystem::path& root) {
  struct Hierarchy {
    std::string mark;  // before the group's path in /proc/self/cgroup
    const char* mount;
    const char* limit;
    std::array<const char*, 2> held;  // what the kernel cannot take back
  };
  const std::array<Hierarchy, 2> versions{
      {{"::/", "sys/fs/cgroup", "memory.max", {"anon", "shmem"}},
       {":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes", {"total_rss", "total_shmem"}}}};
  constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
  std::int64_t free = statistic(root / "proc/meminfo", "MemAvailable:", unlimited / 1024) * 1024;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const Hierarchy& version : versions) {
      const std::size_t mark = line.find(version.mark);
      if (mark == std::string::npos) continue;
      std::filesystem::path group = root / version.mount;
      for (const auto& part : std::filesystem::path("./" + line.substr(mark + version.mark.size()))) {
        group /= part;
        std::int64_t left = statistic(group / version.limit, "", unlimited);
        for (const char* key : version.held) left -= statistic(group / "memory.stat", key, 0);
        free = std::min(free, left);
      }
    }
  }
  return free;
}

}  // namespace crosstalk::device
