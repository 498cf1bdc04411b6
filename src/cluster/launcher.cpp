#include "cluster/launcher.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <string_view>

#include "core/error.hpp"
#include "core/recorded_variables.hpp"
#include "core/text.hpp"

namespace crosstalk::cluster {
namespace {

struct LauncherVariables {
  const char* name;
  const char* rank;
  const char* tasks;
  const char* node_tasks;
  std::array<const char*, 2> job;
};

// mpirun first: inside an allocation its tasks inherit Slurm's variables, which are not about them.
// A batch script has SLURM_PROCID and SLURM_NTASKS too, but only a step has SLURM_STEP_NUM_TASKS.
constexpr std::array known_launchers{
    LauncherVariables{"mpirun",
                      "OMPI_COMM_WORLD_RANK",
                      "OMPI_COMM_WORLD_SIZE",
                      "OMPI_COMM_WORLD_LOCAL_SIZE",
                      {"PMIX_NAMESPACE", ""}},
    LauncherVariables{"mpirun", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", {"PMI_JOBID", ""}},
    LauncherVariables{"srun",
                      "SLURM_PROCID",
                      "SLURM_STEP_NUM_TASKS",
                      "SLURM_STEP_TASKS_PER_NODE",
                      {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};

/// MPICH's launcher names no job, but its proxy on each node, at the other end of PMI_FD, is told the
/// address of mpiexec.
std::string hydra_address() {
  const char* socket = std::getenv("PMI_FD");
  ucred proxy{};
  socklen_t size = sizeof proxy;
  if (socket == nullptr || getsockopt(static_cast<int>(std::strtol(socket, nullptr, 10)), SOL_SOCKET,
                                      SO_PEERCRED, &proxy, &size) != 0)
    return "";
  std::ifstream words(fmt::format("/proc/{}/cmdline", proxy.pid));
  std::string word;
  while (std::getline(words, word, '\0') && word != "--control-port") {
  }
  return std::getline(words, word, '\0') ? word : "";
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

Environment recordable(const Environment& environment) {
  Environment kept;
  for (const std::string_view name : split(recorded_variables, ' ')) {
    if (const auto found = environment.find(name); found != environment.end()) kept.insert(*found);
  }
  return kept;
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

Launcher find_launcher(const Environment& environment) {
  const auto text = [&](const char* name) {
    const auto found = environment.find(name);
    return found == environment.end() ? std::string() : found->second;
  };
  const auto number = [&](const char* name, int value) {
    const std::string digits = text(name);
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
  };
  for (const LauncherVariables& known : known_launchers) {
    if (!environment.contains(known.tasks)) continue;
    Launcher launcher{known.name, number(known.rank, 0), number(known.tasks, 1), text(known.job[0])};
    if (environment.contains(known.job[1])) launcher.job += "." + text(known.job[1]);
    launcher.one_node = number(known.node_tasks, 0) == launcher.tasks;
    return launcher;
  }
  return {};
}

std::string name_of_launch() {
  const std::string job = find_launcher(current_environment()).job;
  return job.empty() ? hydra_address() : job;
}

void check_launch(const Launcher& launcher, int mpi_size) {
  if (launcher.tasks <= 1 || mpi_size > 1) return;
  throw InputError(fmt::format(
      "{} started {} tasks, but MPI sees one: each would run a job of its own. {}", launcher.name,
      launcher.tasks,
      launcher.name == "srun"
          ? "Use 'srun --mpi=pmix' ('srun --mpi=list' shows the plugins), or mpirun inside the allocation."
          : "Use the mpirun of the MPI library that Crosstalk was built with."));
}

}  // namespace crosstalk::cluster
