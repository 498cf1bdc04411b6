#include "analysis/diagnose/checkup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/diagnose/host_list.hpp"
#include "analysis/summary/output.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

using nlohmann::json;

constexpr std::size_t most_table_rows = 64;
constexpr double loose_clock_ns = 100'000;

std::string where(const json& ranks, const std::vector<int>& chosen) {
  std::vector<std::string> hosts(chosen.size());
  std::ranges::transform(chosen, hosts.begin(), [&](int rank) { return ranks.at(rank).at("host"); });
  return ranks_on_hosts(chosen, hosts);
}

/// The other GPUs that the rank sees, counted by how it reaches them.
std::map<std::string, int> neighbours_of(const json& rank) {
  const json& topology = rank.at("topology");
  const json& gpus = topology.at("gpus");
  const auto own = std::ranges::find(gpus, rank.at("placement").at("gpu_uuid"),
                                     [](const json& gpu) { return gpu.at("uuid"); });
  std::map<std::string, int> neighbours;
  if (own == gpus.end()) return neighbours;
  const std::set<int> peers = own->at("peers");
  for (const json& gpu : gpus) {
    if (&gpu == &*own) continue;
    const std::string path =
        topology.value("paths", json::object()).value(gpu.at("uuid").get<std::string>(), "unknown path");
    ++neighbours[peers.contains(gpu.at("ordinal")) ? path : path + " without peer access"];
  }
  return neighbours;
}

/// `best` holds the highest values among GPUs of the same model.
std::vector<std::string> link_problems(const json& gpu, const json& best) {
  std::vector<std::string> problems;
  const auto below = [&](const char* key, const json& of, const char* limit) {
    return gpu.contains(key) && gpu[key] < of.value(limit, 0);
  };
  if (below("pcie_width", gpu, "pcie_max_width") || below("pcie_width", best, "pcie_width")) {
    problems.push_back(fmt::format("PCIe runs at x{}, not x{}. Reseat the card or its riser.",
                                   gpu.value("pcie_width", 0),
                                   std::max(gpu.value("pcie_max_width", 0), best.value("pcie_width", 0))));
  }
  // An idle GPU slows its link to save power, which is no fault.
  const bool slowed = gpu.value("busy", false) && below("pcie_generation", gpu, "pcie_slot_generation");
  if (slowed || below("pcie_slot_generation", gpu, "pcie_gpu_generation")) {
    problems.push_back(fmt::format("PCIe runs at generation {}, not {}. Check the slot and the BIOS.",
                                   gpu.value(slowed ? "pcie_generation" : "pcie_slot_generation", 0),
                                   gpu.value(slowed ? "pcie_slot_generation" : "pcie_gpu_generation", 0)));
  }
  // A GPU with no link up may simply have no bridge, and a bridge need not use all of them.
  const auto paths = gpu.value("paths", std::map<std::string, std::string>());
  const bool switched = !paths.empty() && paths.begin()->second == "nvswitch";
  if (below("nvlinks_active", best, "nvlinks_active") ||
      (switched && below("nvlinks_active", gpu, "nvlinks"))) {
    problems.push_back(fmt::format("only {} of {} NVLinks are up. See 'nvidia-smi nvlink -s'.",
                                   gpu.value("nvlinks_active", 0), gpu.value("nvlinks", 0)));
  } else if (gpu.value("nvlink_GBps", 1e9) < 0.99 * best.value("nvlink_GBps", 0.0)) {
    problems.push_back(fmt::format("NVLink runs at {:.0f} GB/s, not {:.0f}. See 'nvidia-smi nvlink -s'.",
                                   gpu.value("nvlink_GBps", 0.0), best.value("nvlink_GBps", 0.0)));
  }
  return problems;
}

std::vector<std::string> problems_of(const json& rank, const json& best) {
  const json& gpu = rank.at("topology");
  std::vector<std::string> problems = link_problems(gpu, best);
  if (gpu.value("power_limit_W", 1e9) < gpu.value("default_power_limit_W", 0.0)) {
    problems.push_back(
        fmt::format("the power limit is {} W, not the default {} W, so compute will be slower.",
                    gpu.value("power_limit_W", 0), gpu.value("default_power_limit_W", 0)));
  }
  if (gpu.value("ecc_uncorrected", 0) + gpu.value("rows_pending_remap", 0) +
          gpu.value("row_remap_failed", 0) >
      0) {
    problems.emplace_back(
        "the GPU's memory has had uncorrected errors. See 'nvidia-smi -q -d ECC,ROW_REMAPPER'.");
  }
  // The server of MPS counts as a process.
  if (const json& others = rank.at("gpu_processes");
      others.size() > (rank.at("placement").at("mps") ? 1U : 0U)) {
    std::vector<int> pids;
    for (const json& process : others) pids.push_back(process.at("pid"));
    problems.push_back(fmt::format("other processes use the GPU (pid {}). End them or ask for whole nodes.",
                                   fmt::join(pids, ", ")));
  }
  for (const auto& [path, count] : neighbours_of(rank)) {
    if (path.starts_with("nv") && path.ends_with("without peer access")) {
      problems.emplace_back(
          "GPUs that NVLink joins have no peer access. Check that the fabric manager runs.");
    }
  }
  if (rank.at("environment").value("CUDA_LAUNCH_BLOCKING", "0") != "0") {
    problems.emplace_back("CUDA_LAUNCH_BLOCKING keeps anything from overlapping. Unset it.");
  }
  return problems;
}

/// What should be the same on all ranks.
std::map<std::string, std::string> settings_of(const json& rank) {
  std::map<std::string, std::string> settings = rank.at("versions");
  for (const char* key : {"driver", "vbios"}) {
    if (rank.at("topology").contains(key)) settings[key] = rank.at("topology").at(key);
  }
  if (const std::string model = rank.at("placement").at("gpu_name"); !model.empty())
    settings["GPU model"] = model;
  for (const auto& [name, value] : rank.at("environment").items()) {
    if (name.starts_with("NCCL_") && name != "NCCL_HOSTID") settings[name] = value;
  }
  return settings;
}

void add_differences(const json& ranks, Checkup& checkup) {
  std::vector<std::map<std::string, std::string>> all;
  std::set<std::string> names;
  for (const json& rank : ranks) {
    for (const auto& [name, value] : all.emplace_back(settings_of(rank))) names.insert(name);
  }
  for (const std::string& name : names) {
    std::map<std::string, std::vector<int>> by_value;
    for (int rank = 0; rank < std::ssize(all); ++rank) {
      by_value[all[rank].contains(name) ? all[rank][name] : "none"].push_back(rank);
    }
    if (by_value.size() == 1) continue;
    std::vector<std::string> parts;
    parts.reserve(by_value.size());
    for (const auto& [value, chosen] : by_value)
      parts.push_back(fmt::format("{} for {}", value, where(ranks, chosen)));
    const bool harmless = name == "kernel" || name == "vbios" || name == "GPU model";
    (harmless ? checkup.notes : checkup.problems)
        .push_back(fmt::format("{} differs: {}.", name, fmt::join(parts, "; ")));
  }
}

std::vector<std::string> table_row(const json& rank, std::size_t number) {
  const json& placement = rank.at("placement");
  const json& gpu = rank.at("topology");
  std::vector<std::string> neighbours;
  for (const auto& [path, count] : neighbours_of(rank))
    neighbours.push_back(fmt::format("{} by {}", count, path));
  return {std::to_string(number),
          rank.at("host"),
          placement.at("gpu_name"),
          placement.at("gpu_pci"),
          placement.at("cpus"),
          placement.at("numa"),
          gpu.contains("pcie_width")
              ? fmt::format("{}.0 x{}", gpu.value("pcie_slot_generation", 0), gpu.value("pcie_width", 0))
              : "",
          gpu.contains("nvlinks")
              ? fmt::format("{}/{}", gpu.value("nvlinks_active", 0), gpu.value("nvlinks", 0))
              : "",
          fmt::to_string(fmt::join(neighbours, ", ")),
          format_time(rank.at("clock_error_ns"))};
}

}  // namespace

Checkup check_ranks(const json& ranks) {
  std::map<std::string, json> best;
  for (const json& rank : ranks) {
    json& of_model = best.try_emplace(rank.at("placement").at("gpu_name"), json::object()).first->second;
    for (const char* key : {"pcie_width", "nvlinks_active", "nvlink_GBps"}) {
      of_model[key] = std::max(of_model.value(key, 0.0), rank.at("topology").value(key, 0.0));
    }
  }
  std::map<std::string, std::vector<int>> problems;
  std::vector<int> loose_clocks;
  for (int number = 0; number < std::ssize(ranks); ++number) {
    const json& rank = ranks[number];
    for (const std::string& problem : problems_of(rank, best.at(rank.at("placement").at("gpu_name")))) {
      problems[problem].push_back(number);
    }
    if (rank.at("clock_error_ns") > loose_clock_ns) loose_clocks.push_back(number);
  }
  Checkup checkup;
  for (const auto& [problem, chosen] : problems)
    checkup.problems.push_back(where(ranks, chosen) + ": " + problem);
  add_differences(ranks, checkup);
  if (!loose_clocks.empty()) {
    checkup.notes.push_back(
        fmt::format("{}: the clock is known to no better than {}, so shorter waits will not show.",
                    where(ranks, loose_clocks), format_time(loose_clock_ns)));
  }
  return checkup;
}

std::string checkup_text(const json& ranks, const Checkup& checkup) {
  TextTable table({{"rank", Align::right},
                   {"host"},
                   {"GPU"},
                   {"bus"},
                   {"CPUs"},
                   {"NUMA"},
                   {"PCIe"},
                   {"NVLinks"},
                   {"other GPUs"},
                   {"clock bound", Align::right}});
  double clock_error_ns = 0;
  for (std::size_t number = 0; number < ranks.size(); ++number) {
    if (number < most_table_rows) table.add(table_row(ranks[number], number));
    clock_error_ns = std::max<double>(clock_error_ns, ranks[number].at("clock_error_ns"));
  }
  std::string text = table.text();
  if (ranks.size() > most_table_rows)
    text += fmt::format("... all {} ranks are in --format json\n", ranks.size());

  const json& machine = ranks.front().at("topology");
  TextTable facts({{"on rank 0"}, {""}});
  facts.add({"processor", fmt::format("{} (cores: {}, NUMA nodes: {})", machine.value("cpu_model", ""),
                                      machine.value("cores", 0), machine.value("numa_nodes", 0))});
  for (const auto& [name, value] : settings_of(ranks.front())) facts.add({name, value});
  text += "\n" + facts.text() + "\n";
  if (ranks.size() > 1)
    text += fmt::format("All clocks are known to within {} of rank 0's.\n", format_time(clock_error_ns));
  for (const std::string& note : checkup.notes) text += fmt::format("note: {}\n", printable(note));
  for (const std::string& problem : checkup.problems)
    text += fmt::format("problem: {}\n", printable(problem));
  if (checkup.problems.empty()) text += "Nothing was found that would spoil a measurement.\n";
  return text;
}

}  // namespace crosstalk::analysis
