#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk::analysis {

class Run;
class Sweep;

/// One op's figures between devices, or between each device and its host, from the points of a sweep.
struct LinkMatrix {
  static constexpr int host = -1;
  static constexpr int all = -2;  // every other device at once; the value is the sum

  /// `from` and `to` are job-wide devices, `host` or `all`. Data moves from one to the other; for a
  /// latency, `from` reads the memory of `to`.
  struct Cell {
    int from = 0;
    int to = 0;
    double value = 0;
    std::optional<double> share;  // of the link's rate, if the trace has it
  };

  std::string title;
  std::string unit;           // "GB/s" or "ns"
  bool with_waiting = false;  // for late devices, so the links are faster than their cells; the title says so
  std::vector<Cell> cells;
};

/// What the scenario's `matrix` verdicts show, as numbers.
std::vector<LinkMatrix> link_matrices(const Run& run, std::string_view scenario);
/// One for each op and each value of the axes other than `across`.
std::vector<LinkMatrix> link_matrices(const Sweep& sweep, const std::vector<std::string>& across);

}  // namespace crosstalk::analysis
