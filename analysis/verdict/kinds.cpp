#include "analysis/verdict/kinds.hpp"

namespace crosstalk::analysis {
namespace {

/// A kind's own keys after those that all kinds take.
std::vector<Key> verdict_keys(std::initializer_list<Key> own) {
  std::vector<Key> keys = {
      {"title", KeyType::text, "", "the heading, such as the question that it answers"},
      {"where", KeyType::names, "",
       "only points with these values, each as \"name=value\"; several values of one name are alternatives"}};
  keys.insert(keys.end(), own);
  return keys;
}

}  // namespace

std::span<const VerdictKind> verdict_kinds() {
  using enum KeyType;
  static const Key margin = {"margin", percent, "5%", "smaller differences count as none"};
  static const Key axis = {"axis", names, std::nullopt,
                           "the axes whose values are compared; the first point is the default"};
  static const std::vector<VerdictKind> kinds = {
      {{"best", "which value of an axis is fastest, for each value of the other axes",
        verdict_keys(
            {axis,
             margin,
             {"op", text, "", "compare this op's time, not the iteration's"},
             {"along", text, "", "another axis: say from which of its values the default loses"},
             {"confirm", integer, "0", "times to measure the default and the winner afresh", {}, 0, 100}})}},
      {{"overlap", "time saved, exposed communication and each side's slowdown; needs `isolate`",
        verdict_keys({})}},
      {{"critical-path", "an iteration split into compute, transfer, waiting for a rank, and launch gaps",
        verdict_keys(
            {{"bubble", boolean, "false", "also report the share of time that devices compute nothing"}})}},
      {{"matrix", "bandwidth of `exchange` and `copy` ops and latency of `chase` ops, by rank",
        verdict_keys({{"across", names, "", "the axes whose points fill one matrix, such as from and to"}})}},
  };
  return kinds;
}

std::span<const KindSchema> verdict_schemas() {
  static const std::vector<KindSchema> schemas = [] {
    std::vector<KindSchema> rows;
    for (const VerdictKind& kind : verdict_kinds()) rows.push_back(kind.schema);
    return rows;
  }();
  return schemas;
}

}  // namespace crosstalk::analysis
