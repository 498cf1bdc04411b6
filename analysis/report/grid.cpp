#include "analysis/report/grid.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace crosstalk::report {

Grid::Grid(Axis rows, Axis columns, Worst worst)
    : rows_(rows), columns_(columns), worst_(worst), cells_(rows.cells() * columns.cells(), NAN) {}

void Grid::add(std::size_t row, std::size_t column, double value) {
  if (row >= rows_.count || column >= columns_.count || !std::isfinite(value)) return;
  double& cell = cells_[row / rows_.step() * columns_.cells() + column / columns_.step()];
  cell = worst_ == Worst::largest ? std::fmax(cell, value) : std::fmin(cell, value);
}

Json Grid::json() const {
  constexpr double least = 1e-3;  // stands for zero, which has no logarithm
  double low = std::numeric_limits<double>::max();
  double high = least;
  for (const double cell : cells_) {
    low = std::fmin(low, cell);
    high = std::fmax(high, cell);
  }
  low = std::clamp(low, least, high);
  const double levels_per_log = high > low ? 254 / std::log(high / low) : 0;
  std::vector<int> levels(cells_.size());
  std::ranges::transform(cells_, levels.begin(), [&](double cell) {
    return std::isnan(cell) ? 0 : 1 + std::lround(std::log(std::max(cell, low) / low) * levels_per_log);
  });
  const auto axis = [](const Axis& each) { return Json{{"count", each.count}, {"step", each.step()}}; };
  return {{"rows", axis(rows_)},
          {"columns", axis(columns_)},
          {"low", number(low)},
          {"high", number(high)},
          {"cells", fmt::format("{:02x}", fmt::join(levels, ""))}};
}

}  // namespace crosstalk::report
