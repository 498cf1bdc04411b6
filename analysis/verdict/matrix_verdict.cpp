// The verdict `matrix`: link figures laid out by device.

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "analysis/summary/output.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/links.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/plural.hpp"

namespace crosstalk::analysis {
namespace {

using LinkCell = LinkMatrix::Cell;

/// More columns than this do not fit a terminal; the report draws any number.
constexpr std::size_t most_matrix_columns = 16;
/// A link this much worse than the median of its matrix is named.
constexpr double notable_link_factor = 1.1;

std::string end_name(int end) {
  if (end == LinkMatrix::host) return "host";
  return end == LinkMatrix::all ? "all others" : std::to_string(end);
}

std::string link_name(const LinkCell& cell) {
  return fmt::format("{} to {}", end_name(cell.from), end_name(cell.to));
}

std::string link_value(const LinkCell& cell) {
  return format_figure(cell.value) + (cell.share ? fmt::format(" ({})", percent_text(*cell.share)) : "");
}

bool joins_devices(const LinkMatrix& matrix) {
  return std::ranges::any_of(matrix.cells, [](const LinkCell& cell) {
    return cell.from >= 0 && cell.to >= 0 && cell.from != cell.to;
  });
}

std::set<int> devices_in(const LinkMatrix& matrix) {
  std::set<int> devices;
  for (const LinkCell& cell : matrix.cells) devices.insert({cell.from, cell.to});
  std::erase_if(devices, [](int device) { return device < 0; });
  return devices;
}

/// Best first.
std::vector<LinkCell> ranked_cells(const LinkMatrix& matrix) {
  std::vector<LinkCell> cells = matrix.cells;
  const double sign = matrix.unit == "ns" ? 1 : -1;
  std::ranges::stable_sort(cells, {}, [&](const LinkCell& cell) { return sign * cell.value; });
  return cells;
}

/// Appends the value of `cells[device]` for each device.
std::vector<std::string> with_cells(std::vector<std::string> row, const std::set<int>& devices,
                                    const std::map<int, LinkCell>& cells) {
  for (const int device : devices) row.push_back(cells.contains(device) ? link_value(cells.at(device)) : "-");
  return row;
}

Verdict::Table square_table(const LinkMatrix& matrix) {
  const std::string_view reading = matrix.unit == "ns"
                                       ? "ns a hop; the row's device reads the column's memory"
                                       : "GB/s from the row's device to the column's";
  Verdict::Table table{fmt::format("{}: {}", matrix.title, reading), {"from \\ to"}};
  const std::set<int> devices = devices_in(matrix);
  std::ranges::transform(devices, std::back_inserter(table.columns), end_name);
  std::map<int, std::map<int, LinkCell>> rows;
  for (const LinkCell& cell : matrix.cells) rows[cell.from][cell.to] = cell;
  for (const auto& [from, cells] : rows) table.rows.push_back(with_cells({end_name(from)}, devices, cells));
  return table;
}

/// The matrices with one figure for each device, a row each.
Verdict::Table device_table(std::span<const LinkMatrix> matrices, const std::set<int>& devices) {
  Verdict::Table table{"By device", {"case", "direction", "unit"}};
  std::ranges::transform(devices, std::back_inserter(table.columns), end_name);
  for (const LinkMatrix& matrix : matrices) {
    std::map<int, LinkCell> cells;
    for (const LinkCell& cell : matrix.cells) cells[std::max(cell.from, cell.to)] = cell;
    const LinkCell& any = matrix.cells.front();
    const auto side = [](int end) { return end < 0 ? end_name(end) : "device"; };
    const std::string direction =
        any.from == any.to
            ? "within the device"
            : fmt::format("{} {} {}", side(any.from), matrix.unit == "ns" ? "reads" : "to", side(any.to));
    table.rows.push_back(with_cells({matrix.title, direction, matrix.unit}, devices, cells));
  }
  return table;
}

Verdict::Table spread_table(std::span<const LinkMatrix> matrices) {
  Verdict::Table table{"Too many devices to show each",
                       {"case", "unit", "links", "best", "median", "worst", "which"}};
  for (const LinkMatrix& matrix : matrices) {
    const std::vector<LinkCell> cells = ranked_cells(matrix);
    table.rows.push_back({matrix.title, matrix.unit, std::to_string(cells.size()), link_value(cells.front()),
                          link_value(cells[cells.size() / 2]), link_value(cells.back()),
                          matrix.with_waiting ? "" : link_name(cells.back())});
  }
  return table;
}

void name_uneven_links(Verdict& verdict, std::span<const LinkMatrix> matrices, std::string_view noun) {
  double worst_factor = 0;
  std::size_t uneven = 0;
  std::string worst;
  for (LinkMatrix matrix : matrices) {
    // A device is always nearer to itself than to its peers.
    if (joins_devices(matrix)) {
      std::erase_if(matrix.cells, [](const LinkCell& cell) { return cell.from == cell.to; });
    }
    if (matrix.cells.size() < 2) continue;
    const std::vector<LinkCell> cells = ranked_cells(matrix);
    const double middle = cells[(cells.size() - 1) / 2].value;
    const double factor = std::max(middle / cells.back().value, cells.back().value / middle);
    uneven += factor > notable_link_factor ? 1 : 0;
    if (!(factor > worst_factor)) continue;
    worst_factor = factor;
    worst = fmt::format("{} in {}: {} {} against a median of {}", link_name(cells.back()), matrix.title,
                        format_figure(cells.back().value), matrix.unit, format_figure(middle));
  }
  if (worst_factor == 0) {
    verdict.sentences.push_back(fmt::format("Each {} has one link, so there are none to compare.", noun));
  } else if (uneven == 0) {
    verdict.sentences.push_back(
        fmt::format("In every {}, no link is more than 10% worse than the median.", noun));
  } else {
    verdict.sentences.push_back(
        fmt::format("In {}, a link is more than 10% worse than the median. The furthest off is {}.",
                    count_of(uneven, "case"), worst));
  }
  verdict.answers.emplace_back(uneven == 0 ? "even" : "uneven");
}

}  // namespace

Verdict judge_matrix(const Sweep& sweep, const Args& keys) {
  std::vector<LinkMatrix> matrices = link_matrices(sweep, keys.names("across"));
  if (matrices.empty())
    throw NoVerdict("No verdict: no `exchange`, `copy` or `chase` op was timed, other than on a grid.");
  Verdict verdict{.title = "How fast is each link?"};
  std::vector<LinkMatrix> by_device;
  std::vector<LinkMatrix> large;
  std::set<int> devices;
  bool rated = false;
  for (const LinkMatrix& matrix : matrices) {
    rated = rated ||
            std::ranges::any_of(matrix.cells, [](const LinkCell& cell) { return cell.share.has_value(); });
    if (devices_in(matrix).size() > most_matrix_columns) {
      large.push_back(matrix);
    } else if (joins_devices(matrix)) {
      verdict.tables.push_back(square_table(matrix));
    } else {
      by_device.push_back(matrix);
      devices.merge(devices_in(matrix));
    }
  }
  verdict.tables.insert(verdict.tables.begin(), {device_table(by_device, devices), spread_table(large)});
  const std::size_t waiting = std::erase_if(matrices, std::mem_fn(&LinkMatrix::with_waiting));
  if (waiting > 0) {
    verdict.sentences.push_back(
        fmt::format("Left out of the comparison: {} marked 'with waiting', whose devices start too far apart "
                    "for the figures to be those of the links. Measure that op alone, or in pairs.",
                    count_of(waiting, "case")));
    verdict.answers.emplace_back("with waiting");
  }
  if (!matrices.empty()) name_uneven_links(verdict, matrices, waiting > 0 ? "other case" : "case");
  if (rated) verdict.sentences.emplace_back("In brackets is the share of the link's rated speed.");
  return verdict;
}

}  // namespace crosstalk::analysis
