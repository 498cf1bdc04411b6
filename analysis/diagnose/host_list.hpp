#pragma once

#include <string>
#include <vector>

namespace crosstalk::analysis {

/// Slurm's short form, sorted and with each host once: "gpu[001-003,007],login".
std::string host_list(const std::vector<std::string>& hosts);

}  // namespace crosstalk::analysis
