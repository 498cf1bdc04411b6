#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <string>

#include "analysis/summary/summary.hpp"
#include "core/handle.hpp"

namespace crosstalk::analysis {

std::string summary_csv(std::span<const SummaryRow> rows);
/// An array of objects with the CSV's columns; what is empty there is null.
std::string summary_json(std::span<const SummaryRow> rows);
/// One table for each scenario, with only the columns that it uses.
std::string summary_table(std::span<const SummaryRow> rows);

class ScenarioTable;

/// The same table, a point at a time.
class LiveTable : Pinned {
 public:
  explicit LiveTable(std::ostream& out);
  ~LiveTable();

  /// Announces points of one scenario, numbered from 0, by rows that have any figure wherever the real ones
  /// may have one. A scenario keeps the layout of its first sketch.
  void expect(std::span<const SummaryRow> sketch);
  /// Prints the rows of one point, and flushes. Unsupported points are summed up after the last one expected.
  void print(std::span<const SummaryRow> rows);
  /// Sums them up now.
  void finish();

 private:
  std::ostream* out_;
  std::string scenario_;
  std::optional<std::string> title_;
  std::unique_ptr<ScenarioTable> table_;
  std::size_t points_left_ = 0;
};

}  // namespace crosstalk::analysis
