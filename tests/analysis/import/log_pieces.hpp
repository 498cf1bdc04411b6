#pragma once

// Lines of nccl-tests' output, to build logs from.

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace crosstalk::logs {

constexpr std::string_view header =
    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
constexpr std::string_view footer = "# Out of bounds values : 0 OK\n";

inline std::string gpu_line(int rank, std::string_view host) {
  return fmt::format("#  Rank {} Group 0 Pid 1 on {} device 0 [0x00] G\n", rank, host);
}

}  // namespace crosstalk::logs
