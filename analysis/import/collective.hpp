#pragma once

// Which collective a test ran, and on how many ranks, where its log does not say.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/import/log.hpp"

namespace crosstalk::logs {

/// What the user says about logs that do not tell.
struct Hints {
  std::string collective;
  std::optional<int> ranks;
};

struct Identity {
  std::string kind;
  int group_size = 0;  // ranks that communicate; 0 only for a test that has no results
  int ranks = 0;       // of all groups
  std::string split;   // the rule that gives its groups, as "mod8"; empty if there is one group
  int reach = 0;       // of a split: the last rank of the first group
  std::string note;    // for the user, if something was deduced from the figures
};

std::vector<std::string> collective_names();

/// The only number of ranks that agrees with the counts or with the ratio of the bandwidths, or 0.
int ranks_from_figures(const Test& test, std::string_view kind);

/// The log's own word comes first, then an echoed command, a hint or the file's name if the figures allow it,
/// then the only answer that the figures allow. Otherwise it throws InputError, asking for the hint.
Identity identify(const Test& test, const std::string& file, const Hints& hints);

/// Bus over algorithm bandwidth as nccl-tests defines it today; 1 for a program that is not one of its own.
double bus_factor(std::string_view kind, int ranks);

}  // namespace crosstalk::logs
