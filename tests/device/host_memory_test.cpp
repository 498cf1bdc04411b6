#include "device/host_memory.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <string>

#include "tests/support/run_builder.hpp"

namespace crosstalk::device {
namespace {

std::int64_t free_with(std::map<std::string, std::string> files) {
  const support::TempFolder root;
  files["proc/meminfo"] = "MemTotal: 900 kB\nMemAvailable: 100 kB\n";
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << text;
  }
  return free_host_bytes(root.path());
}

TEST(HostMemory, TheTightestControlGroupOfEitherVersionCounts) {
  EXPECT_EQ(free_with({}), 102'400);
  EXPECT_EQ(free_with({{"proc/self/cgroup", "0::/job/step\n"},
                       {"sys/fs/cgroup/job/memory.max", "5000\n"},
                       {"sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\nshmem 200\n"},
                       {"sys/fs/cgroup/job/step/memory.max", "max\n"}}),
            3800);
  EXPECT_EQ(
      free_with({{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/job/step\n"},
                 {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9223372036854771712\n"},
                 {"sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "7000\n"},
                 {"sys/fs/cgroup/memory/job/step/memory.stat", "rss 1\ntotal_rss 500\ntotal_shmem 40\n"}}),
      6460);
}

}  // namespace
}  // namespace crosstalk::device
