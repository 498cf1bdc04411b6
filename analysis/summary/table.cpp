// The summary for people: as few columns as a scenario needs, within the width of a terminal.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <tuple>

#include "analysis/summary/output.hpp"
#include "analysis/summary/render.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

using Row = const SummaryRow&;
using Widths = std::vector<std::size_t>;

/// If the columns before the notes are wider, each point's label gets a line of its own.
constexpr std::size_t widest_table = 108;

struct TableColumn {
  std::string_view heading;
  Align align;
  std::size_t usual_width;  // so that a table that is still growing seldom has to widen
  std::string (*cell)(Row);
};

template <std::optional<double> SummaryRow::* Member>
std::string figure_cell(Row row) {
  return format_figure(row.*Member);
}

std::string interval_cell(Row row) {
  if (!row.time_us || !row.time_interval_us || *row.time_us <= 0) return "";
  const double reach =
      std::max(row.time_interval_us->high - *row.time_us, *row.time_us - row.time_interval_us->low);
  const double percent = 100 * reach / *row.time_us;
  return fmt::format("{:.{}f}%", percent, percent < 9.95 ? 1 : 0);
}

// Where time_us is traced it is also p50_us, and where it is not it is also iteration_us.
constexpr auto table_columns = std::to_array<TableColumn>({
    {"point", Align::left, 0, [](Row row) { return row.label; }},
    {"op", Align::left, 0, [](Row row) { return row.op; }},
    {"rank", Align::right, 0, [](Row row) { return row.rank ? fmt::to_string(*row.rank) : ""; }},
    {"host", Align::left, 0, [](Row row) { return row.host; }},
    {"group", Align::right, 0, [](Row row) { return row.group ? fmt::to_string(*row.group) : ""; }},
    {"size", Align::right, 8, [](Row row) { return row.bytes > 0 ? format_size(row.bytes) : ""; }},
    {"time", Align::right, 7, figure_cell<&SummaryRow::time_us>},
    {"+/-", Align::right, 4, interval_cell},
    {"p50", Align::right, 6,
     [](Row row) { return row.time_from == "traced" ? "" : format_figure(row.p50_us); }},
    {"p99", Align::right, 6, figure_cell<&SummaryRow::p99_us>},
    {"algbw", Align::right, 8, figure_cell<&SummaryRow::algbw_gbps>},
    {"busbw", Align::right, 8, figure_cell<&SummaryRow::busbw_gbps>},
    {"TFLOP/s", Align::right, 0, figure_cell<&SummaryRow::tflops>},
    {"ns/hop", Align::right, 0, figure_cell<&SummaryRow::hop_ns>},
    {"wait", Align::right, 0, figure_cell<&SummaryRow::wait_us>},
    {"alone", Align::right, 6, figure_cell<&SummaryRow::alone_us>},
    {"slowdown", Align::right, 0,
     [](Row row) { return row.slowdown ? fmt::format("{:.2f}x", *row.slowdown) : ""; }},
    {"iteration", Align::right, 0,
     [](Row row) { return row.time_from == "traced" ? format_figure(row.iteration_us) : ""; }},
});

struct TableLine {
  std::uint32_t point = 0;
  std::array<std::string, table_columns.size()> cells;
  std::string notes;
};

std::string title_of(Row row) {
  return fmt::format("{}: {} rank{}, {}{}; {} in us, bandwidths in GB/s", printable(row.scenario), row.ranks,
                     row.ranks == 1 ? "" : "s", printable(row.backend), row.shared_gpu ? ", shared GPU" : "",
                     row.backend == "imported" ? "means" : "pipelined times");
}

std::string notes_of(Row row) {
  if (row.status != "ok")
    return row.reason.empty() ? row.status : fmt::format("{}: {}", row.status, row.reason);
  std::vector<std::string> notes;
  if (!row.rank && row.ranks_present < row.ranks) {
    notes.push_back(fmt::format("{} of {} ranks", row.ranks_present, row.ranks));
  }
  if (row.pacing == "isolated") notes.emplace_back("isolated latency");
  if (row.throttled) notes.emplace_back("throttled");
  if (row.partition) notes.emplace_back("partition");
  if (row.stop == "budget") notes.emplace_back("budget");
  if (!row.route.empty()) notes.push_back(row.route);
  return fmt::to_string(fmt::join(notes, ", "));
}

/// The copies of an op share the line of the one with the median time. A point that is not ok gets one line.
std::vector<TableLine> lines_of(std::span<const SummaryRow> rows) {
  using Key = std::tuple<std::uint32_t, std::string_view, std::optional<int>, std::optional<int>>;
  std::map<Key, std::size_t> numbers;
  std::vector<std::vector<const SummaryRow*>> folds;
  for (Row row : rows) {
    const Key key = row.status == "ok" ? Key{row.point, copy_stem(row.op), row.group, row.rank}
                                       : Key{row.point, {}, {}, {}};
    const auto [entry, added] = numbers.try_emplace(key, folds.size());
    if (added) folds.emplace_back();
    folds[entry->second].push_back(&row);
  }
  std::vector<TableLine> lines;
  for (auto& copies : folds) {
    std::ranges::stable_sort(copies, {}, &SummaryRow::time_us);
    const auto timed =
        std::ranges::count_if(copies, [](const SummaryRow* copy) { return copy->time_us.has_value(); });
    SummaryRow row = **(copies.end() - 1 - (timed / 2));
    if (copies.size() > 1 && row.status == "ok")
      row.op = fmt::format("{} x{}", copy_stem(row.op), copies.size());
    if (copies.size() > 1 && row.status != "ok")
      row = {.point = row.point, .label = row.label, .status = row.status, .reason = row.reason};
    TableLine& line = lines.emplace_back(TableLine{.point = row.point, .notes = notes_of(row)});
    std::ranges::transform(table_columns, line.cells.begin(),
                           [&](const TableColumn& column) { return column.cell(row); });
  }
  return lines;
}

/// Returns whether any column had to grow.
bool fit(Widths& widths, std::span<const TableLine> lines, bool growing) {
  const Widths before = widths;
  widths.resize(table_columns.size());
  for (const TableLine& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (line.cells[i].empty()) continue;
      widths[i] = std::max({widths[i], text_width(line.cells[i]), table_columns[i].heading.size(),
                            growing ? table_columns[i].usual_width : 0});
    }
  }
  return widths != before;
}

bool labels_apart(const Widths& widths) {
  const auto add = [](std::size_t sum, std::size_t width) { return width == 0 ? sum : sum + width + 2; };
  return widths[0] > 0 && std::accumulate(widths.begin(), widths.end(), std::size_t{0}, add) > widest_table;
}

std::string line_text(const TableLine& line, const Widths& widths) {
  const bool apart = labels_apart(widths);
  std::string text;
  for (std::size_t i = apart ? 1 : 0; i < widths.size(); ++i) {
    if (widths[i] > 0) append_cell(text, line.cells[i], widths[i], table_columns[i].align);
  }
  append_cell(text, line.notes, 0, Align::left);
  return end_line((apart ? "  " : "") + text);
}

std::string heading_text(const Widths& widths) {
  TableLine line;
  std::ranges::transform(table_columns, line.cells.begin(), &TableColumn::heading);
  return line_text(line, widths);
}

std::string body_text(std::span<const TableLine> lines, const Widths& widths) {
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    TableLine line = lines[i];
    if (i > 0 && lines[i - 1].point == line.point) line.cells[0].clear();
    if (labels_apart(widths) && !line.cells[0].empty()) text += end_line(printable(line.cells[0]));
    text += line_text(line, widths);
  }
  return text;
}

}  // namespace

std::string summary_table(std::span<const SummaryRow> rows) {
  std::string text;
  while (!rows.empty()) {
    const std::string title = title_of(rows.front());
    const auto end = std::ranges::find_if(rows, [&](Row row) { return title_of(row) != title; });
    const std::vector<TableLine> lines = lines_of({rows.begin(), end});
    Widths widths;
    fit(widths, lines, false);
    text += fmt::format("{}{}\n{}{}", text.empty() ? "" : "\n", title, heading_text(widths),
                        body_text(lines, widths));
    rows = {end, rows.end()};
  }
  return text;
}

void LiveTable::print(std::span<const SummaryRow> rows) {
  if (rows.empty()) return;
  if (std::string title = title_of(rows.front()); title != title_) {
    *out_ << (title_ ? "\n" : "") << title << '\n';
    title_ = std::move(title);
    widths_ = {rows.front().label.empty() ? 0 : label_width_};
  }
  const std::vector<TableLine> lines = lines_of(rows);
  if (fit(widths_, lines, true)) *out_ << heading_text(widths_);
  *out_ << body_text(lines, widths_) << std::flush;
}

}  // namespace crosstalk::analysis
