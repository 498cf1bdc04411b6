#pragma once

#include <cstddef>
#include <vector>

#include "analysis/report/json.hpp"

namespace crosstalk::report {

/// A heat map of bounded size. Where neighbouring rows or columns have to share a cell, it keeps the worst
/// of their values, so that one bad rank among thousands still shows.
class Grid {
 public:
  enum class Worst { largest, smallest };
  struct Axis {
    std::size_t count = 0;
    std::size_t most_cells = 0;

    [[nodiscard]] std::size_t step() const { return count > most_cells ? (count - 1) / most_cells + 1 : 1; }
    [[nodiscard]] std::size_t cells() const { return (count + step() - 1) / step(); }
  };

  Grid(Axis rows, Axis columns, Worst worst);

  /// Ignores places outside the grid.
  void add(std::size_t row, std::size_t column, double value);

  /// `cells` has two hexadecimal digits for each, row by row: 0 if it is empty, and otherwise 1 to 255 from
  /// `low` to `high` on a logarithmic scale.
  [[nodiscard]] Json json() const;

 private:
  Axis rows_;
  Axis columns_;
  Worst worst_;
  std::vector<double> cells_;  // NaN if empty
};

}  // namespace crosstalk::report
