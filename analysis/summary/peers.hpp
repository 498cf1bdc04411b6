#pragma once

#include <vector>

#include "trace/schema.hpp"

namespace crosstalk::analysis {

/// The job's devices with which one device's op exchanges data. A collective lists none.
struct Peers {
  /// `op` is a row of that rank. Throws InputError if its lists are damaged.
  Peers(const trace::Op& op, int rank);

  /// The devices of both lists, ascending.
  [[nodiscard]] std::vector<int> all() const;

  std::vector<int> sends_to;
  std::vector<int> receives_from;
};

}  // namespace crosstalk::analysis
