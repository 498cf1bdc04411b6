// The summary for people: as few columns as a scenario needs, within the width of a terminal.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "analysis/summary/output.hpp"
#include "analysis/summary/render.hpp"
#include "core/plural.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

using Row = const SummaryRow&;

/// A longer label gets a line of its own, in a scenario whose points all take several lines anyway,
/// or whose lines would be longer than `longest_line` without their notes.
constexpr std::size_t longest_label_beside = 32;
constexpr std::size_t longest_line = 140;

struct TableColumn {
  std::string_view heading;
  Align align;
  std::size_t usual_width;  // in a table that is printed before its figures are known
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
    {"+/-", Align::right, 5, interval_cell},
    {"p50", Align::right, 6,
     [](Row row) { return row.time_from == "traced" ? "" : format_figure(row.p50_us); }},
    {"p99", Align::right, 6, figure_cell<&SummaryRow::p99_us>},
    {"algbw", Align::right, 8, figure_cell<&SummaryRow::algbw_gbps>},
    {"busbw", Align::right, 8, figure_cell<&SummaryRow::busbw_gbps>},
    {"TFLOP/s", Align::right, 8, figure_cell<&SummaryRow::tflops>},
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
  return fmt::format("{}: {}, {}{}; {} in us, bandwidths in GB/s", printable(row.scenario),
                     count_of(row.ranks, "rank"), printable(row.backend),
                     row.shared_gpu ? ", shared GPU" : "",
                     row.backend == "imported" ? "means" : "pipelined times");
}

std::string notes_of(Row row, const std::string& range) {
  if (row.status != "ok")
    return row.reason.empty() ? row.status : fmt::format("{}: {}", row.status, row.reason);
  std::vector<std::string> notes;
  if (!range.empty()) notes.push_back(range);
  if (!row.rank && row.ranks_present < row.ranks) {
    notes.push_back(fmt::format("{} of {} ranks", row.ranks_present, row.ranks));
  }
  if (row.cycle > 0 && row.backend != "imported") notes.push_back(fmt::format("cycle {}", row.cycle));
  if (row.follow_up) notes.emplace_back("afresh");
  if (row.calls > 1) notes.push_back(fmt::format("time of {} calls", row.calls));
  if (row.pacing == "isolated") notes.emplace_back("isolated latency");
  if (row.throttled) notes.emplace_back("throttled");
  if (row.partition) notes.emplace_back("partition");
  if (row.stop == "budget") notes.emplace_back("budget");
  if (!row.route.empty()) notes.push_back(row.route);
  return fmt::to_string(fmt::join(notes, ", "));
}

/// Says so where one copy cannot stand for the others. They are in order of time.
std::string range_of(std::span<const SummaryRow* const> timed) {
  constexpr double alike = 1.05;
  if (timed.empty() || timed.back()->time_us <= alike * timed.front()->time_us.value_or(0)) return "";
  return fmt::format("copies from {} to {}", format_figure(timed.front()->time_us),
                     format_figure(timed.back()->time_us));
}

/// The copies of an op share the line of the one with the median time. A failed point gets one line, and
/// an unsupported one none.
std::vector<TableLine> lines_of(std::span<const SummaryRow> rows) {
  using Key = std::tuple<std::uint32_t, std::string_view, std::optional<int>, std::optional<int>>;
  std::map<Key, std::size_t> numbers;
  std::vector<std::vector<const SummaryRow*>> folds;
  for (Row row : rows) {
    if (row.status == "unsupported") continue;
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
    const std::string range = range_of(std::span(copies).last(static_cast<std::size_t>(timed)));
    TableLine& line = lines.emplace_back(TableLine{.point = row.point, .notes = notes_of(row, range)});
    std::ranges::transform(table_columns, line.cells.begin(),
                           [&](const TableColumn& column) { return column.cell(row); });
  }
  return lines;
}

/// The words that all of `labels` have, in the order of the first.
std::string common_words(const std::vector<std::string>& labels) {
  std::vector<std::string_view> words = split(labels.front(), ' ');
  for (const std::string& label : labels) {
    const std::vector<std::string_view> own = split(label, ' ');
    std::erase_if(words, [&](std::string_view word) { return !std::ranges::contains(own, word); });
  }
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace

/// The table of one scenario. Its layout is fixed at the start, from rows like those that it will be given.
class ScenarioTable {
 public:
  ScenarioTable(std::span<const SummaryRow> rows, bool figures_known) {
    std::map<std::uint32_t, int> heights;
    for (const TableLine& line : lines_of(rows)) {
      heights[line.point] += line.cells[1].empty() ? 2 : 1;  // a failed point has no say
      for (std::size_t i = 0; i < widths_.size(); ++i) widen(i, line.cells[i], figures_known);
    }
    const bool tall = std::ranges::all_of(heights, [](const auto& entry) { return entry.second > 1; });
    std::size_t length = 0;
    for (const std::size_t width : widths_) length += width > 0 ? width + 2 : 0;
    labels_apart_ = widths_[0] > longest_label_beside && (tall || length - 2 > longest_line);
  }

  /// With the heading before the first line, and again only if a column was not foreseen. A cell that is too
  /// wide pushes its own line aside.
  std::string body(std::span<const SummaryRow> rows) {
    note_unsupported(rows);
    const std::vector<TableLine> lines = lines_of(rows);
    for (const TableLine& line : lines) {
      for (std::size_t i = 0; i < widths_.size(); ++i) {
        if (widths_[i] > 0 || line.cells[i].empty()) continue;
        widen(i, line.cells[i], false);
        headed_ = false;
      }
    }
    std::string text = lines.empty() || std::exchange(headed_, true) ? "" : heading();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      TableLine line = lines[i];
      if (i > 0 && lines[i - 1].point == line.point) line.cells[0].clear();
      if (labels_apart_ && !line.cells[0].empty()) text += end_line(printable(line.cells[0]));
      text += line_text(line);
    }
    return text;
  }

  /// A line for each reason why points since the last foot were unsupported.
  std::string foot() {
    std::string text;
    for (const auto& [reason, labels] : std::exchange(unsupported_, {})) {
      const std::string words = common_words(labels);
      text += end_line(printable(fmt::format("{} unsupported{}: {}", count_of(labels.size(), "point"),
                                             words.empty() ? "" : fmt::format(" ({})", words), reason)));
    }
    return text;
  }

 private:
  void widen(std::size_t column, const std::string& cell, bool figures_known) {
    if (cell.empty()) return;
    widths_[column] = std::max({widths_[column], text_width(cell), table_columns[column].heading.size(),
                                figures_known ? 0 : table_columns[column].usual_width});
  }

  void note_unsupported(std::span<const SummaryRow> rows) {
    std::set<std::uint32_t> points;
    for (Row row : rows) {
      if (row.status == "unsupported" && points.insert(row.point).second) {
        unsupported_[row.reason].push_back(row.label);
      }
    }
  }

  [[nodiscard]] std::string line_text(const TableLine& line) const {
    std::string text;
    for (std::size_t i = labels_apart_ ? 1 : 0; i < widths_.size(); ++i) {
      if (widths_[i] > 0) append_cell(text, line.cells[i], widths_[i], table_columns[i].align);
    }
    append_cell(text, line.notes, 0, Align::left);
    return end_line((labels_apart_ ? "  " : "") + text);
  }

  [[nodiscard]] std::string heading() const {
    TableLine line;
    std::ranges::transform(table_columns, line.cells.begin(), &TableColumn::heading);
    return line_text(line);
  }

  std::array<std::size_t, table_columns.size()> widths_{};  // 0 for a column that is not shown
  bool labels_apart_ = false;
  bool headed_ = false;
  std::map<std::string, std::vector<std::string>> unsupported_;  // labels, by reason
};

std::string summary_table(std::span<const SummaryRow> rows) {
  std::string text;
  while (!rows.empty()) {
    const std::string title = title_of(rows.front());
    const auto end = std::ranges::find_if(rows, [&](Row row) { return title_of(row) != title; });
    ScenarioTable table({rows.begin(), end}, true);
    text += fmt::format("{}{}\n{}", text.empty() ? "" : "\n", title, table.body({rows.begin(), end}));
    text += table.foot();
    rows = {end, rows.end()};
  }
  return text;
}

LiveTable::LiveTable(std::ostream& out) : out_(&out) {}
LiveTable::~LiveTable() = default;

void LiveTable::expect(std::span<const SummaryRow> sketch) {
  if (sketch.empty()) return;
  finish();
  points_left_ = sketch.back().point + 1;
  if (table_ && sketch.front().scenario == scenario_) return;
  scenario_ = sketch.front().scenario;
  table_ = std::make_unique<ScenarioTable>(sketch, false);
}

void LiveTable::print(std::span<const SummaryRow> rows) {
  if (rows.empty()) return;
  if (!table_) table_ = std::make_unique<ScenarioTable>(rows, false);
  if (std::string title = title_of(rows.front()); title != title_) {
    *out_ << (title_ ? "\n" : "") << title << '\n';
    title_ = std::move(title);
  }
  *out_ << table_->body(rows) << std::flush;
  if (points_left_ == 1) finish();
  if (points_left_ > 0) --points_left_;
}

void LiveTable::finish() {
  if (table_) *out_ << table_->foot() << std::flush;
}

}  // namespace crosstalk::analysis
