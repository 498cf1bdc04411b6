#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "analysis/report/grid.hpp"
#include "analysis/summary/samples.hpp"

namespace crosstalk::report {

/// A close look at one point: distributions, rank-by-iteration heat maps and timelines.
/// It holds a bounded amount for any number of ranks.
class Detail {
 public:
  /// About how many bytes of the page it would take; 0 for a point that has nothing to show.
  static std::size_t cost(const analysis::Run& run, std::uint32_t point);

  Detail(const analysis::Run& run, const analysis::PointSamples& samples);

  /// Call it for every rank that has the point, read with its events and each op's point, name and variant.
  void add_rank(const analysis::RankTrace& rank);
  /// After the last add_rank(): the few ranks that the timelines show, the slowest among them.
  [[nodiscard]] std::vector<int> timeline_ranks() const;
  /// `ranks` holds those of timeline_ranks(), with all that timeline() and occupancy() need.
  [[nodiscard]] Json json(const std::map<int, analysis::RankTrace>& ranks) const;

 private:
  struct Longest {
    double ns = -1;
    int rank = -1;

    void offer(double other_ns, int other_rank) {
      if (other_ns > ns) *this = {other_ns, other_rank};
    }
  };
  struct ShownOp {
    std::string name;
    Json together;
    Json alone;
    Grid heat;
    std::vector<Longest> medians;  // for each row of `heat`, its slowest rank
  };

  /// Iterations by their length, shortest first.
  [[nodiscard]] std::vector<std::uint32_t> by_length() const;

  const analysis::Run* run_;
  std::uint32_t point_;
  Grid::Axis rank_axis_;
  std::vector<ShownOp> ops_;
  std::vector<Longest> iterations_;  // from an iteration's first start to its last end, on one rank
  std::vector<int> ranks_;
};

/// The details of the points, by row of /points. Reads each rank's events once.
std::map<std::uint32_t, Json> complete_details(const analysis::Run& run,
                                               std::map<std::uint32_t, Detail> details);

}  // namespace crosstalk::report
