#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/report/json.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::report {

constexpr std::size_t most_timeline_bars = 1200;
constexpr std::size_t most_occupancy_bars = 4000;

/// The rows of one point in a table that is sorted by point and has the column `op`.
template <class Row>
std::span<const Row> rows_of_point(const trace::Part& part, const std::vector<Row>& table,
                                   std::uint32_t point) {
  return std::ranges::equal_range(table, point, {}, [&](const Row& row) { return part.op(row.op).point; });
}

/// One traced iteration, with all lanes together, on the common clock from its first start.
/// `bars` are [track, op, start, duration, iteration], and include other iterations that reach into this one.
/// The ranks were read with their points, ops, events and clock.
Json timeline(std::span<const analysis::RankTrace* const> ranks, std::uint32_t point,
              std::uint32_t iteration);

/// Which SMs of the rank's first device each kernel held: `bars` are [SM, op, start, duration].
/// Null unless the point recorded it.
Json occupancy(const analysis::RankTrace& rank, std::uint32_t point);

}  // namespace crosstalk::report
