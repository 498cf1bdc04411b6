#pragma once

// Synthetic runs with known answers, for tests and benchmarks.
//
//   TempFolder folder;
//   RunBuilder builder(4);
//   builder.add({.label = "size=1MiB", .ops = {compute("gemm", 500'000), collective("sum", 1 << 20,
//   80'000)}}); builder.write(folder.path());

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/handle.hpp"
#include "trace/schema.hpp"

namespace crosstalk::support {

/// Which execution of an op is asked about.
struct At {
  int rank = 0;
  int iteration = 0;  // traced and quiet iterations each count from 0
  bool alone = false;
  bool traced = true;
};

/// Nanoseconds. It is asked more than once, so it must depend on its argument only: see noise().
using Timing = std::function<std::int64_t(At)>;
Timing constant(std::int64_t ns);
/// Uniform in [0, 1), and always the same for the same arguments.
double noise(At at, std::uint64_t seed = 0);

struct OpSpec {
  /// `point` and `variant` are filled in, and `group_size` if it is 0.
  trace::Op op;
  /// Negative where the rank takes no part. Communication ends this long after the last rank of its
  /// `meeting` has started it.
  Timing duration;
  Timing delay = constant(0);  // between the end of the lane's previous op and the start
  /// Changes the row for one rank: group, peers, bytes.
  std::function<void(int rank, trace::Op&)> on_rank;
  /// Ranks with the same number wait for each other in communication. By default, the op's group.
  std::function<int(int rank)> meeting;
};

/// A `spin` on the lane "compute".
OpSpec compute(std::string name, Timing duration);
OpSpec compute(std::string name, std::int64_t ns);
/// An `all_reduce` via mpi on the lane "comm", with alg_bytes = bytes and bus_factor = 1.
OpSpec collective(std::string name, std::int64_t bytes, Timing duration);
OpSpec collective(std::string name, std::int64_t bytes, std::int64_t ns);

/// Lanes run side by side, and the ops of a lane in turn. All ranks start an iteration together, when the
/// slowest has ended the one before; a rank's batch ends with its own last op.
struct PointSpec {
  std::string scenario = "test";
  std::string params = "{}";
  std::string label;
  std::vector<OpSpec> ops;
  int batches = 10;           // quiet ones, and as many traced ones, in turn
  int iterations = 10;        // in each batch
  bool isolate = false;       // adds a variant for each lane
  std::string status = "ok";  // an unsupported point has no batches or events
  std::string reason;
  std::string settings = R"({"pacing":"joined"})";
};

class RunBuilder {
 public:
  explicit RunBuilder(int ranks);

  std::string run_id = "synthetic";
  std::string backend = "cpu";
  int ranks_per_host = 8;  // on node0, node1, ...
  /// Rank r's clock is r times this behind rank 0's, and /clock says so.
  std::int64_t clock_step_ns = 1'000'000'007;
  std::int64_t clock_error_ns = 100;
  /// Scenarios that points name and that are not here get a plain row.
  std::vector<trace::Scenario> scenarios;

  RunBuilder& add(PointSpec point);

  [[nodiscard]] trace::Header header(int rank) const;
  [[nodiscard]] trace::Rows rows(int rank) const;
  /// Writes every rank, one at a time. `edit` may change anything first, or add telemetry and stalls.
  void write(const std::filesystem::path& folder,
             const std::function<void(trace::Header&, trace::Rows&)>& edit = {}) const;

 private:
  class Simulation;
  int ranks_;
  std::vector<std::shared_ptr<const Simulation>> points_;
};

/// Writes the whole file of `header.rank` at once, with `header.complete`, creating `folder` if need be.
void write_trace(const std::filesystem::path& folder, const trace::Header& header, trace::Rows rows);

/// A new folder under the system's temporary one, removed with all that is in it.
class TempFolder : Pinned {
 public:
  TempFolder();
  ~TempFolder();
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace crosstalk::support
