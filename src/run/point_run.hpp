#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "run/batch.hpp"
#include "run/cpu_conditions.hpp"
#include "run/matching.hpp"
#include "run/recording.hpp"
#include "run/sampler.hpp"

namespace crosstalk::run {

/// A point from the moment that its ops exist: trials, calibration, sampling and the check of its data.
/// It holds threads and graphs, so after any exception but Unsupported it must not be destroyed.
class PointRun : Pinned {
 public:
  PointRun(Stage& stage, const transport::Agreement& agreement, Supervisor& supervisor,
           const ExecutorOptions& options, std::uint32_t point_row, std::uint32_t first_op_row);

  /// Collective. Runs each op once, and measures nothing.
  void try_ops(std::span<const Duration> longest);
  /// Collective. `longest` has each op's pessimistic time. Gives the point's outcome, or nothing if it was
  /// stopped.
  std::optional<trace::Point> run(std::span<const Duration> longest, MatchedPasses& matched);
  trace::Rows finish(trace::Point outcome) { return recording_.finish(std::move(outcome)); }

 private:
  struct Alone {
    double mine_ns = 0;  // this rank's quickest, which other work on the machine cannot inflate
    double slowest_ns = 0;
  };

  void try_op(int op, Duration longest);
  Alone time_alone(int op);
  void match_load(int op, MatchedPasses& matched);
  void inject(const Fault& fault);
  trace::Point verify();
  [[nodiscard]] Duration iteration_time() const;
  [[nodiscard]] bool has_fault(Fault::Kind kind) const;
  void read_clocks();

  Stage& stage_;
  const ExecutorOptions& options_;
  std::vector<Program> programs_;
  Recording recording_;
  std::vector<Duration> op_times_;  // of the slowest rank, as last seen
  Crew crew_;
  Scene scene_;
  std::optional<CpuConditions> conditions_;
  std::optional<Sampler> sampler_;
  std::unique_ptr<Batch> batch_;  // outside sampling
};

}  // namespace crosstalk::run
