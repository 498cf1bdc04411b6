#pragma once

// The timings of one point on all ranks, and what they say of each device, link and group.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/diagnose/survey.hpp"
#include "trace/schema.hpp"

namespace crosstalk::analysis {

/// One op on one unit that takes part in it.
struct Trail {
  std::size_t unit = 0;
  int job_device = 0;  // as `partners` counts
  int group = 0;
  std::int64_t bytes = 0;
  double flops = 0;
  std::vector<int> sends_to;
  std::vector<int> partners;  // senders and receivers; none in a collective
  double clock_error_ns = 0;
  // By iteration; all tracks of an op hold the same ones. An imported point has one, its mean.
  std::vector<double> start_ns;  // on the common clock
  std::vector<double> duration_ns;
  std::vector<double> batch_start_ns;  // of the rank's traced batches, ascending
};

struct TrackedOp {
  trace::Op op;               // the columns that all ranks share
  std::string work;           // its kind; for a copy, "pinned to device copy"
  bool one_by_one = false;    // one device serves its partners in turn, so their times rightly differ
  std::vector<Trail> tracks;  // by job_device
};

/// The samples of one subject in one op.
struct Measure {
  Aspect::Scope scope = Aspect::Scope::device;
  Subject subject;
  std::string peers;  // their kind: "NVIDIA H100", "between nodes"
  std::string role;   // what else must be the same for a comparison
  std::vector<double> samples_ns;
  double bias_ns = 0;  // what the error of the clocks could explain
};

/// For compute and copies, each device's durations. For communication, each link's or group's time from the
/// last arrival to the end, which leaves out waiting.
std::vector<Measure> measure_speed(std::span<const Unit> units, const TrackedOp& op);

/// How late each device is at `anchor`, one of `ops`, by its own fault: the smaller of how long after the
/// others it arrives, and how much longer than they it had nothing running since its previous arrival. A rank
/// that was kept waiting, or whose compute is slow, arrives late but was not idle.
std::vector<Measure> measure_lateness(std::span<const Unit> units, std::span<const TrackedOp> ops,
                                      const TrackedOp& anchor);

}  // namespace crosstalk::analysis
