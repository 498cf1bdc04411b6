#pragma once

// What `doctor` makes of the ranks' descriptions of themselves.

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

namespace crosstalk::analysis {

struct Checkup {
  std::vector<std::string> problems;  // what would spoil a measurement, with the fix
  std::vector<std::string> notes;
};

/// `ranks` has an object for each rank: the launch info of a trace, with "host", "clock_error_ns" and
/// "gpu_processes". A problem that many ranks have is told once.
Checkup check_ranks(const nlohmann::json& ranks);

std::string checkup_text(const nlohmann::json& ranks, const Checkup& checkup);

}  // namespace crosstalk::analysis
