#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <string>

#include "cluster/placement.hpp"

namespace crosstalk::cluster {

/// "1.0.0 (build 3f2a...)": the same only for copies of one program file.
std::string build_name();

/// The objects "versions", "placement", "topology" and "environment" of trace::Launch::info. `libraries` are
/// the versions of those that are loaded on demand. Loading NCCL adds its configuration files to the
/// environment.
nlohmann::json describe_launch(const World& world, const Placement& placement,
                               const std::map<std::string, std::string>& libraries);

}  // namespace crosstalk::cluster
