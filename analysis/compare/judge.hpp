#pragma once

// Whether times changed, from the times alone. docs/analysis.md explains the rule.

#include <optional>
#include <span>
#include <vector>

#include "core/order_stats.hpp"

namespace crosstalk::compare {

/// The chance, shared by all points of a comparison, that noise alone makes one look slower.
constexpr double false_alarm_rate = 0.005;
/// The spread between launches that is assumed of a mean when nothing shows it.
constexpr double assumed_noise = 0.02;
/// From this many points, their scatter shows how single launches differ.
constexpr std::size_t points_for_scatter = 12;

/// A point's time in one launch, above 0, and the 95% interval from the samples of that launch.
struct Timing {
  double time = 0;
  std::optional<Interval> interval;
};

/// A point on both sides, with at least one launch on each.
struct Pair {
  std::vector<Timing> base;
  std::vector<Timing> next;
};

enum class Verdict { same, faster, slower, noisy };

/// Where the noise of a point was learnt.
enum class Evidence { launches, scatter, intervals, assumed };

struct Judgement {
  Verdict verdict = Verdict::same;
  Evidence evidence = Evidence::launches;
  double base = 0;  // geometric means of the launches
  double next = 0;
  double change = 0;      // 0.1 if the time grew by 10%
  double margin = 0;      // a smaller change in the same direction could be noise
  double detectable = 0;  // a true change of this size is found 99 times in 100
};

/// `pairs` are in sweep order. A change beyond both `tolerance` and the margin is faster or slower. One that
/// is within the tolerance with 95% confidence is the same. Any other is too noisy to tell.
std::vector<Judgement> judge(std::span<const Pair> pairs, double tolerance);

/// The value that Student's t with `freedom` of at least 1 exceeds with probability `tail`, or slightly more.
double t_quantile(double tail, double freedom);

}  // namespace crosstalk::compare
