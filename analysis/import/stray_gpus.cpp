#include "analysis/import/stray_gpus.hpp"

#include <algorithm>
#include <ranges>

namespace crosstalk::logs {

void StrayGpus::settle(std::span<Test> tests) {
  if (auto own = before_.extract(tests.size())) tests.back().gpus.merge(own.mapped());
}

void StrayGpus::settle_all(std::span<Test> tests) {
  for (auto& [next, gpus] : before_ | std::views::reverse) {
    const auto is_listed = [&](int rank) { return tests[next].gpus.contains(rank); };
    const bool early = next < tests.size() && std::ranges::none_of(gpus | std::views::keys, is_listed);
    if (early || next > 0) tests[early ? next : next - 1].gpus.merge(gpus);
  }
  before_.clear();
}

}  // namespace crosstalk::logs
