#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "scenario/language.hpp"
#include "scenario/scenario.hpp"
#include "scenario/sweep.hpp"
#include "scenario/value.hpp"

namespace crosstalk::scenario {
namespace {

/// "NAME=A,B", "NAME=FROM..TO:xFACTOR" or "NAME=FROM..TO:+STEP".
Sweep parse_set(std::string_view text) {
  Sweep sweep{.place = fmt::format("--set {}", text)};
  const auto equals = text.find('=');
  if (equals == std::string_view::npos) refuse(sweep.place, "write NAME=VALUE or NAME=VALUE,VALUE");
  sweep.parameter = trim(text.substr(0, equals));
  const std::string_view values = trim(text.substr(equals + 1));
  const auto dots = values.find("..");
  if (dots == std::string_view::npos || std::isdigit(static_cast<unsigned char>(values.front())) == 0) {
    for (const std::string_view item : split(values, ',')) sweep.items.emplace_back(trim(item));
    return sweep;
  }
  const std::vector<std::string_view> rest = split(values.substr(dots + 2), ':');
  if (rest.size() != 2 || !(rest[1].starts_with('x') || rest[1].starts_with('+'))) {
    refuse(sweep.place, "a range is FROM..TO:xFACTOR or FROM..TO:+STEP, such as 8..128M:x2");
  }
  sweep.form = rest[1].starts_with('x') ? Sweep::Form::factor : Sweep::Form::step;
  sweep.items = {std::string(values.substr(0, dots)), std::string(rest[0]), std::string(rest[1].substr(1))};
  return sweep;
}

void pick_cases(CaseAxis& axis, const Sweep& set) {
  if (set.form != Sweep::Form::list) refuse(set.place, "'{}' takes names of cases, not a range", axis.name);
  std::vector<std::string_view> known;
  for (Case& row : axis.cases) {
    row.swept = false;
    known.push_back(row.name);
  }
  for (const std::string& item : set.items) {
    auto row = std::ranges::find(axis.cases, item, &Case::name);
    if (row == axis.cases.end()) {
      row = std::ranges::find(axis.cases, lower(item), [](const Case& other) { return lower(other.name); });
    }
    if (row == axis.cases.end()) refuse(set.place, "there is no case '{}': {}", item, suggest(item, known));
    row->swept = true;
  }
}

/// "2,5M" may have been meant as one size. "8,128M", "4096,1M" and "8,64,1M" are plainly lists.
void warn_of_decimal_comma(const Sweep& set, std::set<std::string>& warnings) {
  const auto digits = [&](std::size_t i) { return set.items[i].find_first_not_of("0123456789"); };
  const auto bare = [&](std::size_t i) { return digits(i) == std::string::npos; };
  for (std::size_t i = 0; i + 1 < set.items.size(); ++i) {
    if (!bare(i) || set.items[i].size() > 3 || digits(i + 1) > 2 || (i > 0 && bare(i - 1))) continue;
    warnings.insert(fmt::format("{0}: '{1},{2}' is read as two sizes, {1}B and {2}. For one, write {1}.{2}",
                                set.place, set.items[i], set.items[i + 1]));
  }
}

/// Returns whether the scenario has that name.
bool apply_set(Scenario& scenario, const Sweep& set) {
  const auto axis = std::ranges::find(scenario.axes, set.parameter, &CaseAxis::name);
  if (axis != scenario.axes.end()) {
    pick_cases(*axis, set);
    return true;
  }
  const auto use = scenario.uses.find(set.parameter);
  if (use == scenario.uses.end()) return false;
  check_sweep(set, use->second);
  if (use->second.type == KeyType::size && set.form == Sweep::Form::list)
    warn_of_decimal_comma(set, scenario.warnings);
  const auto same = [&](const Sweep& sweep) { return sweep.parameter == set.parameter; };
  for (CaseAxis& other : scenario.axes) {
    for (Case& row : other.cases) std::erase_if(row.values, same);
  }
  const auto own = std::ranges::find_if(scenario.params, same);
  (own == scenario.params.end() ? scenario.params.emplace_back() : *own) = set;
  return true;
}

std::vector<std::string_view> settable_names(std::span<const Scenario> scenarios) {
  std::vector<std::string_view> names;
  for (const Scenario& scenario : scenarios) {
    for (const CaseAxis& axis : scenario.axes) names.push_back(axis.name);
    for (const auto& [name, use] : scenario.uses) names.push_back(name);
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

std::string advice_on_unknown(const std::string& name, std::span<const Scenario> scenarios) {
  if (name == "ranks") return "their number comes from the launcher, or from 'plan --ranks'";
  if (find_key(measure_keys(), name) != nullptr) {
    return "it is a key of [measure], so set it in the file; 'crosstalk list NAME' prints a shipped one to "
           "copy";
  }
  return suggest(name, settable_names(scenarios));
}

}  // namespace

void apply_sets(std::span<Scenario> scenarios, std::span<const std::string> sets) {
  std::vector<std::string> done;
  for (const std::string& text : sets) {
    const Sweep set = parse_set(text);
    if (std::ranges::contains(done, set.parameter)) {
      refuse(set.place, "'{0}' is set twice: for several values, write {0}=A,B", set.parameter);
    }
    done.push_back(set.parameter);
    bool applied = false;
    for (Scenario& scenario : scenarios) applied = apply_set(scenario, set) || applied;
    if (!applied) {
      refuse(set.place, "there is no parameter or case axis '{}': {}", set.parameter,
             advice_on_unknown(set.parameter, scenarios));
    }
  }
}

std::set<std::string> warnings_of(std::span<const Scenario> scenarios) {
  std::set<std::string> all;
  for (const Scenario& scenario : scenarios) all.insert(scenario.warnings.begin(), scenario.warnings.end());
  return all;
}

std::vector<Scenario> load(std::span<const std::string> words, std::span<const std::string> sets,
                           Kinds kinds) {
  std::vector<Scenario> scenarios;
  for (const std::string& word : words) {
    for (Source& source : find_sources(word)) {
      for (const Scenario& earlier : scenarios) {
        if (earlier.source.name != source.name) continue;
        refuse(source.path, "{} has the same name, '{}': leave one out or rename it", earlier.source.path,
               source.name);
      }
      scenarios.push_back(read(std::move(source), kinds));
    }
  }
  apply_sets(scenarios, sets);
  return scenarios;
}

}  // namespace crosstalk::scenario
