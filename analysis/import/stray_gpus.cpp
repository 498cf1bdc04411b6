#include "analysis/import/stray_gpus.hpp"

#include <algorithm>
#include <ranges>

namespace crosstalk::logs {

void StrayGpus::deal(const Lines& lines, std::span<Test> tests) {
  for (const auto& [rank, gpus] : lines) {
    for (auto [test, gpu] : std::views::zip(std::views::reverse(tests), std::views::reverse(gpus)))
      test.gpus.try_emplace(rank, gpu);
  }
}

void StrayGpus::settle(std::span<Test> tests) {
  if (const auto own = before_.extract(tests.size())) deal(own.mapped(), tests);
}

void StrayGpus::settle_all(std::span<Test> tests) {
  for (const auto& [next, lines] : before_ | std::views::reverse) {
    const auto is_listed = [&](int rank) { return tests[next].gpus.contains(rank); };
    const bool early = next < tests.size() && std::ranges::none_of(lines | std::views::keys, is_listed);
    deal(lines, tests.first(early ? next + 1 : next));
  }
}

}  // namespace crosstalk::logs
