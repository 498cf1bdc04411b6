#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "cluster/nvml.hpp"

namespace crosstalk::cluster {

/// The "topology" of a launch's info: how the GPU is attached and rated. What is unknown is left out.
///
///     driver, vbios, max_sm_clock_MHz, power_limit_W, default_power_limit_W, busy (not in an idle state),
///     pcie_generation, pcie_width (now), pcie_slot_generation, pcie_gpu_generation, pcie_max_width,
///     nvlinks, nvlinks_active, pcie_GBps, nvlink_GBps (rated, one way),
///     ecc_uncorrected, rows_pending_remap, row_remap_failed,
///     paths: {UUID of another GPU of the node: "nvswitch" | "nvlink x4" | "pcie switch" | ...}
nlohmann::json gpu_topology(const Nvml& nvml, const std::string& uuid);

/// [{"pid", "memory_bytes"}] for the processes that compute on the GPU. Takes milliseconds.
nlohmann::json gpu_processes(const Nvml& nvml, const std::string& uuid);

}  // namespace crosstalk::cluster
