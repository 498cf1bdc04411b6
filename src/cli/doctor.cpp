#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "analysis/diagnose/checkup.hpp"
#include "cli/commands.hpp"
#include "cluster/clock_sync.hpp"
#include "cluster/launch_info.hpp"
#include "cluster/nvml_topology.hpp"
#include "cluster/watchdog.hpp"
#include "core/json_text.hpp"
#include "core/units.hpp"
#include "run/executor.hpp"

namespace crosstalk::cli {
namespace {

/// Places the ranks as `run` would. What `run` would refuse is a problem here, and the check goes on.
cluster::Placement place_anyway(const cluster::World& world, cluster::PlacementOptions options,
                                std::vector<std::string>& problems) {
  for (;;) {
    try {
      return cluster::place(world, options);
    } catch (const cluster::JobError& error) {
      if (options.backend == device::Backend::cpu) throw;
      if (problems.empty() || problems.back() != error.what()) problems.emplace_back(error.what());
      if (std::exchange(options.share_gpu, true)) options.backend = device::Backend::cpu;
    }
  }
}

/// The loader's objection, or "".
std::string nccl_problem(const cluster::World& world) try {
  const SharedLibrary nccl("libnccl.so.2");
  return "";
} catch (const RunError& error) {
  return fmt::format("on {}: {}", world.host(), error.what());
}

std::string describe_rank(const cluster::World& world, const cluster::Placement& placement,
                          analysis::Checkup& checkup) {
  nlohmann::json rank = cluster::describe_launch(world, placement, run::library_versions(placement.backend));
  rank["rank"] = world.rank();
  rank["host"] = world.host();
  rank["clock_error_ns"] = cluster::ClockSync(world).measure().error_ns;
  rank["gpu_processes"] = nlohmann::json::array();
  std::string nvml_problem;
  if (!placement.gpus.empty()) {
    const cluster::Nvml nvml;
    rank["gpu_processes"] = cluster::gpu_processes(nvml, placement.gpus.front().uuid);
    nvml_problem = nvml.problem();
  }
  if (const std::string first = world.first(nvml_problem); !first.empty()) {
    checkup.notes.push_back("without NVML, links cannot be checked and runs will have no telemetry: " +
                            first);
  }
  if (const std::string first = world.first(placement.gpus.empty() ? "" : nccl_problem(world));
      !first.empty())
    checkup.problems.push_back(first);
  return json_text(rank);
}

ExitStatus examine(const cluster::World& world, const cluster::PlacementOptions& options, bool as_json) {
  analysis::Checkup own;
  const cluster::Placement placement = place_anyway(world, options, own.problems);
  own.problems.insert(own.problems.end(), placement.warnings.begin(), placement.warnings.end());
  if (placement.backend == device::Backend::cpu && !options.backend && own.problems.empty()) {
    own.notes.push_back(
        fmt::format("there is no NVIDIA GPU or driver here, so runs will use the CPU device, which is for "
                    "trying scenarios and "
                    "says nothing about GPUs. Analysis needs no GPU. This program was built {} CUDA.",
                    placement.inventory.built_with_cuda ? "with" : "without"));
  }
  const std::vector<std::string> descriptions = world.gather(describe_rank(world, placement, own));
  if (!world.is_root()) return ExitStatus::fine;

  auto ranks = nlohmann::json::array();
  for (const std::string& description : descriptions) ranks.push_back(nlohmann::json::parse(description));
  analysis::Checkup checkup = analysis::check_ranks(ranks);
  checkup.problems.insert(checkup.problems.begin(), own.problems.begin(), own.problems.end());
  checkup.notes.insert(checkup.notes.begin(), own.notes.begin(), own.notes.end());
  if (as_json) {
    const nlohmann::json all{{"problems", checkup.problems}, {"notes", checkup.notes}, {"ranks", ranks}};
    fmt::print("{}\n", json_text(all, 2));
  } else {
    fmt::print("{}", analysis::checkup_text(ranks, checkup));
  }
  return checkup.problems.empty() ? ExitStatus::fine : ExitStatus::finding;
}

}  // namespace

ExitStatus doctor_command(Arguments& arguments) {
  std::string backend = "auto";
  std::string format = "table";
  std::string timeout = "60s";
  cluster::PlacementOptions options;
  arguments.add("--backend", backend, "As for run").choices({"auto", "cuda", "cpu"});
  arguments.flag("--share-gpu", options.share_gpu, "Ranks are meant to share a GPU");
  arguments.flag("--keep-binding", options.keep_binding, "Leave each rank's CPUs as the launcher set them");
  arguments.add("--format", format, "How to print the result").choices({"table", "json"});
  arguments.add("--timeout", timeout, "Give up when a rank does not answer for this long").value_name("TIME");
  arguments.parse({"crosstalk doctor",
                   "srun --mpi=pmix --nodes=4 --ntasks-per-node=8 --gpus-per-node=8 crosstalk doctor"});
  if (backend != "auto") options.backend = backend == "cuda" ? device::Backend::cuda : device::Backend::cpu;

  cluster::prepare_process();
  cluster::Watchdog watchdog(std::max<Duration>(parse_duration(timeout), std::chrono::seconds(1)));
  cluster::World world;
  watchdog.step("examining the ranks");
  const ExitStatus status = examine(world, options, format == "json");
  watchdog.step("shut-down");
  world.finalize();
  return status;
}

}  // namespace crosstalk::cli
