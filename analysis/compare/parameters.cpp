#include "analysis/compare/parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "analysis/summary/json_fields.hpp"
#include "core/plural.hpp"

namespace crosstalk::compare {
namespace {

using analysis::Run;
using ValuesByName = std::map<std::string, std::set<std::string>>;

/// What the runs hold of one scenario.
struct Sweeps {
  std::map<std::string_view, Parameters> points;             // by their text
  std::map<const Run*, std::set<std::string>> names_by_run;  // of the runs that have the scenario

  /// The first run without that parameter, or null.
  [[nodiscard]] const Run* lacking(const std::string& name) const {
    for (const auto& [run, names] : names_by_run) {
      if (!names.contains(name)) return run;
    }
    return nullptr;
  }
};

/// Points that are the same in the parameters that every run has.
struct Group {
  std::vector<std::string_view> points;
  ValuesByName others;
};

std::string assignment(const ValuesByName::value_type& parameter) {
  constexpr std::size_t most_shown = 4;
  const auto& [name, values] = parameter;
  return fmt::format("{}={}{}", name, fmt::join(values | std::views::take(most_shown), ","),
                     values.size() > most_shown ? ",..." : "");
}

/// "parameters hops=64 visits=1,16 (not in old/1)"
std::string describe(const ValuesByName& parameters, const Sweeps& sweeps) {
  std::vector<std::string> assignments;
  std::set<std::string> folders;
  for (const auto& parameter : parameters) {
    assignments.push_back(assignment(parameter));
    folders.insert(sweeps.lacking(parameter.first)->folder().string());
  }
  return fmt::format("{} {} (not in {})", plural(parameters.size(), "parameter"), fmt::join(assignments, " "),
                     fmt::join(folders, " or "));
}

std::map<Parameters, Group> groups_of(const Sweeps& sweeps) {
  std::map<Parameters, Group> groups;
  for (const auto& [text, all] : sweeps.points) {
    Parameters common = all;
    std::erase_if(common, [&](const auto& parameter) { return sweeps.lacking(parameter.first) != nullptr; });
    Group& group = groups[common];
    group.points.push_back(text);
    for (const auto& [name, value] : all) {
      if (!common.contains(name)) group.others[name].insert(value);
    }
  }
  return groups;
}

}  // namespace

SharedParameters::SharedParameters(std::span<const Run> runs, std::span<const Run> more) {
  std::map<std::string_view, Sweeps> scenarios;
  for (const Run& run : std::array{runs, more} | std::views::join) {
    if (run.backend() == "imported") continue;
    for (const trace::Point& point : run.points()) {
      Sweeps& sweeps = scenarios[point.scenario];
      const auto [entry, added] = sweeps.points.try_emplace(point.params);
      if (added) entry->second = analysis::json_fields(point.params);
      std::set<std::string>& names = sweeps.names_by_run[&run];
      for (const auto& [name, value] : entry->second) names.insert(name);
    }
  }
  for (const auto& [scenario, sweeps] : scenarios) {
    ValuesByName left_out;
    ValuesByName deciding;
    for (auto& [common, group] : groups_of(sweeps)) {
      const auto varies = [](const auto& parameter) { return parameter.second.size() > 1; };
      const bool ambiguous = std::ranges::any_of(group.others, varies);
      for (auto& parameter : group.others) {
        // A run also lacks the parameters of cases that it did not measure, which hinders no match.
        const auto has_it = [&](std::string_view text) {
          return sweeps.points.at(text).contains(parameter.first);
        };
        if (std::ranges::all_of(group.points, has_it)) continue;
        if (!ambiguous || varies(parameter))
          (ambiguous ? deciding : left_out)[parameter.first].merge(parameter.second);
      }
      for (const std::string_view text : group.points)
        shared_[{scenario, text}] = ambiguous ? sweeps.points.at(text) : common;
    }
    if (!left_out.empty()) {
      notes_.push_back(
          fmt::format("Points of '{}' are matched without the {}.", scenario, describe(left_out, sweeps)));
    }
    if (!deciding.empty()) {
      notes_.push_back(fmt::format(
          "Points of '{}' that differ only in the {} cannot be matched. Measure one value, with --set.",
          scenario, describe(deciding, sweeps)));
    }
  }
}

Parameters SharedParameters::of(const trace::Point& point) const {
  const auto found = shared_.find({point.scenario, point.params});
  return found == shared_.end() ? analysis::json_fields(point.params) : found->second;
}

}  // namespace crosstalk::compare
