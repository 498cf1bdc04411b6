#pragma once

#include <cstddef>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "analysis/summary/summary.hpp"

namespace crosstalk::analysis {

std::string summary_csv(std::span<const SummaryRow> rows);
/// An array of objects with the CSV's columns; what is empty there is null.
std::string summary_json(std::span<const SummaryRow> rows);
/// One table for each scenario, with only the columns that it uses.
std::string summary_table(std::span<const SummaryRow> rows);

/// The same table, a point at a time. The heading comes once a scenario, and again if a point needs other
/// columns.
class LiveTable {
 public:
  explicit LiveTable(std::ostream& out) : out_(&out) {}
  /// Optional: the longest label to come, so that the first column need not widen.
  void expect_labels(std::size_t width) { label_width_ = width; }
  /// Prints the rows of one point, and flushes.
  void print(std::span<const SummaryRow> rows);

 private:
  std::ostream* out_;
  std::size_t label_width_ = 0;
  std::optional<std::string> title_;
  std::vector<std::size_t> widths_;  // 0 for a column that is not shown
};

}  // namespace crosstalk::analysis
