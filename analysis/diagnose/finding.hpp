#pragma once

#include <optional>
#include <string>
#include <vector>

namespace crosstalk::analysis {

/// Something wrong with a part of the cluster. All text is plain, and may hold users' names.
struct Finding {
  /// hung_rank, failed, gpu_errors, slow_node, slow_rank, late_rank, slow_link, slow_group, crowded or dip
  std::string kind;
  std::vector<int> ranks;
  std::vector<int> devices;        // within their ranks: of a device or a link, where ranks have several
  std::vector<std::string> hosts;  // of those ranks, each once
  std::string message;             // one sentence: what, where and how much
  std::optional<double> slowdown;  // 0.1: it takes 10% longer than its peers
  std::optional<double> delay_us;  // of a late rank
  std::optional<double> at_s;      // of a dip: when it began, from the start of the run
  std::vector<std::string> evidence;
  std::vector<std::string> telemetry;  // the suspect's counters that stand out
};

struct Diagnosis {
  std::vector<Finding> findings;     // the gravest kind first; empty means "nothing found"
  std::vector<std::string> checked;  // what could be compared, and how small a fault would have shown
  std::vector<std::string> gaps;     // what could not, and why
  std::string suspect_hosts;         // a Slurm host list of those that are at fault themselves, or ""
  std::string link_hosts;            // likewise, of the ends of slow links
};

}  // namespace crosstalk::analysis
