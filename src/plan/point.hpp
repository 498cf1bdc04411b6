#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "core/keys.hpp"
#include "core/stream_kind.hpp"

namespace crosstalk::plan {

/// When an iteration may start: after all of the previous one on the device, as soon as its own lane
/// and edges allow, or after the host has waited for the previous one and the ranks have met.
enum class Pacing { joined, free, isolated };
/// What a scenario asks for; run::Timer is what an op then gets. `automatic` is stamps for our kernels and
/// events for library calls.
enum class Timer { automatic, events, host, cupti };
enum class Threads { one, per_device, per_lane };
enum class Wait { automatic, spin, yield, block };

/// The [measure] table.
struct Settings {
  bool isolate = false;
  Pacing pacing = Pacing::joined;
  Timer timer = Timer::automatic;
  Threads threads = Threads::one;
  Wait wait = Wait::automatic;
  int devices = 1;
  int devices_per_thread = 1;  // unless `threads` is one
  bool graph = false;
  bool gate = false;
  bool verify = true;
  bool probe = false;
  bool occupancy = false;
  int batch = 0;        // 0: chosen from the length of an iteration
  int batch_limit = 0;  // of a chosen length; 0: none
  int warmup = 1;
  int samples = 100;
  int trace_every = 1;
  Duration budget = std::chrono::milliseconds(500);
  double precision = 0.01;
  int cpus = 0;  // 0: all of the rank's
  int load = 0;  // busy threads per CPU
};

struct Lane {
  std::string name;
  int streams = 1;  // iteration i uses stream i % streams
  bool high_priority = false;
  StreamKind kind = StreamKind::non_blocking;
  int sms = 0;  // 0: no partition of its own
};

struct Edge {
  int op = 0;            // index in Point::ops; an earlier one unless `back` is above 0
  int back = 0;          // iterations
  bool by_host = false;  // the host waits, instead of the lane
};

struct Op {
  std::string name;
  std::string kind;
  int lane = 0;  // index in Point::lanes
  Args args;     // the kind's own keys; `op` keys hold the name of an entry of Point::ops
  std::vector<Edge> after;
  // The job-wide devices that run it. In an exchange, those that send.
  int first_device = 0;
  int last_device = std::numeric_limits<int>::max();
};

/// One point of a sweep, written for one device: every device of every rank runs the same.
struct Point {
  std::string scenario;
  std::string params;  // JSON, as in the trace
  std::string label;
  Settings settings;
  std::vector<Lane> lanes;  // only those that have ops
  std::vector<Op> ops;      // in issue order; never empty
};

/// The JSON that the trace stores in Point::settings and Op::args.
std::string settings_json(const Point& point);
std::string args_json(const Args& args);

}  // namespace crosstalk::plan
