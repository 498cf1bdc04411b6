#pragma once

// What diagnosis knows of one or more runs: a figure for each device, link or group in each point. It is
// plain data, so that the judgement can be tried on thousands of simulated runs.

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/diagnose/outliers.hpp"

namespace crosstalk::analysis {

/// Smaller slowdowns are never findings.
constexpr double default_tolerance = 0.05;

/// A device of a rank. A rank that was resumed on another host is another unit.
struct Unit {
  std::size_t run = 0;
  int rank = 0;
  int device = 0;  // within the rank
  std::string host;
  std::string model;
  std::string uuid;
  bool contended = false;                    // it shares its GPU, or is a CPU device
  std::map<std::string, std::string> paths;  // to the node's other GPUs, by UUID
  std::map<std::string, double> counters;    // totals of those that count, means of the others
};

/// The units that one figure is about: one, the two ends of a link (the sender first), or a group.
using Subject = std::vector<std::size_t>;

/// A property in which subjects can be compared, such as the gemm of one GPU model.
struct Aspect {
  enum class Scope { device, arrival, link, group };
  Scope scope = Scope::device;
  std::string name;
  bool contended = false;
  double spread = 0.01;        // expected among healthy peers
  double spread_alone = 0.01;  // the same, when measured one at a time
  double allowance_ns = 0;     // for timers, on top of the limit
};

/// Readings of one aspect under the same conditions: the same work, in the same role, beside the same ops.
struct Panel {
  std::size_t aspect = 0;
  std::string work;     // "gemm", "pairs of 64 MiB"
  bool retest = false;  // follow-ups of one subject at a time
};

struct Moment {
  std::size_t run = 0;
  std::uint32_t point = 0;
  int cycle = 0;
  double at_s = 0;  // measuring time since the run began
};

struct Reading {
  std::size_t subject = 0;
  std::size_t panel = 0;
  std::size_t moment = 0;
  Typical typical;  // the logarithm of nanoseconds; for arrival, nanoseconds of delay
  double bias = 0;  // what timers and clocks could explain, in the same unit
};

/// Measurements that cannot be compared, or only coarsely, for one reason.
struct Gap {
  std::set<std::pair<std::size_t, std::uint32_t>> points;  // with their runs
  std::string example;
};

struct Survey {
  std::vector<Unit> units;
  std::vector<Subject> subjects;
  std::vector<Aspect> aspects;
  std::vector<Panel> panels;
  std::vector<Moment> moments;
  std::vector<Reading> readings;
  std::map<std::string, Gap> gaps;  // by reason

  void add_gap(const std::string& reason, const Moment& moment, const std::string& example) {
    Gap& gap = gaps[reason];
    if (gap.points.empty()) gap.example = example;
    gap.points.emplace(moment.run, moment.point);
  }
};

}  // namespace crosstalk::analysis
