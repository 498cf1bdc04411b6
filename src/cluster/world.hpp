#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/handle.hpp"
#include "transport/mpi/agreement.hpp"
#include "transport/mpi/calls.hpp"

namespace crosstalk::cluster {

/// Thrown on every rank at the same place, with the same message. Rank 0 prints it, and MPI can be
/// finalised in the ordinary way.
struct JobError : std::runtime_error {
  JobError(ExitStatus exit_status, const std::string& message)
      : runtime_error(message), status(exit_status) {}
  ExitStatus status;
};

/// Sets the environment that MPI, hwloc and CUDA read once. Call it before any thread starts.
void prepare_process();

/// The ranks of the job. It works with and without a launcher, and there is one in a process.
/// Construction and every method that is not an accessor are collective.
class World : public transport::Agreement, Pinned {
 public:
  /// Starts MPI with MPI_THREAD_MULTIPLE and returned errors. If the launcher started several tasks that
  /// MPI did not join into one job, the first throws InputError and the others exit quietly.
  World();
  /// Not a destructor, which would run during unwinding while other ranks are elsewhere.
  void finalize();

  /// A node is the ranks that can share memory, whatever their host names. Nodes count up by lowest rank.
  [[nodiscard]] const std::vector<int>& node_of_rank() const { return node_of_rank_; }
  [[nodiscard]] int node() const { return node_of_rank_[rank()]; }
  [[nodiscard]] int nodes() const { return static_cast<int>(host_of_node_.size()); }
  /// The ranks of this node, ascending.
  [[nodiscard]] const std::vector<int>& node_ranks() const { return node_ranks_; }
  /// This rank's index in node_ranks().
  [[nodiscard]] int local_rank() const { return local_rank_; }
  [[nodiscard]] const std::string& host() const { return host_of(rank()); }
  [[nodiscard]] const std::string& host_of(int rank) const { return host_of_node_[node_of_rank_[rank]]; }

  [[nodiscard]] std::vector<int> all_gather(int value) const;
  /// Every rank's bytes on rank 0, and nothing elsewhere.
  [[nodiscard]] std::vector<std::string> gather(std::string_view bytes) const;
  /// The bytes of each of node_ranks(), on all of them.
  [[nodiscard]] std::vector<std::string> share_on_node(std::string_view bytes) const;

  /// Runs `work`, which must not be collective, on every rank. If it throws on any, all throw one JobError
  /// with the lowest such rank's message.
  void together(const std::function<void()>& work) const;
  /// Throws a JobError that names `what`, two ranks and the `fix` unless `value` is the same on all ranks.
  void require_same(std::string_view what, const std::string& value, std::string_view fix) const;

 private:
  MPI_Comm node_comm_ = MPI_COMM_NULL;
  int local_rank_ = 0;
  std::vector<int> node_of_rank_;
  std::vector<int> node_ranks_;
  std::vector<std::string> host_of_node_;
};

}  // namespace crosstalk::cluster
