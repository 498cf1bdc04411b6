#pragma once

// A small catalogue with a key of every type, so that the language is tested apart from the real ops.

#include <string>
#include <vector>

#include "core/error.hpp"
#include "scenario/scenario.hpp"

namespace crosstalk::testing {

inline scenario::Kinds toy_kinds() {
  using enum KeyType;
  static const std::vector<KindSchema> ops{
      {"nop", "", {}},
      {"wait", "", {{"duration", duration, "1us", ""}, {"match", op, "", ""}}},
      {"send",
       "",
       {{"size", size, std::nullopt, "", {}, 1},
        {"via", choice, "auto", "", {"auto", "nccl", "mpi"}},
        {"root", rank, "0", ""},
        {"chunks", integer, "1", "", {}, 1, 64},
        {"skew", percent, "0%", ""},
        {"in_place", boolean, "false", ""},
        {"split", split, "none", ""},
        {"matrix", matrix, "", ""}}}};
  static const std::vector<KindSchema> verdicts{
      {"best", "", {{"axis", names, std::nullopt, ""}, {"margin", percent, "5%", ""}}}};
  return {ops, verdicts};
}

/// `body` starts on line 2 of "toy.toml".
inline scenario::Scenario read_toy(const std::string& body, const std::vector<std::string>& sets = {}) {
  scenario::Scenario scenario = scenario::read({"toy", "toy.toml", "format = 1\n" + body}, toy_kinds());
  scenario::apply_sets({&scenario, 1}, sets);
  return scenario;
}

/// The message of the InputError that `work` throws.
template <typename Work>
std::string refusal(const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace crosstalk::testing
