#pragma once

#include <mpi.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/handle.hpp"
#include "device/inventory.hpp"
#include "plan/point.hpp"
#include "run/faults.hpp"
#include "trace/schema.hpp"

namespace crosstalk::run {

struct ExecutorOptions {
  MPI_Comm world = MPI_COMM_NULL;  // with MPI_THREAD_MULTIPLE, returning errors
  std::vector<int> node_of_rank;
  device::Backend backend = device::Backend::cpu;
  /// The GPUs that are this rank's alone (or the one that it shares), the bound one first. A point that wants
  /// more devices than every rank has here uses partitions of the first.
  std::vector<device::Gpu> gpus;
  int ranks_per_device = 1;       // above 1 with --share-gpu; on the CPU back end, the ranks of the node
  bool share_gpu = false;         // some ranks of the job share a GPU
  std::optional<int> iterations;  // --iterations
  Duration timeout{};
  std::vector<Fault> faults;
};

/// How the executor reports to the job while it measures.
class Supervisor : Pinned {
 public:
  virtual ~Supervisor() = default;
  /// Every rank enters the same steps in the same order. This one may rightly last `expected`.
  /// `phase` is a literal: "set-up", "measuring" or "verifying".
  virtual void step(const char* phase, Duration expected) = 0;
  /// Within the step, this rank is about to issue op `op` (index in the point) of `iteration`. Called for
  /// every op in timed regions, from the first issuing thread: it may only store to relaxed atomics.
  virtual void position(int op, std::int64_t iteration) = 0;
  /// Called outside timed regions. Returns whether this rank wants to stop; the executor makes the ranks
  /// agree.
  virtual bool between_batches() = 0;
};

/// Measures points. Construction, destruction and every method are collective. If a method throws, the other
/// ranks may be anywhere: do not destroy the executor, but save the trace and end the process.
class Executor : Pinned {
 public:
  Executor(ExecutorOptions options, Supervisor& supervisor);
  ~Executor();

  /// Announces the coming points, so that memory is allocated once. Returns for each the reason why it
  /// will not fit in memory, with the bytes needed and free, or "".
  std::vector<std::string> expect(std::span<const plan::Point> points);

  /// Not collective. Tells of a point that an earlier launch measured, with the passes of its matched loads
  /// by op name, so that the points which are set against it do the same work.
  void recall(const plan::Point& point, const std::map<std::string, std::int64_t>& passes);

  /// Gives one row of `points` (all but follow_up, cycle and launch) and the rows that belong to it, numbered
  /// from `point_row` and `first_op_row`. All ranks get the same status. Gives nothing if they agreed to
  /// stop.
  std::optional<trace::Rows> measure(const plan::Point& point, std::uint32_t point_row,
                                     std::uint32_t first_op_row);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Of the libraries that the back end's transfers use, by name.
std::map<std::string, std::string> library_versions(device::Backend backend);

}  // namespace crosstalk::run
