#pragma once

// The table of verdict kinds. A new kind is one file and one row of kinds.cpp.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/verdict/verdict.hpp"

namespace crosstalk::analysis {

struct VerdictKind {
  KindSchema schema;
  /// Gives the sentences, tables and answers; the caller sets the scenario, kind and title.
  Verdict (*judge)(const Run& run, std::string_view scenario, const Args& keys) = nullptr;
  /// Null for a kind that asks for no fresh measurements.
  std::vector<std::string> (*follow_ups)(const Run& run, std::string_view scenario,
                                         const Args& keys) = nullptr;
};

std::span<const VerdictKind> verdict_kinds();

/// A [[verdict]] table as the trace stores it.
struct Question {
  std::string name;
  const VerdictKind* kind = nullptr;  // null if this version does not know it
  Args keys;
};

std::vector<Question> questions(const Run& run, std::string_view scenario);
Verdict answer(const Run& run, std::string_view scenario, const Question& question);

}  // namespace crosstalk::analysis
