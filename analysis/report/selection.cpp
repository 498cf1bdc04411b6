#include "analysis/report/selection.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <string_view>
#include <utility>

namespace crosstalk::report {

std::vector<std::uint32_t> select_points(std::span<const trace::Point> points,
                                         const std::function<std::size_t(std::uint32_t)>& cost,
                                         std::size_t budget) {
  std::map<std::string_view, std::vector<std::uint32_t>> scenarios;
  for (std::uint32_t row = 0; row < points.size(); ++row) {
    if (cost(row) > 0) scenarios[points[row].scenario].push_back(row);
  }
  std::vector<std::pair<std::size_t, std::uint32_t>> queue;  // turn and row
  for (auto& [name, rows] : scenarios) {
    // Counted from the end: 0, then the multiples of the largest power of two, then of the next, ...
    const std::uint32_t count = rows.size();
    std::size_t turn = 1;
    const auto enqueue = [&, &list = rows](std::uint32_t from_end) {
      const std::uint32_t row = list[count - 1 - from_end];
      queue.emplace_back(points[row].status == "failed" ? 0 : turn++, row);
    };
    enqueue(0);
    for (std::uint32_t step = std::bit_floor(count); step > 0; step /= 2) {
      for (std::uint32_t from_end = step; from_end < count; from_end += 2 * step) enqueue(from_end);
    }
  }
  std::ranges::sort(queue);

  std::vector<std::uint32_t> chosen;
  for (const auto& [turn, row] : queue) {
    const std::size_t bytes = cost(row);
    if (bytes > budget) continue;
    budget -= bytes;
    chosen.push_back(row);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace crosstalk::report
