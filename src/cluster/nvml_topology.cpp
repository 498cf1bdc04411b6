#include "cluster/nvml_topology.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>

namespace crosstalk::cluster {
namespace {

using nlohmann::json;

/// One way, after the line code: 8b/10b up to generation 2, 128b/130b up to 5, then flits of 242 in 256.
double pcie_lane_rate(unsigned generation) {
  if (generation <= 2) return 0.25 * generation;
  return std::ldexp(generation <= 5 ? 128.0 / 130 : 242.0 / 256, static_cast<int>(generation) - 3);
}

void note_pcie(json& facts, const Nvml& nvml, nvml::Device* gpu) {
  for (const auto& [key, function] : {std::pair{"pcie_generation", "nvmlDeviceGetCurrPcieLinkGeneration"},
                                      {"pcie_width", "nvmlDeviceGetCurrPcieLinkWidth"},
                                      {"pcie_slot_generation", "nvmlDeviceGetMaxPcieLinkGeneration"},
                                      {"pcie_gpu_generation", "nvmlDeviceGetGpuMaxPcieLinkGeneration"},
                                      {"pcie_max_width", "nvmlDeviceGetMaxPcieLinkWidth"}}) {
    if (const auto value = nvml.ask(function, gpu); value > 0U) facts[key] = value.value_or(0);
  }
  // An idle link drops to generation 1, so the rate comes from what it can do.
  const double rate =
      pcie_lane_rate(facts.value("pcie_slot_generation", 0U)) * facts.value("pcie_max_width", 0);
  if (rate > 0) facts["pcie_GBps"] = rate;
}

/// Returns the links that are up.
std::vector<unsigned> note_nvlinks(json& facts, const Nvml& nvml, nvml::Device* gpu) {
  const double count = nvml.field(gpu, nvml::Field::nvlink_count);
  if (!(count > 0)) return {};
  std::vector<unsigned> active;
  for (unsigned link = 0; link < static_cast<unsigned>(count); ++link) {
    if (nvml.ask("nvmlDeviceGetNvLinkState", gpu, link) == 1U) active.push_back(link);
  }
  facts["nvlinks"] = static_cast<int>(count);
  facts["nvlinks_active"] = active.size();
  if (active.empty()) return active;
  double speed = nvml.field(gpu, nvml::Field::link_speed, active.front());
  if (!(speed > 0)) speed = nvml.field(gpu, nvml::Field::nvlink_common_speed);
  if (speed > 0) facts["nvlink_GBps"] = speed * static_cast<double>(active.size()) / 1000;
  return active;
}

std::string pcie_path(unsigned common_ancestor) {
  if (common_ancestor <= 10) return "pcie switch";
  if (common_ancestor <= 20) return "pcie switches";
  if (common_ancestor <= 30) return "host bridge";
  return common_ancestor <= 40 ? "numa node" : "sockets";
}

json paths_to_others(const Nvml& nvml, nvml::Device* gpu, const std::vector<unsigned>& links) {
  // Queries about a link's far end are slow, so one is enough to know a switch.
  const bool switched = !links.empty() && nvml.ask("nvmlDeviceGetNvLinkRemoteDeviceType", gpu,
                                                   links.front()) == nvml::remote_is_switch;
  std::map<std::pair<unsigned, unsigned>, int> links_to;
  for (const unsigned link : switched ? std::vector<unsigned>{} : links) {
    const auto far = nvml.ask<nvml::PciInfo>("nvmlDeviceGetNvLinkRemotePciInfo_v2", gpu, link);
    if (far) ++links_to[{far->domain, far->bus}];
  }
  json paths = json::object();
  unsigned count = 0;
  nvml.call("nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    nvml::Device* other = nullptr;
    if (nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &other) != nvml::success || other == gpu) continue;
    const std::string uuid = nvml.text("nvmlDeviceGetUUID", other);
    if (switched) {
      paths[uuid] = "nvswitch";
    } else if (const auto pci = nvml.ask<nvml::PciInfo>("nvmlDeviceGetPciInfo_v3", other);
               pci && links_to.contains({pci->domain, pci->bus})) {
      paths[uuid] = fmt::format("nvlink x{}", links_to[{pci->domain, pci->bus}]);
    } else if (const auto level = nvml.ask("nvmlDeviceGetTopologyCommonAncestor", gpu, other)) {
      paths[uuid] = pcie_path(*level);
    }
  }
  return paths;
}

}  // namespace

json gpu_topology(const Nvml& nvml, const std::string& uuid) {
  json facts = json::object();
  nvml::Device* gpu = nvml.find(uuid);
  if (gpu == nullptr) return facts;
  facts["driver"] = nvml.driver_version();
  facts["vbios"] = nvml.text("nvmlDeviceGetVbiosVersion", gpu);
  if (const auto clock = nvml.ask("nvmlDeviceGetMaxClockInfo", gpu, nvml::sm_clock)) {
    facts["max_sm_clock_MHz"] = *clock;
  }
  if (const auto state = nvml.ask("nvmlDeviceGetPerformanceState", gpu)) facts["busy"] = *state == 0;
  for (const auto& [key, function] :
       {std::pair{"power_limit_W", "nvmlDeviceGetEnforcedPowerLimit"},
        {"default_power_limit_W", "nvmlDeviceGetPowerManagementDefaultLimit"}}) {
    if (const auto milliwatts = nvml.ask(function, gpu)) facts[key] = *milliwatts / 1000;
  }
  for (const auto& [key, field] : {std::pair{"ecc_uncorrected", nvml::Field::ecc_uncorrected},
                                   {"rows_pending_remap", nvml::Field::rows_pending_remap},
                                   {"row_remap_failed", nvml::Field::row_remap_failed}}) {
    if (const double value = nvml.field(gpu, field); !std::isnan(value)) facts[key] = std::llround(value);
  }
  note_pcie(facts, nvml, gpu);
  const std::vector<unsigned> links = note_nvlinks(facts, nvml, gpu);
  facts["paths"] = paths_to_others(nvml, gpu, links);
  return facts;
}

json gpu_processes(const Nvml& nvml, const std::string& uuid) {
  json list = json::array();
  nvml::Device* gpu = nvml.find(uuid);
  std::vector<nvml::ProcessInfo> processes(1024);
  auto count = static_cast<unsigned>(processes.size());
  if (gpu == nullptr ||
      nvml.call("nvmlDeviceGetComputeRunningProcesses_v3", gpu, &count, processes.data()) != nvml::success) {
    return list;
  }
  for (const nvml::ProcessInfo& process : std::span(processes).first(count)) {
    // All ones means "not available".
    const auto memory = std::max<std::int64_t>(static_cast<std::int64_t>(process.memory_bytes), 0);
    list.push_back({{"pid", process.pid}, {"memory_bytes", memory}});
  }
  return list;
}

}  // namespace crosstalk::cluster
