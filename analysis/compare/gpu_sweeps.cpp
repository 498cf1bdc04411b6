#include "analysis/compare/gpu_sweeps.hpp"

#include <ranges>
#include <unordered_map>
#include <unordered_set>

namespace crosstalk::compare {
namespace {

/// A scheduler is unlikely to give both sides this many of the same sets of GPUs, and few others.
constexpr std::size_t beyond_chance = 5;

using Names = std::unordered_set<std::string>;
/// One test's subjects on each side, by their GPUs.
using Placements = std::map<std::string_view, std::array<std::vector<Subject*>, 2>>;

/// Tests with the same flags belong together, and failing that, those that differ only in them.
std::unordered_map<std::string, Placements> placements_of_tests(Sides& sides) {
  std::array<std::unordered_set<std::string_view>, 2> exact;
  for (const std::size_t side : {0U, 1U}) {
    for (const Subject& subject : sides[side]) exact[side].insert(subject.keys.exact);
  }
  std::unordered_map<std::string, Placements> tests;
  for (const std::size_t side : {0U, 1U}) {
    for (Subject& subject : sides[side]) {
      if (!subject.imported || subject.whole) continue;
      const Keys& keys = subject.keys;
      Placements& test = tests[exact[1 - side].contains(keys.exact) ? keys.exact : keys.without_flags];
      test[subject.gpus][side].push_back(&subject);
    }
  }
  return tests;
}

std::string attempt_of(const Subject& subject) { return subject.kind + " " + subject.gpus; }

void mark(Subject& subject) {
  subject.keys.exact += "|" + subject.gpus;
  subject.keys.without_flags += "|" + subject.gpus;
}

/// Both sides tried three quarters of the sets: many of them, or each as often as the others.
bool is_sweep(const Placements& placements, const std::array<Names, 2>& died) {
  std::size_t shared = 0;
  std::set<std::pair<std::size_t, std::size_t>> launches;
  for (const auto& [gpus, pair] : placements) {
    const auto& [base, next] = pair;
    if (base.empty() || next.empty()) {
      shared += base.empty() ? died[0].count(attempt_of(*next[0])) : died[1].count(attempt_of(*base[0]));
      continue;
    }
    ++shared;
    if (base[0]->status == Status::ok && next[0]->status == Status::ok)
      launches.emplace(base[0]->launches.size(), next[0]->launches.size());
  }
  return shared > 1 && 4 * shared >= 3 * placements.size() &&
         (shared >= beyond_chance || launches.size() < 2);
}

}  // namespace

void mark_gpu_sweeps(Sides& sides) {
  std::array<Names, 2> died;
  for (const std::size_t side : {0U, 1U}) {
    for (const Subject& subject : sides[side]) {
      if (subject.whole) died[side].insert(attempt_of(subject));
    }
  }
  Names swept;
  for (const auto& [test, placements] : placements_of_tests(sides)) {
    if (!is_sweep(placements, died)) continue;
    for (Subject* subject : placements | std::views::values | std::views::join | std::views::join) {
      swept.insert(attempt_of(*subject));
      mark(*subject);
    }
  }
  for (Subject& subject : sides | std::views::join) {
    if (subject.whole && swept.contains(attempt_of(subject))) mark(subject);
  }
}

}  // namespace crosstalk::compare
