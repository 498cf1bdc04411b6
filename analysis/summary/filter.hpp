#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary/summary.hpp"

namespace crosstalk::analysis {

/// A row must pass every list that is not empty, by matching any of its entries.
struct SummaryFilter {
  std::vector<std::string> scenarios;
  std::vector<std::string> ops;    // a name, the name of which it is a copy, or a kind
  std::vector<std::string> where;  // NAME=VALUE[,VALUE]; here every entry must match
  bool per_rank = false;
  std::vector<int> ranks;  // sorted; implies per_rank
};

/// Whether two values of a parameter are the same word, number, size or duration, however they are spelt.
bool same_value(std::string_view one, std::string_view other);

/// By row, whether a point passes `scenarios` and `where`. Throws InputError for a name that the run lacks.
std::vector<bool> chosen_points(const Run& run, const SummaryFilter& filter);

/// Throws InputError, with what the run has instead, if the filter leaves nothing.
std::vector<SummaryRow> summarise_where(const Run& run, const SummaryFilter& filter);

/// "0-3,7" gives 0, 1, 2, 3, 7. Throws InputError for a rank of `world_size` or more.
std::vector<int> parse_ranks(std::string_view text, int world_size);

}  // namespace crosstalk::analysis
