#pragma once

// A point's samples with its ranks merged, in nanoseconds and in time order: what statistics start from.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary/run.hpp"

namespace crosstalk::analysis {

/// Time per iteration of each batch, on the slowest rank.
struct VariantSamples {
  std::string variant;  // "" with all lanes together
  std::vector<double> quiet_ns;
  std::vector<double> traced_ns;
};

/// One op of one variant in one group, over all the group's devices.
struct OpSamples {
  std::uint32_t row = 0;  // of /ops, for the first device
  /// With `group` and `group_size` of this group, and the largest bytes, count, flops, alg_bytes and
  /// bus_factor of its devices.
  trace::Op op;
  bool split = false;              // the op has other groups
  std::vector<double> slowest_ns;  // of each traced iteration: the longest duration on any device
  /// For communication between several devices, of each traced iteration: last start - first start, and last
  /// end - last start, on the common clock. Where devices form unconnected sets, such as pairs, each is taken
  /// within the sets, and the largest is kept.
  std::vector<double> wait_ns;
  std::vector<double> transfer_ns;
  std::vector<double> quiet_ns;  // as in VariantSamples, but over the ranks of this group
};

struct PointSamples {
  std::uint32_t point = 0;
  int ranks = 0;  // whose files hold the point
  bool throttled = false;
  bool shared_gpu = false;
  std::int64_t clock_error_ns = 0;       // the largest of any rank
  std::vector<VariantSamples> variants;  // "" first
  std::vector<OpSamples> ops;            // in the order of /ops, then by group

  /// Null if there is none. An op that is split gives its first group.
  [[nodiscard]] const VariantSamples* variant(std::string_view name = "") const;
  [[nodiscard]] const OpSamples* op(std::string_view name, std::string_view variant = "") const;
};

/// Leaves one entry for each op and variant: the group with the longest median.
void keep_slowest_groups(PointSamples& samples);
/// In each traced iteration, the sum of the chosen ops' slowest times.
std::vector<double> summed_times(const PointSamples& samples,
                                 const std::function<bool(const trace::Op&)>& chosen);

/// Calls `visit` for each point in order, whatever its status, in bounded memory. The run keeps the first
/// 64 MB of samples for later calls, which must come from one thread. Any other call reads every rank's file,
/// so ask for many points at once.
void visit_samples(const Run& run, trace::Range points, const std::function<void(PointSamples&)>& visit);
/// From one rank's times alone, all in memory.
std::vector<PointSamples> read_rank_samples(const Run& run, trace::Reader& rank, trace::Range points = {});
/// As visit_samples(), all in memory.
std::vector<PointSamples> read_samples(const Run& run, trace::Range points = {});

}  // namespace crosstalk::analysis
