#include "scenario/matrix.hpp"

#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "core/units.hpp"
#include "scenario/limits.hpp"
#include "scenario/value.hpp"

namespace crosstalk::scenario {
namespace {

/// Takes the first cell off a trimmed line: a word, with the next if that is its unit, as in "4 MiB".
std::string_view take_cell(std::string_view& line) {
  constexpr std::string_view blanks = " \t";
  std::size_t end = line.find_first_of(blanks);
  if (const std::size_t next = line.find_first_not_of(blanks, end);
      next != std::string_view::npos && std::isalpha(static_cast<unsigned char>(line[next])) != 0) {
    end = line.find_first_of(blanks, next);
  }
  const std::string_view cell = line.substr(0, end);
  line = trim(line.substr(cell.size()));
  return cell;
}

}  // namespace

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
      if (std::ssize(row) == limits::matrix_rows) {
        refuse(place(), "a matrix has at most {} columns", limits::matrix_rows);
      }
      try {
        row.push_back(parse_size(take_cell(line)));
      } catch (const InputError& error) {
        refuse(place(), "{}; a row is only sizes, with spaces between them", error.what());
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
