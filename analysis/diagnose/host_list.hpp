#pragma once

#include <string>
#include <vector>

namespace crosstalk::analysis {

/// Slurm's short form, sorted and with each host once: "gpu[001-003,007],login".
std::string host_list(const std::vector<std::string>& hosts);

/// "ranks 0-3, 7 on gpu[001-002]". `ranks` are ascending.
std::string ranks_on_hosts(const std::vector<int>& ranks, const std::vector<std::string>& hosts);

}  // namespace crosstalk::analysis
