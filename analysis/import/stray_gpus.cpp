#include "analysis/import/stray_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "analysis/import/collective.hpp"
#include "core/error.hpp"

namespace crosstalk::logs {
namespace {

/// A test that lines may be of.
struct Candidate {
  Test* test;
  int ranks;  // 0 if unknown

  explicit Candidate(Test& of) : test(&of), ranks(ranks_from_figures(of, of.kind)) {}
  [[nodiscard]] bool lacks(int rank) const {
    return !test->gpus.contains(rank) && (ranks == 0 || rank < ranks);
  }
};

/// The tests around some lines.
struct Neighbours {
  std::vector<Candidate> all;
  Test* next = nullptr;  // the last of them, if it comes after the lines
  bool mixed = false;    // the output is known to be mixed as it came, so lines are rarely late
};

[[noreturn]] void refuse(const Test& first, const Test& last) {
  throw InputError(fmt::format(
      "a process's GPUs could be of any test from line {} to line {}; give each test its own file",
      first.line, last.line));
}

/// The tests of a rank's lines, in order.
std::vector<Test*> owners(int rank, std::size_t lines, const Neighbours& neighbours) {
  std::vector<Test*> possible;
  std::vector<Test*> certain;
  for (const Candidate& candidate : neighbours.all) {
    if (!candidate.lacks(rank)) continue;
    possible.push_back(candidate.test);
    if (candidate.ranks > 0) certain.push_back(candidate.test);
  }
  if (possible.size() <= lines) return possible;
  // The next test may yet get a line of its own.
  if ((certain.size() > lines || !neighbours.mixed) && std::ranges::contains(certain, neighbours.next))
    certain.pop_back();
  if (certain.size() == lines) return certain;
  // A test that broke off may have ended before its lines came.
  if (neighbours.mixed && possible.front()->failed_checks) return {neighbours.next};
  refuse(*possible.front(), *possible.back());
}

void give(int rank, const StrayGpus::Line& line, Test& test) {
  test.gpus.try_emplace(rank, line.gpu);
  keep_first(test.failure, line.failure);
}

void deal(const StrayGpus::Lines& by_rank, const Neighbours& neighbours) {
  Test& last = *neighbours.all.back().test;
  if (by_rank.size() * neighbours.all.size() > most_rank_points) refuse(*neighbours.all.front().test, last);
  for (const auto& [rank, lines] : by_rank) {
    const std::vector<Test*> tests = owners(rank, lines.size(), neighbours);
    // If the rank was not always the same process's, its lines need not be in the order of the tests.
    if (std::ranges::adjacent_find(tests, std::not_equal_to(), &Test::process_gpus) != tests.end())
      refuse(*tests.front(), *tests.back());
    for (const auto& [line, test] : std::views::zip(lines, tests)) give(rank, line, *test);
    // The rest are of tests that the log lacks, but an error is never dropped.
    for (const StrayGpus::Line& line : lines | std::views::drop(tests.size()))
      keep_first(last.failure, line.failure);
  }
}

}  // namespace

void StrayGpus::add(std::size_t next, int rank, const Gpu& gpu) {
  before_[next][rank].push_back({gpu});
  latest_rank_ = rank;
}

bool StrayGpus::failed() const {
  using std::views::join;
  using std::views::values;
  return std::ranges::any_of(before_ | values | join | values | join,
                             [](const Line& line) { return !line.failure.empty(); });
}

bool StrayGpus::fail(std::size_t next, std::string_view message) {
  if (!before_.contains(next)) return false;
  keep_first(before_[next].at(latest_rank_).back().failure, message);
  return true;
}

void StrayGpus::settle(std::span<Test> tests) {
  const auto own = before_.extract(tests.size());
  if (!own) return;
  mixed_ = true;
  for (const auto& [rank, lines] : own.mapped()) {
    for (const Line& line : lines) give(rank, line, tests.back());
  }
}

void StrayGpus::take_back(std::span<Test> tests) {
  if (!before_.contains(tests.size())) return;
  for (auto& [rank, lines] : before_.at(tests.size())) {
    if (auto listed = tests.back().gpus.extract(rank))
      lines.insert(lines.begin(), {std::move(listed.mapped())});
  }
}

/// Lines before the first test are early ones of it, unless whole outputs were joined in any order.
void StrayGpus::place_leading_lines(std::size_t tests) {
  if (!before_.contains(0)) return;
  const bool several =
      std::ranges::any_of(before_.at(0), [](const auto& lines) { return lines.second.size() > 1; });
  const bool trailing = before_.contains(tests);
  const bool between = before_.size() > (trailing ? 2 : 1);
  mixed_ = mixed_ || between || !(several || trailing);
  if (mixed_) return;
  for (const auto leading = before_.extract(0); const auto& [rank, lines] : leading.mapped()) {
    std::vector<Line>& all = before_[tests][rank];
    all.insert_range(all.begin(), lines);
  }
}

void StrayGpus::settle_all(std::span<Test> tests) {
  if (tests.empty()) return;
  place_leading_lines(tests.size());
  const bool joined = !mixed_ && std::ranges::any_of(before_, [&](const auto& batch) {
    const auto& [next, lines] = batch;
    if (next == tests.size()) return true;
    return tests[next - 1].failed_checks && !Candidate(tests[next]).lacks(lines.begin()->first);
  });
  std::size_t first = 0;
  for (const auto& [next, lines] : before_) {
    if (mixed_ && next > 0) first = next - 1;
    Neighbours neighbours{.mixed = mixed_};
    for (; first < next; ++first) {
      Candidate& earlier = neighbours.all.emplace_back(tests[first]);
      // A test that lists other processes in their place was launched with MPI, and has all its GPUs.
      const auto listed = static_cast<int>(tests[first].gpus.size());
      if (!mixed_ && earlier.ranks == 0 && listed > tests[first].process_gpus && tests[first].failed_checks)
        earlier.ranks = listed;
    }
    if (!joined && next < tests.size()) neighbours.next = neighbours.all.emplace_back(tests[next]).test;
    deal(lines, neighbours);
  }
}

}  // namespace crosstalk::logs
