#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/summary/run.hpp"

namespace crosstalk::compare {

/// Something about the machine or its software that differs. A side lists the values of all its ranks and
/// launches, or is empty where it has none.
struct Change {
  std::string what;  // "versions.nccl", "environment.NCCL_ALGO"
  std::string base;
  std::string next;
};

/// Leaves out what differs between any two jobs, such as their ids.
std::vector<Change> changes(std::span<const analysis::Run> base, std::span<const analysis::Run> next);

}  // namespace crosstalk::compare
