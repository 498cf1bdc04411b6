#pragma once

// The trace format, once. Each table is a struct for one row; columns.hpp names their datasets.
// Times are integer nanoseconds on the rank's own monotonic clock. docs/trace.md describes it for users.

#include <cstdint>
#include <string>
#include <vector>

namespace crosstalk::trace {

constexpr int format_version = 1;
constexpr int most_ranks = 1 << 22;
/// The host of an imported rank that its log does not list.
constexpr const char* unknown_host = "unknown";

/// The root attributes of a rank's file.
struct Header {
  std::string run_id;
  std::int32_t rank = 0;
  std::int32_t world_size = 1;
  std::string host;
  std::string backend;  // cuda, cpu or imported
  bool complete = false;
};

/// One start of the job: the first, and each --resume.
struct Launch {
  std::string host;
  std::string started;  // UTC, ISO 8601
  std::string info;     // JSON: command, versions, placement, topology, environment, faults
};

/// Scenarios, points and the first block of Op columns are the same, row for row, on every rank.
struct Scenario {
  std::string name;
  std::string title;
  std::string text;      // the file as read
  std::string resolved;  // JSON: {"axes": [names], "params": {...}, "verdicts": [{"kind": ..., keys}]}
};

struct Point {
  std::string scenario;
  std::string params;      // JSON object: every parameter and case name; sizes in bytes, durations as "500us"
  std::string label;       // the values that vary in the sweep: "load=gemm size=4MiB"
  std::string status;      // ok, unsupported or failed
  std::string reason;      // why it is not ok
  std::string settings;    // JSON object: the [measure] keys in force, and "lanes": [{name, streams, ...}]
  std::string stop;        // why sampling ended: converged, budget or iterations
  std::int64_t wrong = 0;  // wrong elements (bytes, for ops that only move data) on all ranks; -1 unchecked
  std::int32_t follow_up = 0;  // 1 if a verdict asked for this point, to confirm a result
  std::int32_t cycle = 0;      // pass of a soak
  std::int32_t launch = 0;     // row of /launches
  std::int64_t begin_ns = 0;
  std::int64_t end_ns = 0;
};

/// An op of a point, in one variant, on one device. Unsupported points have these rows too.
/// A rank that takes no part in an op has its row and no events for it.
struct Op {
  std::uint32_t point = 0;
  std::string name;  // unique in the variant; copies made by `repeat` or a loop end in ".0", ".1", ...
  std::string kind;
  std::string lane;
  std::string variant;      // "" with all lanes together, otherwise the lane that ran alone
  std::int32_t device = 0;  // within the rank
  std::string role;         // compute, communication, copy (within a device or with its host) or host
  std::string via;          // nccl, p2p, mpi, or "" for an op that is not communication
  std::string timer;        // stamps, events, host or cupti
  std::string args;         // JSON object: the op's keys, with sizes in bytes and durations in ns
  std::string after;        // JSON: [{"op": row, "back": iterations, "edge": "event" | "host" | "join"}]
  // The rest can differ between ranks.
  std::int64_t bytes = 0;  // for collectives, the size column of nccl-tests
  std::int64_t count = 0;  // elements as nccl-tests counts them, or a chase's hops
  double flops = 0;
  double alg_bytes = 0;         // algorithm bandwidth is this over the time; 0 if it has none
  double bus_factor = 0;        // bus bandwidth over algorithm bandwidth; 0 if it has none
  std::int32_t group = 0;       // colour of the sub-communicator
  std::int32_t group_size = 1;  // devices in it; all of the job's for an op that is not split
  std::string sends_to;       // exchange and sendrecv: JSON list of job-wide devices, rank * devices + device
  std::string receives_from;  // likewise. Both are "" for a collective, which involves its whole group.
  std::string detail;  // JSON object of strings, what really ran: path, algorithm, protocol, channels, passes
};

/// Sorted by point. Within a point, each op's iterations count up from 0 on every rank.
struct Event {
  std::uint32_t op = 0;
  std::uint32_t iteration = 0;
  std::int64_t start_ns = 0;
  std::int64_t duration_ns = 0;
  std::int64_t issue_ns = 0;  // when the host began to issue it; for a graph, the graph's launch
  std::int64_t api_ns = 0;    // how long that call took
};

/// Consecutive iterations timed at their ends. Ranks start each batch together, and have the same rows.
struct Batch {
  std::uint32_t point = 0;
  std::string variant;
  std::int32_t traced = 0;            // 0 for the quiet batches that give the headline
  std::uint32_t first_iteration = 0;  // of a traced batch's events
  std::uint32_t iterations = 0;
  std::int64_t start_ns = 0;
  std::int64_t duration_ns = 0;

  /// Of a batch that has iterations.
  [[nodiscard]] double mean_ns() const { return static_cast<double>(duration_ns) / iterations; }
};

/// What one issuing thread did over all the traced batches of a variant.
struct Thread {
  std::uint32_t point = 0;
  std::string variant;
  std::int32_t thread = 0;
  std::int64_t wall_ns = 0;
  std::int64_t cpu_ns = 0;       // in all; what is neither work nor waiting is issuing
  std::int64_t work_cpu_ns = 0;  // in `host` ops, and the steps of handoffs that this thread runs
  std::int64_t wait_cpu_ns = 0;  // burnt while waiting for the device or another thread
  std::int64_t wait_ns = 0;      // wall time of those waits
  std::int64_t runqueue_ns = 0;  // runnable but without a CPU; -1 if the kernel does not tell
};

/// With `probe`: the issuing thread during an event's api_ns.
struct Call {
  std::uint32_t op = 0;
  std::uint32_t iteration = 0;
  std::int32_t thread = 0;
  std::int64_t cpu_ns = 0;
  std::int64_t runqueue_ns = 0;  // -1 if the kernel does not tell
};

/// The host's part of a `handoff` event, which starts when the device hands over and ends when it goes on.
struct Handoff {
  std::uint32_t op = 0;
  std::uint32_t iteration = 0;
  std::int64_t host_start_ns = 0;
  std::int64_t host_end_ns = 0;
  std::int64_t runqueue_ns = 0;  // time without a CPU since that thread's previous handoff; -1 if unknown
};

/// With `occupancy`: when one of our kernels held an SM, from its first block there to its last.
struct Residency {
  std::uint32_t op = 0;
  std::uint32_t iteration = 0;
  std::int32_t sm = 0;
  std::int64_t start_ns = 0;
  std::int64_t duration_ns = 0;
};

/// A synchronisation with rank 0. Interpolate between the rows of one launch.
struct Clock {
  std::int64_t local_ns = 0;
  std::int64_t offset_ns = 0;  // add it to reach rank 0's clock
  std::int64_t error_ns = 0;
  std::int32_t launch = 0;
};

/// A reading for a point. "device_clock_error_ns" bounds the mapping of device times to the rank's clock.
struct Telemetry {
  std::uint32_t point = 0;
  std::int32_t device = 0;
  std::string counter;
  double value = 0;  // NaN if the machine lacks the counter
};

/// Where this rank stood when the job ended early.
struct Stall {
  std::int32_t launch = 0;
  std::string cause;          // timeout, error, stopped, or frozen: it woke after the job had given it up
  std::string phase;          // start-up, set-up, measuring, verifying or shut-down
  std::int64_t sequence = 0;  // grows alike on all ranks, so the smallest is furthest behind
  std::int64_t point = -1;
  std::string label;
  std::string op;
  std::int64_t iteration = -1;
  std::string message;
  std::int32_t op_index = -1;  // of `op` in issue order
};

/// Rows of every table: a rank's whole trace, or a part to append.
struct Rows {
  std::vector<Launch> launches;
  std::vector<Scenario> scenarios;
  std::vector<Point> points;
  std::vector<Op> ops;
  std::vector<Event> events;
  std::vector<Batch> batches;
  std::vector<Thread> threads;
  std::vector<Call> calls;
  std::vector<Handoff> handoffs;
  std::vector<Residency> residency;
  std::vector<Clock> clock;
  std::vector<Telemetry> telemetry;
  std::vector<Stall> stalls;
};

}  // namespace crosstalk::trace
