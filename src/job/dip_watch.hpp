#pragma once

#include <map>
#include <set>
#include <string>

#include "analysis/diagnose/habits.hpp"
#include "cluster/world.hpp"
#include "job/printer.hpp"

namespace crosstalk::job {

/// Notices during a soak when a point becomes slower than it usually is, and when it recovers.
class DipWatch {
 public:
  DipWatch(const cluster::World& world, const trace::Header& header, bool contended)
      : world_(&world), habits_(header, contended) {}

  /// Collective. `point` counts the points of the sweep. Returns the news, on rank 0 only, or "": a dip has
  /// begun, reached further ranks, or ended.
  std::string observe(std::size_t point, const Measured& measured);
  /// On rank 0, how many have begun.
  [[nodiscard]] std::int64_t dips() const { return dips_; }

 private:
  [[nodiscard]] std::vector<analysis::Lapse> gather(const std::vector<analysis::Lapse>& own) const;

  const cluster::World* world_;
  analysis::Habits habits_;
  std::map<std::size_t, std::set<int>> named_;  // the ranks of each point that is in a dip
  std::int64_t dips_ = 0;
};

}  // namespace crosstalk::job
