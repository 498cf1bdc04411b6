#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk::analysis {

class Run;

/// Where the time of a typical traced iteration goes, along the chain of ops that decides its length.
struct CriticalPath {
  struct Wait {
    int rank = 0;
    double ns = 0;
  };
  struct Step {
    std::string op;  // without the number of a repeat or a loop
    double ns = 0;
  };

  double total_ns = 0;  // the sum of the next four
  double compute_ns = 0;
  double transfer_ns = 0;  // communication and copies that nothing hides
  double waiting_ns = 0;   // in communication, before the last rank has arrived
  double gap_ns = 0;       // between ops

  double unissued_ns = 0;   // the part of gap_ns in which the host had not yet issued the next op
  double bubble = 0;        // share of the iteration in which a device computes nothing; mean of the devices
  std::vector<Wait> late;   // waiting_ns by the rank waited for, largest first
  std::vector<Step> steps;  // compute_ns and transfer_ns by op, in issue order

  /// Whether the error of the clocks could not explain the waiting, so that ranks may be named for it.
  [[nodiscard]] bool waits_beyond(std::int64_t clock_error_ns) const {
    return waiting_ns > 2 * static_cast<double>(clock_error_ns);
  }
};

struct PathPart {
  std::string_view name;
  double CriticalPath::* ns;
};

constexpr auto path_parts = std::to_array<PathPart>({{"compute", &CriticalPath::compute_ns},
                                                     {"exposed transfer", &CriticalPath::transfer_ns},
                                                     {"waiting for a rank", &CriticalPath::waiting_ns},
                                                     {"launch gaps", &CriticalPath::gap_ns}});

/// None unless the point (a row of /points) is ok and has traced iterations. Reads its events on all ranks.
std::optional<CriticalPath> critical_path(const Run& run, std::size_t point);
/// The same for ascending points, opening each rank's file far fewer times, and from at most so many of the
/// first traced iterations.
std::vector<std::optional<CriticalPath>> critical_paths(const Run& run, std::span<const std::uint32_t> points,
                                                        std::uint32_t most_iterations = UINT32_MAX);

}  // namespace crosstalk::analysis
