#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "plan/point.hpp"

namespace crosstalk::run {

/// Decides when `reconnect` calls for new communicators: when ops of other kinds have used the present ones.
class Reconnection {
 public:
  /// Call it before each point.
  bool due_before(const plan::Point& point) {
    std::vector<std::string> kinds(point.ops.size());
    std::ranges::transform(point.ops, kinds.begin(), &plan::Op::kind);
    served_.insert(kinds);
    if (!point.settings.reconnect || served_.size() == 1) return false;
    served_ = {kinds};
    return true;
  }

 private:
  std::set<std::vector<std::string>> served_;  // the kinds of each point's ops
};

}  // namespace crosstalk::run
