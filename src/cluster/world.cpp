#include "cluster/world.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <thread>
#include <utility>

#include "cluster/launcher.hpp"
#include "device/inventory.hpp"

namespace crosstalk::cluster {
namespace {

/// Each rank's bytes, on rank 0 of `comm` or on all of its ranks.
std::vector<std::string> collect_bytes(MPI_Comm comm, std::string_view bytes, bool everywhere) {
  int rank = 0;
  int size = 0;
  CROSSTALK_MPI_CALL(MPI_Comm_rank, comm, &rank);
  CROSSTALK_MPI_CALL(MPI_Comm_size, comm, &size);
  const int length = static_cast<int>(bytes.size());
  std::vector<int> lengths(everywhere || rank == 0 ? size : 0);
  if (everywhere) {
    CROSSTALK_MPI_CALL(MPI_Allgather, &length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm);
  } else {
    CROSSTALK_MPI_CALL(MPI_Gather, &length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, comm);
  }
  const std::int64_t total = std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0});
  if (total > INT_MAX) throw RunError("the ranks' descriptions exceed the 2 GiB that MPI can gather");
  std::vector<int> offsets(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
  std::string all(total, '\0');
  if (everywhere) {
    CROSSTALK_MPI_CALL(MPI_Allgatherv, bytes.data(), length, MPI_CHAR, all.data(), lengths.data(),
                       offsets.data(), MPI_CHAR, comm);
  } else {
    CROSSTALK_MPI_CALL(MPI_Gatherv, bytes.data(), length, MPI_CHAR, all.data(), lengths.data(),
                       offsets.data(), MPI_CHAR, 0, comm);
  }
  std::vector<std::string> pieces;
  pieces.reserve(lengths.size());
  for (std::size_t i = 0; i < lengths.size(); ++i) pieces.push_back(all.substr(offsets[i], lengths[i]));
  return pieces;
}

MPI_Comm start_mpi() {
  int provided = 0;
  CROSSTALK_MPI_CALL(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  if (provided < MPI_THREAD_MULTIPLE) {
    throw RunError("this MPI does not give MPI_THREAD_MULTIPLE; use one that was built with thread support");
  }
  CROSSTALK_MPI_CALL(MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CROSSTALK_MPI_CALL(MPI_Comm_set_errhandler, MPI_COMM_SELF, MPI_ERRORS_RETURN);
  return MPI_COMM_WORLD;
}

void refuse_unjoined_tasks(int size) {
  const Launcher launcher = find_launcher(current_environment());
  try {
    check_launch(launcher, size);
  } catch (const InputError&) {
    MPI_Finalize();
    if (launcher.rank == 0) throw;
    // The first exit makes the launcher kill the task that has the message to print.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::_Exit(std::to_underlying(ExitStatus::usage));
  }
}

}  // namespace

void prepare_process() {
  device::prepare_environment();
  // These hwloc plug-ins open every GPU and look for an X display.
  setenv("HWLOC_COMPONENTS", "-gl,-opencl", 0);
  const Environment environment = current_environment();
  const Launcher launcher = find_launcher(environment);
  if (launcher.name.empty()) setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);  // no daemon
  // Open MPI spends 0.2 s looking for fabric adapters. Spare a one-node job that, if the node has none.
  std::error_code ignored;
  const bool fabric =
      std::filesystem::exists("/dev/infiniband", ignored) || std::filesystem::exists("/dev/cxi0", ignored);
  if (launcher.one_node && !fabric && !environment.contains("OMPI_MCA_pml")) {
    setenv("OMPI_MCA_mtl", "^psm,psm2,ofi", 0);
  }
}

World::World() : Agreement(start_mpi()) {
  refuse_unjoined_tasks(size());

  CROSSTALK_MPI_CALL(MPI_Comm_split_type, comm(), MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &node_comm_);
  CROSSTALK_MPI_CALL(MPI_Comm_rank, node_comm_, &local_rank_);
  int leader = rank();
  CROSSTALK_MPI_CALL(MPI_Bcast, &leader, 1, MPI_INT, 0, node_comm_);
  const std::vector<int> leaders = all_gather(leader);
  // Every rank knows every host, because any of them may have to name a dead one.
  std::vector<std::string> hosts = collect_bytes(comm(), leader == rank() ? host_name() : "", true);
  for (int other = 0; other < size(); ++other) {
    const bool leads = leaders[other] == other;
    node_of_rank_.push_back(leads ? nodes() : node_of_rank_[leaders[other]]);
    if (leads) host_of_node_.push_back(std::move(hosts[other]));
    if (leaders[other] == leader) node_ranks_.push_back(other);
  }
}

void World::finalize() {
  CROSSTALK_MPI_CALL(MPI_Comm_free, &node_comm_);
  transport::check_mpi(MPI_Finalize(), "MPI_Finalize");
}

std::vector<int> World::all_gather(int value) const {
  std::vector<int> values(size());
  CROSSTALK_MPI_CALL(MPI_Allgather, &value, 1, MPI_INT, values.data(), 1, MPI_INT, comm());
  return values;
}

std::vector<std::string> World::gather(std::string_view bytes) const {
  return collect_bytes(comm(), bytes, false);
}

std::vector<std::string> World::share_on_node(std::string_view bytes) const {
  return collect_bytes(node_comm_, bytes, true);
}

void World::together(const std::function<void()>& work) const {
  std::string problem;  // the exit status as one byte, then the message
  try {
    work();
  } catch (const InputError& error) {
    problem = static_cast<char>(ExitStatus::usage) + std::string(error.what());
  } catch (const std::exception& error) {
    problem = static_cast<char>(ExitStatus::failure) + std::string(error.what());
  }
  const auto speaker = static_cast<int>(min(problem.empty() ? size() : rank()));
  if (speaker == size()) return;
  const std::string shared = broadcast(problem, speaker);
  const auto status = static_cast<ExitStatus>(shared.front());
  // Bad input that all ranks found alike needs no address.
  const bool general = !any(problem != shared) && status == ExitStatus::usage;
  throw JobError(status, general
                             ? shared.substr(1)
                             : fmt::format("rank {} on {}: {}", speaker, host_of(speaker), shared.substr(1)));
}

void World::require_same(std::string_view what, const std::string& value, std::string_view fix) const {
  const std::string expected = broadcast(value);
  const std::string problem = first(
      value == expected ? ""
                        : fmt::format("the ranks have different {}: rank 0 on {} has {}, but rank {} on "
                                      "{} has {}. {}",
                                      what, host_of(0), expected, rank(), host(), value, fix));
  if (!problem.empty()) throw JobError(ExitStatus::usage, problem);
}

}  // namespace crosstalk::cluster
