#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "cluster/placement.hpp"

namespace crosstalk::cluster {

/// Versions of Crosstalk, the compiler, MPI, hwloc, the kernel and CUDA on this rank.
std::map<std::string, std::string> versions(const device::Inventory& inventory);

/// The objects "versions", "placement", "topology" and "environment" of trace::Launch::info. Call it after
/// the libraries have started: NCCL adds its configuration files to the environment.
nlohmann::json describe_launch(const World& world, const Placement& placement);

}  // namespace crosstalk::cluster
