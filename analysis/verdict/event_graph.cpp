#include "analysis/verdict/event_graph.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/verdict/sweep.hpp"

namespace crosstalk::analysis {
namespace {

/// An op that is issued and ready starts sooner than this, unless another holds the SMs or the copy engine.
constexpr std::int64_t longest_dispatch_ns = 20'000;

std::int64_t start_of(const EventGraph::Node& node) { return node.event->start_ns; }

}  // namespace

EventGraph::EventGraph(const trace::Point& point, const std::vector<Timeline>& ranks) : ranks_(&ranks) {
  const Timeline& lead = ranks.front();
  edges_.resize(lead.tracks.size());
  twins_.resize(lead.tracks.size());
  std::map<std::string_view, std::vector<std::size_t>> by_name;
  for (std::size_t i = 0; i < lead.tracks.size(); ++i) {
    if (!lead.tracks[i].together()) continue;
    by_name[lead.tracks[i].op->name].push_back(i);
    for (const std::string& json : json_items(lead.tracks[i].op->after)) {
      const Fields edge(json);
      const double track = edge.number("op") - lead.first_op;
      if (track < 0 || track >= static_cast<double>(lead.tracks.size())) continue;
      edges_[i].push_back({static_cast<std::size_t>(track), static_cast<std::int64_t>(edge.number("back"))});
    }
  }
  for (const auto& [name, tracks] : by_name) {
    for (const std::size_t track : tracks) twins_[track] = tracks;
  }
  add_lane_edges(point);
}

void EventGraph::add_lane_edges(const trace::Point& point) {
  std::map<std::string, std::int64_t> streams;
  for (const Fields& lane : lanes_of(point)) {
    streams[lane.text("name")] = static_cast<std::int64_t>(lane.number("streams"));
  }
  const std::vector<Track>& tracks = ranks_->front().tracks;
  std::map<std::pair<std::string, int>, std::vector<std::size_t>> lanes;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    if (tracks[i].together()) lanes[{tracks[i].op->lane, tracks[i].op->device}].push_back(i);
  }
  for (const auto& [lane, members] : lanes) {
    edges_[members.front()].push_back({members.back(), std::max<std::int64_t>(1, streams[lane.first])});
    for (std::size_t i = 1; i < members.size(); ++i) edges_[members[i]].push_back({members[i - 1], 0});
  }
}

std::optional<EventGraph::Node> EventGraph::declared_predecessor(const Node& node) const {
  std::optional<Node> latest;
  // An op that does not run on this device passes its own edges on.
  std::vector<std::pair<std::size_t, std::int64_t>> open = {{node.track, node.event->iteration}};
  std::set<std::size_t> passed;
  while (!open.empty()) {
    const auto [from, iteration] = open.back();
    open.pop_back();
    for (const Edge& edge : edges_[from]) {
      const Node before{node.timeline, edge.track,
                        node.timeline->tracks[edge.track].event(iteration - edge.back)};
      if (before.event == nullptr) {
        if (passed.insert(edge.track).second) open.emplace_back(edge.track, iteration - edge.back);
      } else if (!latest || before.span().end > latest->span().end) {
        latest = before;
      }
    }
  }
  return latest;
}

std::optional<EventGraph::Node> EventGraph::predecessor(const Node& node) const {
  std::optional<Node> latest = declared_predecessor(node);
  std::int64_t ready = on_host(*node.event).end;
  if (latest) ready = std::max(ready, latest->span().end);
  if (start_of(node) - ready <= longest_dispatch_ns) return latest;

  // Something else held it back: the op of this device that ended just before it started.
  ready = start_of(node) - longest_dispatch_ns;
  for (std::size_t i = 0; i < node.timeline->tracks.size(); ++i) {
    const Track& track = node.timeline->tracks[i];
    if (!track.together() || track.op->device != node.op().op->device) continue;
    const auto later = std::ranges::lower_bound(track.events, start_of(node), {}, &trace::Event::start_ns);
    if (later == track.events.begin()) continue;
    const Node other{node.timeline, i, &*std::prev(later)};
    if (other.span().end > ready && other.span().end <= start_of(node) + longest_dispatch_ns) {
      latest = other;
      ready = other.span().end;
    }
  }
  return latest;
}

std::vector<EventGraph::Node> EventGraph::partners(const Node& node) const {
  std::vector<Node> nodes = {node};
  const auto add = [&](const Timeline& timeline, std::size_t track) {
    const trace::Event* event = timeline.tracks[track].event(node.event->iteration);
    if (event != nullptr && timeline.tracks[track].group == node.op().group) {
      nodes.push_back({&timeline, track, event});
    }
  };
  const std::vector<std::size_t>& twins = twins_[node.track];
  if (node.op().collective) {
    for (const Timeline& timeline : *ranks_) {
      for (const std::size_t track : twins) add(timeline, track);
    }
  }
  for (const std::vector<int>* peers : {&node.op().receives_from, &node.op().sends_to}) {
    for (const int peer : *peers) {
      const int rank = peer / node.timeline->devices;
      const auto device = static_cast<std::size_t>(peer % node.timeline->devices);
      const auto timeline = std::ranges::lower_bound(*ranks_, rank, {}, &Timeline::rank);
      if (timeline != ranks_->end() && timeline->rank == rank && device < twins.size()) {
        add(*timeline, twins[device]);
      }
    }
  }
  return nodes;
}

EventGraph::Meeting EventGraph::meeting(const Node& node) const {
  std::vector<Node> nodes = partners(node);
  std::erase_if(nodes, [&](const Node& other) { return start_of(other) > node.span().end; });
  if (nodes.empty()) return {node, node};
  const Node last = std::ranges::max(nodes, {}, start_of);
  std::erase_if(nodes, [&](const Node& other) { return other.span().end < start_of(last); });
  return {nodes.empty() ? last : std::ranges::min(nodes, {}, start_of), last};
}

}  // namespace crosstalk::analysis
