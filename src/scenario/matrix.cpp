#include "scenario/matrix.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "core/units.hpp"
#include "scenario/limits.hpp"
#include "scenario/value.hpp"

namespace crosstalk::scenario {

Matrix read_matrix(const std::string& path) {
  const std::string text = read_text_file(path, limits::matrix_bytes);
  Matrix matrix;
  int number = 0;
  const auto place = [&] { return fmt::format("{}:{}", path, number); };
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view whole = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), whole.size() + 1));
    ++number;
    std::vector<std::int64_t> row;
    for (std::string_view line = trim(whole.substr(0, whole.find('#'))); !line.empty();) {
      const std::string_view cell = line.substr(0, line.find_first_of(" \t"));
      line = trim(line.substr(cell.size()));
      if (std::ssize(row) == limits::matrix_rows) {
        refuse(place(), "a matrix has at most {} columns", limits::matrix_rows);
      }
      try {
        row.push_back(parse_size(cell));
      } catch (const InputError& error) {
        refuse(place(), "{}; separate the numbers by spaces", error.what());
      }
    }
    if (row.empty()) continue;
    if (!matrix.empty() && row.size() != matrix.front().size()) {
      refuse(place(), "this row has {} numbers, and the first has {}", row.size(), matrix.front().size());
    }
    if (matrix.size() == row.size())
      refuse(place(), "the matrix must be square, but has more rows than columns");
    matrix.push_back(std::move(row));
  }
  if (matrix.empty()) refuse(path, "the matrix is empty");
  if (matrix.size() != matrix.front().size()) {
    refuse(path, "the matrix must be square, but has {} rows of {}", matrix.size(), matrix.front().size());
  }
  return matrix;
}

}  // namespace crosstalk::scenario
