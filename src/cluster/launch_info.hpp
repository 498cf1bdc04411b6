#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <string>

#include "cluster/placement.hpp"

namespace crosstalk::cluster {

/// "1.0.0 (build 3f2a...)": the same only for copies of one program file.
std::string build_name();

/// Versions of Crosstalk, the compiler, MPI, hwloc, the kernel and CUDA on this rank.
std::map<std::string, std::string> versions(const device::Inventory& inventory);

/// The objects "versions", "placement", "topology" and "environment" of trace::Launch::info. Call it after
/// the libraries have started: NCCL adds its configuration files to the environment.
nlohmann::json describe_launch(const World& world, const Placement& placement);

}  // namespace crosstalk::cluster
