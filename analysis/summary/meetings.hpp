#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/summary/peers.hpp"
#include "trace/schema.hpp"

namespace crosstalk::analysis {

/// Sorts the job's devices, for one op, into the sets that wait for each other: a collective's groups, or
/// what an exchange connects. Private to analysis/summary.
class Meetings {
 public:
  /// Whether, going by one device's row, all `devices` of the job are one set, so that none need be added.
  static bool all_meet(const trace::Op& op, std::int64_t devices);

  /// False if a peer is not among the job's `devices`.
  [[nodiscard]] bool add(std::int64_t device, const trace::Op& op, const Peers& peers, std::int64_t devices);
  /// Numbers the sets from 0, in order of group. Call it once, after the last add().
  void close();

  /// With no device added, there is one set, of group 0.
  [[nodiscard]] std::size_t count() const { return groups_.size(); }
  [[nodiscard]] std::size_t set_of(std::int64_t device) const;
  [[nodiscard]] std::int32_t group_of(std::size_t set) const { return groups_[set]; }

 private:
  struct Member {
    std::int64_t device = 0;
    std::int32_t group = 0;
    bool whole_group = false;
    std::size_t set = 0;
  };

  [[nodiscard]] std::size_t index_of(std::int64_t device) const;

  std::vector<Member> members_;
  std::vector<std::pair<std::int64_t, std::int64_t>> links_;
  std::vector<std::int32_t> groups_{0};  // by set
};

}  // namespace crosstalk::analysis
