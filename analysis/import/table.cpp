#include "analysis/import/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/error.hpp"
#include "core/text.hpp"

namespace crosstalk::logs {
namespace {

constexpr std::size_t leading_columns = 3;  // size, count, type
constexpr std::size_t figure_columns = 4;   // time, algbw, busbw, check

bool starts_with_letter(std::string_view word) {
  return std::isalpha(static_cast<unsigned char>(word[0])) != 0;
}
bool starts_with_digit(std::string_view word) {
  return std::isdigit(static_cast<unsigned char>(word[0])) != 0;
}

template <class T>
T required(const std::optional<T>& value, std::string_view word, std::string_view column) {
  if (value) return *value;
  throw InputError(fmt::format("'{:.40}' is not a {}{}", word, column,
                               word.contains(',') ? " (numbers take no comma)" : ""));
}

/// A time of zero gives nccl-tests a bandwidth of inf or nan, which says no more than N/A.
Figure bandwidth(std::string_view word) {
  if (word == "inf" || word.ends_with("nan") || lower(word) == "n/a") return {};
  return required(read_figure(word), word, "bandwidth");
}

void read_figures(Words words, Result& result) {
  result.timed = lower(words[0]) != "n/a";
  if (result.timed) result.time_us = required(read_figure(words[0]), words[0], "time");
  result.algbw = bandwidth(words[1]);
  result.busbw = bandwidth(words[2]);
  const std::string check = lower(words[3]);
  if (check == "inf" || check.ends_with("nan")) {
    result.check = std::numeric_limits<double>::infinity();
  } else if (check != "n/a") {
    result.check = required(read_figure(check), words[3], "result of a check").value;
  }
}

/// `rest` is what follows a row's figures, where a time stamp may come first.
std::optional<Tuning> read_tuning(Words rest) {
  constexpr std::size_t columns = 8;
  const Words words(std::ranges::find_if(rest, starts_with_letter), rest.end());
  if (words.size() != columns) return {};
  return Tuning{std::string(words[0]), std::string(words[1]), std::string(words[2]), std::string(words[5])};
}

}  // namespace

std::optional<Table> Table::from_header(Words header) {
  if (header.size() < leading_columns + figure_columns || lower(header[0]) != "size") return {};
  std::vector<std::string> names;
  for (const auto word : header) names.push_back(lower(word));
  const auto is_time = [](const std::string& name) { return name == "time" || name == "cputime"; };
  const auto first = std::ranges::find_if(names, is_time);
  if (names[1] != "count" || names[2] != "type" || first == names.end()) return {};
  const auto second = std::find_if(first + 1, names.end(), is_time);

  Table table;
  table.reduction_ = std::find(names.begin(), first, "redop") != first;
  table.root_ = std::find(names.begin(), first, "root") != first;
  table.half_width_ = static_cast<std::size_t>(second - first);
  const auto known = std::ptrdiff_t{leading_columns} + (table.reduction_ ? 1 : 0) + (table.root_ ? 1 : 0);
  if (first - names.begin() != known || second == names.end() || table.half_width_ < figure_columns ||
      first[1] != "algbw" || first[2] != "busbw") {
    throw InputError("these are not the columns of an nccl-tests table");
  }
  table.cpu_time_ = *first == "cputime";
  table.old_layout_ = first[3] == "error";
  table.tuning_ = std::ranges::contains(names, "impl");
  return table;
}

Words Table::row_in(Words line) const {
  for (std::size_t type = 2; type < line.size(); ++type) {
    if (!starts_with_letter(line[type]) || !starts_with_digit(line[type - 1])) continue;
    const Words row = line.subspan(type - 2);
    if (element_size(lower(line[type])) > 0) return row;
    // A type newer than this program is known by the shape of its row.
    const std::size_t columns = leading_columns + (reduction_ ? 1 : 0) + (root_ ? 1 : 0) + (2 * half_width_);
    if (row.size() == columns && read_integer<std::int64_t>(row[0]) && read_figure(row[columns - 2]))
      return row;
  }
  return {};
}

std::optional<std::vector<Result>> Table::read(Words row) const {
  // Some programs leave the reduction blank.
  const bool reduces = reduction_ && row.size() > leading_columns && starts_with_letter(row[leading_columns]);
  const std::size_t first_time = leading_columns + (reduces ? 1 : 0) + (root_ ? 1 : 0);
  if (row.size() < first_time + half_width_ + figure_columns) return {};

  Result result;
  const std::string_view size = row[0].substr(row[0].rfind(':') + 1);  // a launcher's tag may touch it
  result.size = required(read_integer<std::int64_t>(size), size, "size");
  result.count = required(read_integer<std::int64_t>(row[1]), row[1], "count");
  if (result.size < 0) throw InputError(fmt::format("'{}' is not a size", size));
  result.type = lower(row[2]);
  if (reduces && row[leading_columns] != "none") result.reduction = lower(row[leading_columns]);
  if (root_) result.root = required(read_integer<int>(row[first_time - 1]), row[first_time - 1], "root");

  std::vector<Result> halves(2, result);
  halves[1].in_place = true;
  read_figures(row.subspan(first_time), halves[0]);
  read_figures(row.subspan(first_time + half_width_), halves[1]);
  if (tuning_)
    halves[0].tuning = read_tuning(row.subspan(std::min(row.size(), first_time + (2 * half_width_))));
  return halves;
}

}  // namespace crosstalk::logs
