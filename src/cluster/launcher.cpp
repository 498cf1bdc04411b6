#include "cluster/launcher.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string_view>

#include "core/error.hpp"
#include "core/text.hpp"

namespace crosstalk::cluster {
namespace {

// Whole names only: a prefix such as NCCL_ would also let NCCL_PLUGIN_TOKEN through.
constexpr std::string_view recorded_variables =
    "CUBLAS_WORKSPACE_CONFIG CUDA_DEVICE_MAX_CONNECTIONS CUDA_DEVICE_ORDER CUDA_LAUNCH_BLOCKING "
    "CUDA_MODULE_LOADING CUDA_MPS_ACTIVE_THREAD_PERCENTAGE CUDA_VISIBLE_DEVICES NVIDIA_TF32_OVERRIDE "
    "NCCL_ALGO NCCL_BUFFSIZE NCCL_CGA_CLUSTER_SIZE NCCL_CHECK_POINTERS NCCL_COLLNET_ENABLE "
    "NCCL_COMM_BLOCKING "
    "NCCL_CROSS_NIC NCCL_CTA_POLICY NCCL_CUMEM_ENABLE NCCL_CUMEM_HOST_ENABLE NCCL_DEBUG NCCL_DEBUG_SUBSYS "
    "NCCL_DMABUF_ENABLE NCCL_GDRCOPY_ENABLE NCCL_GRAPH_FILE NCCL_GRAPH_MIXING_SUPPORT NCCL_GRAPH_REGISTER "
    "NCCL_HOSTID NCCL_IB_ADAPTIVE_ROUTING NCCL_IB_AR_THRESHOLD NCCL_IB_DISABLE NCCL_IB_GID_INDEX NCCL_IB_HCA "
    "NCCL_IB_MERGE_NICS NCCL_IB_PCI_RELAXED_ORDERING NCCL_IB_QPS_PER_CONNECTION NCCL_IB_RETRY_CNT NCCL_IB_SL "
    "NCCL_IB_SPLIT_DATA_ON_QPS NCCL_IB_TC NCCL_IB_TIMEOUT NCCL_IGNORE_CPU_AFFINITY NCCL_LAUNCH_MODE "
    "NCCL_LAUNCH_ORDER_IMPLICIT NCCL_LL128_BUFFSIZE NCCL_LL_BUFFSIZE NCCL_LOCAL_REGISTER NCCL_MAX_CTAS "
    "NCCL_MAX_NCHANNELS NCCL_MAX_P2P_NCHANNELS NCCL_MIN_CTAS NCCL_MIN_NCHANNELS NCCL_MIN_P2P_NCHANNELS "
    "NCCL_MNNVL_ENABLE NCCL_NCHANNELS_PER_NET_PEER NCCL_NET NCCL_NET_GDR_LEVEL NCCL_NET_GDR_READ "
    "NCCL_NET_PLUGIN NCCL_NET_SHARED_BUFFERS NCCL_NSOCKS_PERTHREAD NCCL_NTHREADS NCCL_NVB_DISABLE "
    "NCCL_NVLS_ENABLE NCCL_P2P_DISABLE NCCL_P2P_LEVEL NCCL_P2P_LL_THRESHOLD NCCL_P2P_NET_CHUNKSIZE "
    "NCCL_P2P_PXN_LEVEL NCCL_PROFILER_PLUGIN NCCL_PROTO NCCL_PXN_DISABLE NCCL_RAS_ENABLE "
    "NCCL_RUNTIME_CONNECT "
    "NCCL_SHM_DISABLE NCCL_SOCKET_FAMILY NCCL_SOCKET_IFNAME NCCL_SOCKET_NTHREADS NCCL_THREAD_THRESHOLDS "
    "NCCL_TOPO_FILE NCCL_TUNER_PLUGIN NCCL_WIN_ENABLE "
    "OMPI_MCA_btl OMPI_MCA_btl_tcp_if_include OMPI_MCA_coll OMPI_MCA_hwloc_base_binding_policy "
    "OMPI_MCA_mpi_yield_when_idle OMPI_MCA_mtl OMPI_MCA_osc OMPI_MCA_pml OMPI_MCA_rmaps_base_mapping_policy "
    "MPICH_GPU_SUPPORT_ENABLED UCX_MEMTYPE_CACHE UCX_NET_DEVICES UCX_RNDV_SCHEME UCX_RNDV_THRESH UCX_TLS "
    "FI_CXI_DISABLE_HOST_REGISTER FI_EFA_USE_DEVICE_RDMA FI_MR_CACHE_MONITOR FI_PROVIDER "
    "SLURM_CLUSTER_NAME SLURM_CPUS_PER_TASK SLURM_CPU_BIND_TYPE SLURM_GPUS_ON_NODE SLURM_GPUS_PER_TASK "
    "SLURM_JOB_ID SLURM_JOB_NUM_NODES SLURM_JOB_PARTITION SLURM_MPI_TYPE SLURM_RESTART_COUNT SLURM_STEP_ID";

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
