#include "analysis/compare/changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace crosstalk::compare {
namespace {

using Values = std::set<std::string>;
using Facts = std::map<std::string, Values>;

constexpr std::size_t most_values_shown = 4;
constexpr int deepest_fact = 6;

/// Facts that differ between any two jobs, or that only repeat the number of ranks or another fact.
bool is_incidental(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"command", "environment.SLURM_JOB_ID", "environment.SLURM_STEP_ID", "environment.SLURM_RESTART_COUNT",
       "environment.NCCL_HOSTID", "placement.gpus", "placement.node", "placement.local_rank",
       "topology.gpus.uuid"});
  return std::ranges::contains(names, name);
}

void add_facts(const nlohmann::json& value, const std::string& name, int depth, Facts& facts) {
  if (is_incidental(name) || depth > deepest_fact || value.is_null()) return;
  if (value.is_object()) {
    for (const auto& [key, member] : value.items())
      add_facts(member, name.empty() ? key : name + "." + key, depth + 1, facts);
  } else if (value.is_array()) {
    for (const auto& item : value) add_facts(item, name, depth + 1, facts);
  } else {
    facts[name].insert(value.is_string() ? value.get<std::string>() : value.dump());
  }
}

Facts facts_of(std::span<const analysis::Run> runs) {
  Facts facts;
  for (const analysis::Run& run : runs) {
    facts["backend"].insert(run.backend());
    facts["ranks"].insert(std::to_string(run.world_size()));
    // Every rank is read: the driver of one node is just the kind of change that is looked for.
    run.visit({.tables = {"launches"}}, [&](const analysis::RankTrace& rank) {
      for (const trace::Launch& launch : rank.launches) {
        facts["hosts"].insert(launch.host);
        const auto info = nlohmann::json::parse(launch.info, nullptr, false);
        if (info.is_object()) add_facts(info, "", 0, facts);
      }
    });
  }
  return facts;
}

/// Those that the other side lacks come first, so that a long list still shows the difference.
std::string describe(const Values& values, const Values& other) {
  std::vector<std::string> shown(values.begin(), values.end());
  std::ranges::stable_partition(shown, [&](const std::string& value) { return !other.contains(value); });
  if (shown.size() > most_values_shown) {
    shown.resize(most_values_shown - 1);
    shown.push_back(fmt::format("{} more", values.size() - shown.size()));
  }
  return fmt::to_string(fmt::join(shown, ", "));
}

}  // namespace

std::vector<Change> changes(std::span<const analysis::Run> base, std::span<const analysis::Run> next) {
  Facts before = facts_of(base);
  Facts after = facts_of(next);
  // A log records little, and what it does not record has not changed.
  const bool one_is_a_log = before["backend"].contains("imported") != after["backend"].contains("imported");
  for (const auto& [name, values] : after) before.try_emplace(name);
  std::vector<Change> found;
  for (const auto& [name, was] : before) {
    const Values& is = after[name];
    if (was == is || (one_is_a_log && (was.empty() || is.empty()))) continue;
    found.push_back({name, describe(was, is), describe(is, was)});
  }
  for (const trace::Scenario& was : base.front().scenarios()) {
    for (const trace::Scenario& is : next.front().scenarios()) {
      if (was.name == is.name && was.text != is.text)
        found.push_back({"scenario." + was.name, "one text", "another text"});
    }
  }
  return found;
}

}  // namespace crosstalk::compare
