#pragma once

// Text tables, CSV cells and output files, for every command.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk::analysis {

enum class Align { left, right };

/// Columns two spaces apart, as wide as their cells. Control characters in cells become spaces.
class TextTable {
 public:
  struct Column {
    std::string heading;
    Align align = Align::left;
  };

  explicit TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {}
  /// Cells left out at the end are empty.
  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  /// Lines that end in "\n". A column with no text in any row is left out.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

/// `text` with control characters as spaces, so that it cannot steer a terminal.
std::string printable(std::string_view text);
/// Characters, not bytes, of UTF-8.
std::size_t text_width(std::string_view text);
/// Appends two spaces, unless `line` is empty, and `cell` padded to `width`.
void append_cell(std::string& line, std::string_view cell, std::size_t width, Align align);
/// Replaces the spaces at the end by "\n".
std::string end_line(std::string line);

/// About four significant digits and no exponent: "1235", "41.23", "0.512". Empty for no value.
std::string format_figure(std::optional<double> value);

/// Users' text as a CSV cell: quoted if need be, and behind an apostrophe if a spreadsheet would run it.
/// Not for numbers, which may start with a minus.
std::string csv_cell(std::string_view text);

/// Writes the whole file under another name, then renames it; "-" is standard output. Throws RunError with
/// the path and cause, and InputError for the name of a trace file.
void write_output(const std::filesystem::path& path, std::string_view content);
using Sink = std::function<void(std::string_view)>;
/// The same for content that `produce` passes on in pieces. If it throws, a file stays as it was.
void stream_output(const std::filesystem::path& path, const std::function<void(const Sink&)>& produce);

}  // namespace crosstalk::analysis
