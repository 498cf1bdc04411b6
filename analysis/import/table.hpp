#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/import/log.hpp"
#include "core/text.hpp"

namespace crosstalk::logs {

using Words = std::span<const std::string_view>;

/// The layout of a result table, which differs by version, collective and flags, as its header gives it.
class Table {
 public:
  /// None unless `header` is "size count type ... time algbw busbw ...".
  static std::optional<Table> from_header(Words header);

  /// The words from the size on, if the line starts a row; launchers put words of their own before it.
  [[nodiscard]] Words row_in(Words line) const;

  /// The results of a row, or none while words are missing. Throws InputError for a word that is out of
  /// place.
  [[nodiscard]] std::optional<std::vector<Result>> read(Words row) const;

  [[nodiscard]] bool old_layout() const { return old_layout_; }
  [[nodiscard]] bool cpu_time() const { return cpu_time_; }

 private:
  bool reduction_ = false;
  bool root_ = false;
  bool old_layout_ = false;
  bool cpu_time_ = false;
  bool tuning_ = false;
  std::size_t half_width_ = 0;  // columns from the out-of-place time to the in-place one
};

}  // namespace crosstalk::logs
