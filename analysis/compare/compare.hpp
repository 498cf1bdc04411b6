#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/changes.hpp"
#include "analysis/compare/judge.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::compare {

enum class Outcome {
  slower,
  broken,
  faster,
  same,
  noisy,
  fixed,
  unequal,
  failing,
  unsupported,
  only_base,
  only_new
};

/// "slower", "now fails", ...
std::string_view outcome_name(Outcome outcome);

struct Entry {
  std::string scenario;
  std::string name;
  Outcome outcome = Outcome::same;
  std::optional<Judgement> judgement;  // in microseconds, where both sides passed
  std::string note;

  [[nodiscard]] bool regressed() const { return outcome == Outcome::slower || outcome == Outcome::broken; }
};

struct Comparison {
  double tolerance = 0;
  std::vector<Entry> entries;  // in the order of the base, then what only the new side has
  std::vector<Change> changes;
  std::vector<std::string> caveats;  // sentences on what the verdicts rest on

  [[nodiscard]] bool regressed() const;
};

/// Each side is one or more launches. Throws InputError if no point can be compared and nothing broke.
Comparison compare_runs(std::span<const analysis::Run> base, std::span<const analysis::Run> next,
                        double tolerance);

std::string comparison_table(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);
/// A test case for each entry: a failure if it regressed, and skipped if there is no verdict.
std::string comparison_junit(const Comparison& comparison);

}  // namespace crosstalk::compare
