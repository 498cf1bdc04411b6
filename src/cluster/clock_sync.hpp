#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cluster/world.hpp"

namespace crosstalk::cluster {

/// At `local_ns`, rank 0's clock read local_ns + offset_ns, give or take error_ns.
struct ClockReading {
  std::int64_t local_ns = 0;
  std::int64_t offset_ns = 0;
  std::int64_t error_ns = 0;
};

/// A rank's place in the tree: node leaders first, then each node's ranks below their leader.
struct ClockLinks {
  int parent = -1;
  std::vector<int> children;  // in the order in which they are served
};

ClockLinks clock_links(std::span<const int> node_of_rank, int rank);

/// Bounds each rank's clock against rank 0's by ping-pong along a tree of logarithmic depth.
class ClockSync {
 public:
  /// Collective.
  explicit ClockSync(const World& world);
  /// Collective.
  [[nodiscard]] ClockReading measure() const;

 private:
  [[nodiscard]] ClockReading ask_parent() const;
  void serve(int child, const ClockReading& own) const;

  MPI_Comm comm_ = MPI_COMM_NULL;
  ClockLinks links_;
  std::int64_t clock_id_;
};

}  // namespace crosstalk::cluster
