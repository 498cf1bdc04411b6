#pragma once

// The [[verdict]] tables of a scenario: conclusions in plain sentences, computed from the trace alone.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/keys.hpp"

namespace crosstalk::analysis {

class Run;

/// All of its text is plain, and holds users' names: escape it for HTML.
struct Verdict {
  struct Table {
    std::string title;
    std::vector<std::string> columns;
    std::vector<std::vector<std::string>> rows;  // formatted cells, one for each column
  };

  std::string scenario;
  std::string kind;
  std::string title;
  std::vector<std::string> sentences;  // never empty
  std::vector<Table> tables;
  /// The conclusions without their figures, which repeated runs on one machine should agree on.
  std::vector<std::string> answers;
  bool finding = false;  // something is wrong with the machine: exit status 1
};

/// The kinds of [[verdict]] table and their keys.
std::span<const KindSchema> verdict_schemas();

/// One for each [[verdict]] table of the scenario, in file order. Reads nothing if it has none.
std::vector<Verdict> verdicts(const Run& run, std::string_view scenario);

/// The critical path of every point of any scenario, as a `critical-path` table would give it.
Verdict critical_path_verdict(const Run& run, std::string_view scenario);

/// The `params` of points to measure afresh, in order and with repeats, once the sweep has ended. Follow-ups
/// already in the run are ignored, so the list is the same after a resume.
std::vector<std::string> follow_ups(const Run& run, std::string_view scenario);

/// A line for each answer, after the scenario and the title.
std::string format_answers(const Verdict& verdict);

/// For a terminal: the tables, then the sentences.
std::string format_verdict(const Verdict& verdict);

}  // namespace crosstalk::analysis
