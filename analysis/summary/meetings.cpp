#include "analysis/summary/meetings.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace crosstalk::analysis {
namespace {

bool has_peers(const trace::Op& op) { return !op.sends_to.empty() || !op.receives_from.empty(); }

}  // namespace

bool Meetings::all_meet(const trace::Op& op, std::int64_t devices) {
  return op.group == 0 && op.group_size == devices && !has_peers(op) && op.kind != "exchange";
}

bool Meetings::add(std::int64_t device, const trace::Op& op, const Peers& peers, std::int64_t devices) {
  members_.push_back({device, op.group, !has_peers(op)});
  for (const int peer : peers.all()) {
    if (peer >= devices) return false;
    links_.emplace_back(device, peer);
  }
  return true;
}

std::size_t Meetings::index_of(std::int64_t device) const {
  const auto found = std::ranges::lower_bound(members_, device, {}, &Member::device);
  return found != members_.end() && found->device == device
             ? static_cast<std::size_t>(found - members_.begin())
             : members_.size();
}

void Meetings::close() {
  if (members_.empty()) return;
  std::ranges::sort(members_, {}, &Member::device);
  std::vector<std::size_t> parent(members_.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t index) {
    while (parent[index] != index) index = parent[index] = parent[parent[index]];
    return index;
  };
  for (const auto& [device, peer] : std::exchange(links_, {})) {
    const std::size_t other = index_of(peer);
    if (other == members_.size()) continue;  // Its file is missing.
    const std::size_t joined = root(other);
    parent[root(index_of(device))] = joined;
  }
  const auto key = [&](std::size_t index) {
    return std::pair(members_[index].group, members_[index].whole_group ? members_.size() : root(index));
  };
  std::map<std::pair<std::int32_t, std::size_t>, std::size_t> sets;
  for (std::size_t index = 0; index < members_.size(); ++index) sets.try_emplace(key(index));
  groups_.clear();
  for (auto& [name, number] : sets) {
    number = groups_.size();
    groups_.push_back(name.first);
  }
  for (std::size_t index = 0; index < members_.size(); ++index) members_[index].set = sets[key(index)];
}

std::size_t Meetings::set_of(std::int64_t device) const {
  const std::size_t index = index_of(device);
  return index < members_.size() ? members_[index].set : 0;
}

}  // namespace crosstalk::analysis
