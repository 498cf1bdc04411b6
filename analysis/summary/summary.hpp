#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/summary/run.hpp"
#include "analysis/summary/samples.hpp"
#include "core/order_stats.hpp"

namespace crosstalk::analysis {

/// One op of one point, in one group. docs/summary.md defines the figures. What does not apply is empty, and
/// a point that is not ok has no figures at all.
struct SummaryRow {
  std::uint32_t point = 0;
  std::string scenario;
  std::string params;
  std::string label;
  int cycle = 0;
  int launch = 0;
  bool follow_up = false;
  std::string op;
  std::string kind;
  std::string lane;
  std::string role;
  std::string via;
  std::int64_t bytes = 0;
  int calls = 1;             // of `bytes` each, that its times cover
  int ranks = 0;             // of the job
  int ranks_present = 0;     // whose files hold the point
  std::optional<int> rank;   // in the per-rank view
  std::string host;          // likewise
  std::optional<int> group;  // if the op is split
  int group_size = 0;
  std::string backend;
  std::string status;
  std::string reason;
  std::string stop;
  std::string pacing;  // joined, free or isolated
  std::string detail;  // "algorithm=ring path=nvlink"
  std::string route;   // the values in it that say how data moved: "nvlink ring"
  bool shared_gpu = false;
  bool partition = false;
  bool throttled = false;

  std::int64_t samples = 0;  // traced iterations
  std::int64_t batches = 0;  // quiet ones
  std::optional<double> time_us;
  std::string time_from;  // batches, traced, or mean for an imported figure
  std::optional<Interval> time_interval_us;
  std::optional<double> p50_us;
  std::optional<double> p99_us;
  std::optional<double> max_us;
  std::optional<double> algbw_gbps;  // 10^9 bytes a second
  std::optional<double> busbw_gbps;
  std::optional<double> tflops;
  std::optional<double> hop_ns;
  std::optional<double> iteration_us;
  std::optional<Interval> iteration_interval_us;
  std::optional<double> observer_us;
  std::optional<double> wait_us;
  std::optional<double> transfer_us;
  std::optional<double> clock_error_us;  // of any one rank, where there is a wait_us
  std::optional<double> alone_us;
  std::optional<double> slowdown;  // p50_us over alone_us
};

/// The rows of one point. `header` gives the back end and the number of ranks.
std::vector<SummaryRow> summarise(const trace::Header& header, const trace::Point& point,
                                  const PointSamples& samples);
std::vector<SummaryRow> summarise(const Run& run, trace::Range points = {});
/// The same figures from each rank's own times, without waiting and transfer: by point, op, then rank.
/// `ranks` is sorted; empty means all.
std::vector<SummaryRow> summarise_ranks(const Run& run, trace::Range points = {},
                                        const std::vector<int>& ranks = {});

/// How many transfers of its `bytes` an op groups.
int calls_of(const trace::Op& op);
/// "layer" for the copies "layer.3" and "layer.3.1".
std::string_view copy_stem(std::string_view name);
/// None of no samples.
std::optional<double> median_us(const std::vector<double>& samples_ns);
/// The samples, in nanoseconds, whose median is the op's `time_us`.
const std::vector<double>& headline_samples(const PointSamples& point, const OpSamples& op);

}  // namespace crosstalk::analysis
