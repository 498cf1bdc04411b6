#include "analysis/verdict/kinds.hpp"

#include <algorithm>

#include "analysis/verdict/health.hpp"
#include "analysis/verdict/judges.hpp"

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

template <Verdict (*Judge)(const Sweep&, const Args&)>
Verdict on_sweep(const Run& run, std::string_view scenario, const Args& keys) {
  const Sweep sweep(run, scenario, keys.names("where"));
  Verdict verdict = sweep.points().empty()
                        ? Verdict{.sentences = {"No verdict: none of its points was measured."}}
                        : Judge(sweep, keys);
  std::ranges::move(sweep.caveats(), std::back_inserter(verdict.sentences));
  return verdict;
}

template <std::vector<std::string> (*Wanted)(const Sweep&, const Args&)>
std::vector<std::string> confirmations(const Run& run, std::string_view scenario, const Args& keys) {
  if (keys.integer("confirm") == 0) return {};
  return Wanted(Sweep(run, scenario, keys.names("where")), keys);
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
             {"confirm", integer, "0", "times to measure the default and the winner afresh", {}, 0, 100}})},
       on_sweep<judge_best>,
       confirmations<best_follow_ups>},
      {{"overlap", "time saved, exposed communication and each side's slowdown; needs `isolate`",
        verdict_keys({})},
       on_sweep<judge_overlap>},
      {{"critical-path", "an iteration split into compute, transfer, waiting for a rank, and launch gaps",
        verdict_keys(
            {{"bubble", boolean, "false", "also report the share of time that devices compute nothing"}})},
       on_sweep<judge_critical_path>},
      {{"matrix", "bandwidth of `exchange` and `copy` ops and latency of `chase` ops, by rank",
        verdict_keys({{"across", names, "", "the axes whose points fill one matrix, such as from and to"}})},
       on_sweep<judge_matrix>},
      {{"threads", "the issuing threads' CPU time, the devices' idle time and jitter",
        verdict_keys({{"axis", names, "", "the axes that choose how threads wait"}})},
       on_sweep<judge_threads>},
      {{"handoffs", "the times of `handoff` ops each way, their stalls, and whether streams are serialised",
        verdict_keys(
            {{"axis", names, "", "the axes that choose the signal; the others are set against the first"},
             margin})},
       on_sweep<judge_handoffs>},
      {{"calls", "each call's host and device time, and what slow ones wait for; needs `probe`",
        verdict_keys({{"axis", names, std::nullopt,
                       "the axes that add company; an op is alone in the first point that has it"}})},
       on_sweep<judge_calls>},
      {{"concurrency", "whether kernels run together, on which SMs, and the speed-up",
        verdict_keys(
            {{"axis", names, "", "give the speed-up over this axis's first value, not over the lanes alone"},
             margin})},
       on_sweep<judge_concurrency>},
      {{"timers", "each timer's bias on a `spin` and against stamps, and its cost", verdict_keys({})},
       on_sweep<judge_timers>},
      {{"pipeline", "layouts of the same ops against the ideal pipeline, and why one loses its overlap",
        verdict_keys(
            {axis, margin, {"confirm", integer, "0", "times to measure each loser afresh", {}, 0, 100}})},
       on_sweep<judge_pipeline>,
       confirmations<pipeline_follow_ups>},
      {{"health",
        "the devices, links and nodes that stand out from their peers; suspects are measured again alone",
        {verdict_keys({}).front(), margin}},
       judge_health,
       health_follow_ups},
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
