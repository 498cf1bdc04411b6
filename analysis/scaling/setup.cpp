#include "analysis/scaling/setup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/compare/changes.hpp"
#include "analysis/summary/json_fields.hpp"

namespace crosstalk::scaling {
namespace {

using analysis::json_fields;

constexpr const char* unknown_gpu = "unknown GPU";

/// The ranks of a launch, or of an imported point.
struct Crew {
  std::set<std::string> models;
  std::set<std::string> hosts;
};

std::string model_of(const std::string& backend, const trace::Launch& launch) {
  if (backend == "cpu") {
    const std::string model = json_fields(launch.info, "topology")["cpu_model"];
    return model.empty() ? "CPU back end" : "CPU back end on " + model;
  }
  const std::string model = json_fields(launch.info, "placement")["gpu_name"];
  return model.empty() ? unknown_gpu : model;
}

/// By launch, or by point if the run is imported.
std::map<std::size_t, Crew> crews_of(const analysis::Run& run) {
  const bool imported = run.backend() == "imported";
  trace::Selection selection{.tables = {"launches"}, .only_own_ops = true};
  if (imported) selection.tables.emplace_back("ops/point");
  std::map<std::size_t, Crew> crews;
  run.visit(selection, [&](const analysis::RankTrace& rank) {
    for (std::size_t number = 0; number < rank.launches.size(); ++number) {
      const std::string model = model_of(run.backend(), rank.launches[number]);
      const auto join = [&](Crew& crew) {
        crew.models.insert(model);
        crew.hosts.insert(rank.launches[number].host);
      };
      if (!imported) join(crews[number]);
      for (const trace::Op& op : rank.ops) join(crews[op.point]);
    }
  });
  return crews;
}

/// Options of nccl-tests and of `coll`, which are not among their points' parameters.
void add_options(const analysis::Run& run, std::uint32_t point, std::vector<std::string>& words) {
  auto settings = json_fields(run.points()[point].settings);
  if (settings["graph"] == "true") words.emplace_back("graph");
  if (settings["pacing"] == "isolated") words.emplace_back("blocking");
  const auto ops = run.ops_of(point);
  auto args = json_fields(ops.empty() ? "" : ops.front().args);
  const auto add = [&](std::string_view name, const std::string& value, std::string_view usual) {
    if (!value.empty() && value != usual) words.push_back(fmt::format("{} {}", name, value));
  };
  add("aggregate", args["aggregate"], "1");
  add("split", args["split"], "none");
  add("devices", settings["devices"], "1");
  add("via", ops.empty() ? "" : ops.front().via, "nccl");
}

}  // namespace

std::vector<Setup> setups(const analysis::Run& run) {
  const bool imported = run.backend() == "imported";
  std::map<std::size_t, Crew> crews = crews_of(run);
  std::map<std::size_t, std::vector<std::string>> faults;
  for (std::size_t launch = 0; launch < run.launches().size(); ++launch) {
    faults[launch] = analysis::json_items(json_fields(run.launches()[launch].info)["faults"]);
  }
  std::vector<Setup> found;
  for (std::uint32_t point = 0; point < run.points().size(); ++point) {
    const auto launch = static_cast<std::size_t>(run.points()[point].launch);
    Crew& crew = crews[imported ? point : launch];
    if (imported && json_fields(run.points()[point].settings)["hosts_known"] == "false") {
      crew.hosts.clear();
      if (crew.models.size() > 1) crew.models.erase(unknown_gpu);
    }
    std::vector<std::string> words{fmt::to_string(fmt::join(crew.models, " + "))};
    if (imported || run.points()[point].scenario == "coll") add_options(run, point, words);
    for (const std::string& fault : faults[launch]) words.push_back("injected " + fault);
    found.push_back({fmt::to_string(fmt::join(words, ", ")), static_cast<int>(crew.hosts.size())});
  }
  return found;
}

std::vector<std::string> other_differences(const analysis::Run& base, const analysis::Run& other) {
  std::vector<std::string> differences;
  for (const auto& [what, was, is] : compare::changes({&base, 1}, {&other, 1})) {
    // The size of a job changes these by itself.
    const bool of_size = what.starts_with("environment.SLURM_") || what == "environment.CUDA_VISIBLE_DEVICES";
    if (what.starts_with("scenario.")) {
      differences.push_back(fmt::format("the text of {}", what));
    } else if (what.starts_with("versions.") || (what.starts_with("environment.") && !of_size)) {
      differences.push_back(
          fmt::format("{} ({} and {})", what, was.empty() ? "none" : was, is.empty() ? "none" : is));
    }
  }
  return differences;
}

std::vector<std::string> mixed_versions(const analysis::Run& run) {
  std::vector<std::string> mixed;
  if (run.backend() != "imported" || run.launches().empty()) return mixed;
  for (const auto& [name, versions] : json_fields(run.launches().front().info, "versions")) {
    if (versions.contains(", ")) mixed.push_back(fmt::format("versions.{} ({})", name, versions));
  }
  return mixed;
}

}  // namespace crosstalk::scaling
