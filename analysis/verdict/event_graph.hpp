#pragma once

// The traced events of a point on all ranks, and what each had to wait for.

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/verdict/timeline.hpp"

namespace crosstalk::analysis {

class EventGraph {
 public:
  /// An op in one iteration on one device, with all lanes together.
  struct Node {
    const Timeline* timeline = nullptr;
    std::size_t track = 0;
    const trace::Event* event = nullptr;

    [[nodiscard]] const Track& op() const { return timeline->tracks[track]; }
    [[nodiscard]] Span span() const { return on_device(*event); }
  };

  /// The first and the last to arrive at a communication, of the devices that meet there.
  struct Meeting {
    Node first;
    Node last;
  };

  /// `ranks` is sorted, not empty, and must outlive the graph.
  EventGraph(const trace::Point& point, const std::vector<Timeline>& ranks);

  /// Of the events on its device that `node` had to wait for, the one that ended last.
  [[nodiscard]] std::optional<Node> predecessor(const Node& node) const;
  /// A device that arrived after `node` had ended, or left before the last arrived, was not waited for.
  [[nodiscard]] Meeting meeting(const Node& node) const;

 private:
  struct Edge {
    std::size_t track = 0;
    std::int64_t back = 0;  // iterations
  };

  void add_lane_edges(const trace::Point& point);
  [[nodiscard]] std::optional<Node> declared_predecessor(const Node& node) const;
  [[nodiscard]] std::vector<Node> partners(const Node& node) const;

  const std::vector<Timeline>* ranks_;
  std::vector<std::vector<Edge>> edges_;         // by track
  std::vector<std::vector<std::size_t>> twins_;  // by track: the same op on each device of a rank
};

}  // namespace crosstalk::analysis
