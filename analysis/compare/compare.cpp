#include "analysis/compare/compare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <unordered_map>

#include "analysis/compare/headline.hpp"
#include "analysis/compare/launches.hpp"
#include "analysis/compare/side.hpp"
#include "analysis/summary/json_fields.hpp"
#include "core/error.hpp"

namespace crosstalk::compare {
namespace {

using analysis::Run;

/// For each subject of the base, its partner or null. Each looser key pairs what is left, where it is the key
/// of just one subject on each side. Two points of one scenario are the same point or different ones, never
/// near.
std::vector<const Subject*> partners(const std::vector<Subject>& base, const std::vector<Subject>& next) {
  std::vector<const Subject*> partner(base.size());
  std::vector<bool> taken(next.size());
  for (const auto level : {&Keys::exact, &Keys::without_flags, &Keys::issued_collective, &Keys::collective}) {
    std::unordered_map<std::string_view, std::array<std::vector<std::size_t>, 2>> by_key;
    for (std::size_t i = 0; i < base.size(); ++i) by_key[base[i].keys.*level][0].push_back(i);
    for (std::size_t j = 0; j < next.size(); ++j) by_key[next[j].keys.*level][1].push_back(j);
    for (const auto& [key, sides] : by_key) {
      if (key.empty() || sides[0].size() != 1 || sides[1].size() != 1) continue;
      const std::size_t i = sides[0][0];
      const std::size_t j = sides[1][0];
      const bool one_scenario = base[i].scenario == next[j].scenario && !base[i].imported;
      if (partner[i] != nullptr || taken[j] || (level != &Keys::exact && one_scenario)) continue;
      partner[i] = &next[j];
      taken[j] = true;
    }
  }
  return partner;
}

/// Those of all ops that `other` lacks, which may only have been renamed.
std::set<std::string> unpaired_methods(const Methods& own, const Methods& other) {
  std::set<std::string> all;
  for (const auto& [op, methods] : own) {
    if (!other.contains(op)) all.insert(methods.begin(), methods.end());
  }
  return all;
}

/// Op by op, since one op's method could hide that another has changed to it.
std::vector<std::string> changed_methods(const Methods& base, const Methods& next) {
  std::vector<std::string> notes;
  const auto note = [&](const std::string& prefix, const auto& before, const auto& after) {
    std::vector<std::string> was;
    std::vector<std::string> is;
    std::ranges::set_difference(before, after, std::back_inserter(was));
    std::ranges::set_difference(after, before, std::back_inserter(is));
    if (!was.empty() && !is.empty())
      notes.push_back(fmt::format("{}{} -> {}", prefix, fmt::join(was, " "), fmt::join(is, " ")));
  };
  const bool several_ops = std::max(base.size() - base.count(""), next.size() - next.count("")) > 1;
  for (const auto& [op, methods] : base) {
    if (next.contains(op)) note(several_ops && !op.empty() ? op + ": " : "", methods, next.at(op));
  }
  note("", unpaired_methods(base, next), unpaired_methods(next, base));
  return notes;
}

std::string change_of_method(const Subject& base, const Subject& next) {
  std::vector<std::string> notes = changed_methods(base.methods, next.methods);
  // A scenario's text can change its work, and the user may want to know what that gains.
  if (base.keys.exact == next.keys.exact && !base.imported && base.work != next.work)
    notes.emplace_back("other bytes, elements or flops");
  if (base.flags != next.flags) {
    if (!base.flags.empty()) notes.push_back("base log has " + base.flags);
    if (!next.flags.empty()) notes.push_back("new log has " + next.flags);
  }
  if (base.throttled) notes.emplace_back("base throttled");
  if (next.throttled) notes.emplace_back("new throttled");
  return fmt::to_string(fmt::join(notes, "; "));
}

bool same_loads(const Subject& base, const Subject& next) {
  return base.passes.size() == 1 && base.passes == next.passes && base.lane_alone == next.lane_alone;
}

bool shares_differ(const Subject& base, const Subject& next) {
  // A log does not hold its matrix, so that may be any with the same bytes.
  if ((base.imported || next.imported) && base.by_matrix && next.by_matrix) return false;
  return base.shares != next.shares;
}

/// A parameter that only some launches have need not have the value that was built in before.
/// Nor need partners from different scenarios deal their bytes out alike.
bool parameters_change_work(const Subject& base, const Subject& next) {
  if (base.keys.exact != next.keys.exact) return shares_differ(base, next);
  const bool same_params = base.params.size() < 2 && base.params == next.params;
  return !same_params && (base.work.size() > 1 || base.work != next.work);
}

/// For a pair of which a side has no time.
Entry entry_of_statuses(const Subject& base, const Subject& next) {
  Entry entry{
      .scenario = next.scenario, .name = next.name, .outcome = Outcome::unsupported, .note = next.reason};
  if (next.status == Status::failed) {
    entry.outcome = base.status == Status::ok ? Outcome::broken : Outcome::failing;
  } else if (next.status == Status::ok) {
    entry.outcome = base.status == Status::failed ? Outcome::fixed : Outcome::only_new;
    entry.note = "before: " + base.reason;
  } else if (base.status == Status::ok) {
    // nccl-tests also times what Crosstalk refuses, such as an alltoall in place.
    if (!base.imported) entry.outcome = Outcome::broken;
    entry.note = "it ran before; now unsupported: " + next.reason;
  }
  return entry;
}

/// A test or run that fails as a whole has no points to pair, yet it breaks whatever of it passed before.
bool passed_before(const Subject& failure, const std::vector<Subject>& base, std::span<const Run> next) {
  const auto was_planned = [&](const Subject& subject) {
    return subject.imported || std::ranges::any_of(next, [&](const Run& run) {
             return run.scenarios().empty() ||
                    std::ranges::contains(run.scenarios(), subject.scenario, &trace::Scenario::name);
           });
  };
  return std::ranges::any_of(base, [&](const Subject& subject) {
    if (subject.status != Status::ok) return false;
    return failure.imported ? failure.kind == subject.kind || failure.kind == "unknown"
                            : was_planned(subject);
  });
}

Outcome outcome_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::same: return Outcome::same;
    case Verdict::faster: return Outcome::faster;
    case Verdict::slower: return Outcome::slower;
    case Verdict::noisy: break;
  }
  return Outcome::noisy;
}

/// That nothing was found means little if little could have been, so every comparison says how much.
std::string sensitivity(std::span<const Judgement> judgements) {
  std::vector<double> slowdowns(judgements.size());
  std::ranges::transform(judgements, slowdowns.begin(), &Judgement::detectable);
  const auto text = [](double share) {
    return share < 10 ? fmt::format("{:.0f}%", std::ceil(100 * share)) : "over 1000%";
  };
  const std::string worst = text(std::ranges::max(slowdowns));
  const std::string typical = text(median(slowdowns));
  const bool several = std::ranges::contains(judgements, Evidence::launches, &Judgement::evidence);
  const std::string_view seen = several ? "this noise" : "the part of the noise that single launches show";
  const bool noisy = std::ranges::contains(judgements, Verdict::noisy, &Judgement::verdict);
  return fmt::format("At {}, a point must be {} slower to be found about 99 times in 100{}.{}", seen, typical,
                     worst == typical ? "" : fmt::format(", and the noisiest {}", worst),
                     noisy ? " A point that is too noisy may hide a smaller regression: add launches." : "");
}

void add_caveats(std::span<const Run> base, std::span<const Run> next, Comparison& comparison) {
  const auto uses = [&](Evidence evidence) {
    return std::ranges::any_of(comparison.entries, [&](const Entry& entry) {
      return entry.judgement && entry.judgement->evidence == evidence;
    });
  };
  auto& caveats = comparison.caveats;
  if (uses(Evidence::scatter) || uses(Evidence::intervals) || uses(Evidence::assumed)) {
    caveats.emplace_back(
        "One launch a side cannot tell a real change from a launch that was slow or fast "
        "throughout. Give five a side for a gate.");
  }
  if (uses(Evidence::assumed)) {
    caveats.push_back(fmt::format("A few points without intervals show no noise, so {:g}% is assumed.",
                                  100 * assumed_noise));
  }
  std::set<std::string> backends;
  std::set<std::string> base_ids;
  for (const Run& run : base) base_ids.insert(run.run_id());
  for (const auto side : {base, next}) {
    for (const Run& run : side) {
      backends.insert(run.backend());
      for (const std::string& warning : run.warnings())
        caveats.push_back(run.folder().string() + ": " + warning);
    }
  }
  if (std::ranges::any_of(next, [&](const Run& run) { return base_ids.contains(run.run_id()); })) {
    caveats.emplace_back("The same run is on both sides.");
  }
  if (backends.contains("cpu")) caveats.emplace_back("Times of the CPU back end say nothing about GPUs.");
  if (backends.contains("imported"))
    caveats.emplace_back("Imported times are means over iterations, with no interval.");
  if (backends.contains("imported") && backends.size() > 1) {
    caveats.emplace_back("nccl-tests averages over ranks by default, where Crosstalk takes the slowest.");
  }
}

/// Labels show only the parameters that a run swept, so two points can read the same and yet differ.
std::string hidden_difference(const Subject& base, const Subject& next) {
  if (base.name == next.name && base.scenario != next.scenario && !base.imported && !next.imported)
    return "A scenario is named after its file, so give both files one name. ";
  if (base.name != next.name || base.params.empty() || next.params.empty()) return "";
  const auto theirs = analysis::json_fields(*next.params.begin());
  std::vector<std::string> differences;
  for (const auto& [name, value] : analysis::json_fields(*base.params.begin())) {
    const auto other = theirs.find(name);
    if (other != theirs.end() && other->second != value)
      differences.push_back(fmt::format("{} ({} and {})", name, value, other->second));
  }
  return differences.empty() ? "" : fmt::format("Those two differ in {}. ", fmt::join(differences, ", "));
}

std::vector<std::string> notes_on_partners(const SharedParameters& parameters,
                                           const std::vector<Subject>& base,
                                           const std::vector<Subject>& next) {
  std::vector<std::string> notes = parameters.notes();
  const auto weights = [](const std::vector<Subject>& side) {
    return std::ranges::contains(side, shares_by_distance, &Subject::shares);
  };
  if (weights(base) != weights(next)) {
    notes.emplace_back(
        "nccl-tests weights the shares of alltoallv by distance: for even ones, set "
        "NCCL_TESTS_ALLTOALLV_SPREAD=0 and import the file of -J.");
  }
  if (std::ranges::any_of(base, &Subject::mixed_gpus) || std::ranges::any_of(next, &Subject::mixed_gpus)) {
    notes.emplace_back(
        "Logs on different GPUs of the same hosts count as launches of one test, which can hide a slow GPU. "
        "To compare them one by one, give both sides the same GPUs, each as often as the others.");
  }
  return notes;
}

[[noreturn]] void refuse_disjoint(const std::vector<Subject>& base, const std::vector<Subject>& next,
                                  const std::vector<std::string>& notes) {
  const auto example = [](const std::vector<Subject>& side) {
    if (side.empty()) return std::string("no point");
    const auto passed = std::ranges::count(side, Status::ok, &Subject::status);
    return fmt::format("{} points ({} ok), the first being '{} {}' on {} ranks", side.size(), passed,
                       side[0].scenario, side[0].name, side[0].ranks);
  };
  throw InputError(fmt::format(
      "the runs share no point that was measured: the base has {}, and the new side has {}. "
      "{}Points match by scenario, parameters and number of ranks; for different numbers of "
      "ranks, use 'crosstalk scaling'{}{}",
      example(base), example(next), base.empty() || next.empty() ? "" : hidden_difference(base[0], next[0]),
      notes.empty() ? "" : ". ", fmt::join(notes, " ")));
}

}  // namespace

bool Comparison::regressed() const { return std::ranges::any_of(entries, &Entry::regressed); }

Comparison compare_runs(std::span<const Run> base, std::span<const Run> next, double tolerance) {
  require_distinct(base);
  require_distinct(next);
  const SharedParameters parameters(base, next);
  const Sides sides = subjects(base, next, parameters);
  const std::vector<Subject>& before = sides[0];
  const std::vector<Subject>& after = sides[1];
  const std::vector<const Subject*> partner = partners(before, after);

  Comparison comparison{.tolerance = tolerance, .caveats = notes_on_partners(parameters, before, after)};
  auto& entries = comparison.entries;
  std::vector<Pair> pairs;
  std::vector<std::size_t> paired_entries;
  bool loads_differ = false;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const Subject& was = before[i];
    if (partner[i] == nullptr) {
      entries.push_back(
          {.scenario = was.scenario, .name = was.name, .outcome = Outcome::only_base, .note = was.reason});
    } else if (const Subject& is = *partner[i]; was.status == Status::ok && is.status == Status::ok) {
      std::string note = change_of_method(was, is);
      if (!same_loads(was, is)) {
        loads_differ = true;
      } else if (parameters_change_work(was, is)) {
        note = shares_differ(was, is) ? "other shares of the bytes"
                                      : "other parameters, and other bytes, elements or flops";
      } else {
        pairs.push_back({was.launches, is.launches});
        paired_entries.push_back(entries.size());
      }
      entries.push_back(
          {.scenario = is.scenario, .name = is.name, .outcome = Outcome::unequal, .note = std::move(note)});
    } else {
      entries.push_back(entry_of_statuses(was, is));
    }
  }
  const std::set<const Subject*> matched(partner.begin(), partner.end());
  for (const Subject& is : after) {
    if (matched.contains(&is)) continue;
    Outcome outcome = Outcome::only_new;
    if (is.status == Status::failed && is.whole && passed_before(is, before, next)) outcome = Outcome::broken;
    entries.push_back({.scenario = is.scenario, .name = is.name, .outcome = outcome, .note = is.reason});
  }
  const std::vector<Judgement> judgements = judge(pairs, tolerance);
  for (std::size_t k = 0; k < judgements.size(); ++k) {
    entries[paired_entries[k]].judgement = judgements[k];
    entries[paired_entries[k]].outcome = outcome_of(judgements[k].verdict);
  }
  const auto is_shared = [](const Entry& entry) { return entry.outcome < Outcome::unsupported; };
  if (std::ranges::none_of(entries, is_shared)) refuse_disjoint(before, after, comparison.caveats);

  if (loads_differ || std::ranges::any_of(after, [](const Subject& is) { return !is.lane_alone.empty(); })) {
    comparison.caveats.emplace_back(match_advice);
  }
  const bool unequal = std::ranges::contains(entries, Outcome::unequal, &Entry::outcome);
  if (unequal && pairs.empty() && !comparison.regressed()) {
    throw InputError(
        fmt::format("the runs did different work at every point. {}", fmt::join(comparison.caveats, " ")));
  }
  comparison.changes = changes(base, next);
  if (!judgements.empty()) comparison.caveats.push_back(sensitivity(judgements));
  add_caveats(base, next, comparison);
  return comparison;
}

}  // namespace crosstalk::compare
