#include "analysis/import/stray_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/import/collective.hpp"
#include "core/error.hpp"

namespace crosstalk::logs {
namespace {

using Lines = StrayGpus::Lines;

/// The ranks that a test's figures show, or 0. Those of a split test show only a group's.
int ranks_shown(const Test& test, bool split) { return split ? 0 : ranks_from_figures(test, test.kind); }

bool is_split(const Lines& lines) {
  return std::ranges::any_of(lines | std::views::values | std::views::join,
                             [](const Gpu& gpu) { return gpu.group != 0; });
}

/// A rank's last line is of the last test that had the rank, and any before it are of the tests before.
void deal(Lines lines, std::span<Test> tests) {
  const bool split = is_split(lines);
  for (Test& test : tests | std::views::reverse) {
    const int ranks = ranks_shown(test, split);
    for (auto line = lines.begin(); line != lines.end() && (ranks == 0 || line->first < ranks);) {
      auto& [rank, gpus] = *line;
      if (test.gpus.try_emplace(rank, gpus.back()).second) gpus.pop_back();
      line = gpus.empty() ? lines.erase(line) : std::next(line);
    }
  }
}

/// Refuses the output of processes that ran several of the tests but not all, unless the figures tell which.
void require_clear(const Lines& lines, std::span<const Test> tests) {
  const auto [fewest, most] =
      std::ranges::minmax(lines | std::views::values | std::views::transform(&std::vector<Gpu>::size));
  if (most == 1 || fewest >= tests.size()) return;
  const bool split = is_split(lines);
  const auto unclear = [&](const Test& test) { return ranks_shown(test, split) == 0; };
  const auto first = std::ranges::find_if(tests, unclear);
  if (first == tests.end()) return;
  throw InputError(
      fmt::format("the GPUs of the other processes come after several tests, and nothing shows which of them "
                  "ran the test "
                  "at line {}; give each test a file of its own",
                  first->line));
}

}  // namespace

void StrayGpus::settle(std::span<Test> tests) {
  auto own = before_.extract(tests.size());
  if (!own) return;
  for (const auto& [rank, gpus] : own.mapped()) {
    for (auto [test, gpu] : std::views::zip(std::views::reverse(tests), std::views::reverse(gpus)))
      test.gpus.try_emplace(rank, gpu);
  }
}

void StrayGpus::settle_all(std::span<Test> tests) {
  for (auto batch = before_.rbegin(); batch != before_.rend();) {
    const auto& [next, lines] = *batch++;
    const std::size_t first = batch == before_.rend() ? 0 : batch->first;
    const auto is_listed = [&](int rank) { return tests[next].gpus.contains(rank); };
    const bool early = next < tests.size() && std::ranges::none_of(lines | std::views::keys, is_listed);
    const std::span nearby = tests.first(early ? next + 1 : next).subspan(first);
    if (!early) require_clear(lines, nearby);
    deal(lines, nearby);
  }
}

}  // namespace crosstalk::logs
