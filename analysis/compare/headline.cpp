#include "analysis/compare/headline.hpp"

#include <algorithm>

namespace crosstalk::compare {

std::vector<Headline> headlines(const analysis::Run& run) {
  using analysis::SummaryRow;
  std::vector<Headline> found;
  for (SummaryRow& row : analysis::summarise(run)) {
    const trace::Point* point = &run.points().at(row.point);
    if (point->follow_up != 0) continue;
    if (found.empty() || found.back().point != point) found.push_back({.point = point});
    found.back().rows.push_back(std::move(row));
  }
  for (Headline& headline : found) {
    const auto& rows = headline.rows;
    headline.single_op =
        std::ranges::all_of(rows, [&](const SummaryRow& row) { return row.op == rows[0].op; });
    headline.ranks = run.backend() == "imported" ? rows[0].group_size : run.world_size();
    const auto time = headline.single_op ? &SummaryRow::time_us : &SummaryRow::iteration_us;
    const SummaryRow& slowest = *std::ranges::max_element(rows, {}, time);
    if (slowest.*time > 0) {
      headline.timing = {*(slowest.*time),
                         headline.single_op ? slowest.time_interval_us : slowest.iteration_interval_us};
    }
  }
  return found;
}

}  // namespace crosstalk::compare
