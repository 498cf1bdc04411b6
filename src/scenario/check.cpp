#include "scenario/check.hpp"

#include <algorithm>
#include <set>

#include "core/at_place.hpp"
#include "core/text.hpp"
#include "scenario/language.hpp"
#include "scenario/limits.hpp"
#include "scenario/sweep.hpp"
#include "scenario/value.hpp"

namespace crosstalk::scenario {
namespace {

/// When keys of several types use a parameter, the strictest type reads it.
int strictness(KeyType type) {
  if (type == KeyType::integer || type == KeyType::rank) return 2;
  return type == KeyType::text || type == KeyType::names || type == KeyType::op ? 0 : 1;
}

class Checker {
 public:
  explicit Checker(Scenario& scenario) : scenario_(scenario) {}

  void check_all() {
    declare_parameters();
    check_table(scenario_.measure, {measure_keys()}, "[measure]");
    for (const Table& lane : scenario_.lanes) check_table(lane, {lane_keys()}, "a lane");
    for (const Table& loop : scenario_.loops) check_table(loop, {loop_keys()}, "a loop");
    for (const Table& op : scenario_.ops) check_kinded(op, scenario_.kinds.ops, common_op_keys());
    for (const Table& verdict : scenario_.verdicts) {
      check_kinded(verdict, scenario_.kinds.verdicts, {});
      check_verdict_axes(verdict);
    }
    check_named(scenario_.lanes, "lane");
    check_named(scenario_.loops, "loop");
    for (const Sweep* sweep : sweeps_) {
      const auto use = scenario_.uses.find(sweep->parameter);
      if (use == scenario_.uses.end()) {
        refuse(sweep->place, "the parameter '{0}' is never used: write \"${0}\" somewhere, or remove it",
               sweep->parameter);
      }
      check_sweep(*sweep, use->second);
    }
  }

 private:
  void declare_parameters() {
    for (const Sweep& sweep : scenario_.params) sweeps_.push_back(&sweep);
    for (const CaseAxis& axis : scenario_.axes) {
      for (const Case& row : axis.cases) {
        listed_[axis.name].insert(row.name);
        for (const Sweep& sweep : row.values) sweeps_.push_back(&sweep);
      }
    }
    for (const Sweep* sweep : sweeps_) {
      if (std::ranges::contains(scenario_.axes, sweep->parameter, &CaseAxis::name)) {
        refuse(sweep->place, "'{}' is already the name of a case axis: rename one", sweep->parameter);
      }
      auto& values = listed_[sweep->parameter];
      if (sweep->form == Sweep::Form::list) values.insert(sweep->items.begin(), sweep->items.end());
      if (std::ssize(listed_) > limits::parameters) {
        refuse(sweep->place, "a scenario has at most {} parameters and case axes", limits::parameters);
      }
    }
  }

  /// The values that an item can stand for, as far as lists tell.
  [[nodiscard]] std::set<std::string> candidates(const std::string& item) const {
    const auto name = reference(item);
    if (!name) return {item};
    const auto found = listed_.find(*name);
    return found == listed_.end() ? std::set<std::string>{} : found->second;
  }

  void require_parameter(std::string_view name, const Entry& entry,
                         std::vector<std::string_view> known = {}) const {
    if (listed_.contains(name)) return;
    for (const auto& [parameter, values] : listed_) known.push_back(parameter);
    refuse(entry.place, "{}: there is no parameter '{}': {}", entry.key, name, suggest(name, known));
  }

  /// A verdict is computed after the run, which is too late to learn of a misspelt name.
  void check_verdict_axes(const Table& verdict) const {
    for (const Entry& entry : verdict.entries) {
      for (const std::string& item : entry.items) {
        if (item.empty() || reference(item)) continue;
        if (entry.key == "where") check_condition(item, entry);
        if (entry.key == "axis" || entry.key == "along" || entry.key == "across")
          require_parameter(item, entry);
      }
    }
  }

  void check_condition(std::string_view condition, const Entry& entry) const {
    const auto equals = condition.find('=');
    if (equals == std::string_view::npos)
      refuse(entry.place, "where: write '{}' as \"name=value\"", condition);
    const std::string_view name = trim(condition.substr(0, equals));
    require_parameter(name, entry);
    if (!std::ranges::contains(scenario_.axes, name, &CaseAxis::name)) return;
    const std::set<std::string>& cases = listed_.find(name)->second;
    if (const std::string value(trim(condition.substr(equals + 1))); !cases.contains(value)) {
      refuse(entry.place, "where: '{}' has no case '{}': {}", name, value,
             suggest(value, {cases.begin(), cases.end()}));
    }
  }

  void note_use(std::string_view name, const Key& key, const Entry& entry) {
    if (name == "ranks") return;
    require_parameter(name, entry, {"ranks"});
    Key& use = scenario_.uses.try_emplace(std::string(name), key).first->second;
    if (strictness(key.type) > strictness(use.type)) use = key;
    for (const std::string_view choice : key.choices) {
      if (!std::ranges::contains(use.choices, choice)) use.choices.push_back(choice);
    }
  }

  void check_entry(const Entry& entry, const Key& key) {
    if (entry.list && key.type != KeyType::names) {
      refuse(entry.place,
             "{0} takes one value. To sweep it, put the list in [params] and write {0} = \"${0}\"",
             entry.key);
    }
    for (const std::string& item : entry.items) {
      if (const auto name = reference(item)) {
        note_use(*name, key, entry);
      } else {
        at_place(entry.place, entry.key, [&] { return parse_value(key, item); });
      }
    }
  }

  void check_table(const Table& table, std::initializer_list<std::span<const Key>> groups,
                   std::string_view owner) {
    std::vector<const Key*> keys;
    std::vector<std::string_view> known;
    for (const std::span<const Key> group : groups) {
      for (const Key& key : group) {
        keys.push_back(&key);
        known.push_back(key.name);
      }
    }
    for (const Entry& entry : table.entries) {
      const auto key = std::ranges::find(keys, entry.key, &Key::name);
      if (key == keys.end()) {
        refuse(entry.place, "'{}' is not a key of {}: {}", entry.key, owner, suggest(entry.key, known));
      }
      check_entry(entry, **key);
    }
    for (const Key* key : keys) {
      if (!key->fallback && table.find(key->name) == nullptr) {
        refuse(table.place, "{} needs the key '{}': {}", owner, key->name, key->help);
      }
    }
  }

  /// An op or a verdict must be right for every kind that it can be.
  void check_kinded(const Table& table, std::span<const KindSchema> kinds, std::span<const Key> common) {
    const Key key = kind_key(kinds);
    const Entry* entry = table.find("kind");
    if (entry == nullptr) refuse(table.place, "the key 'kind' is missing: 'crosstalk list' shows the kinds");
    check_entry(*entry, key);
    std::set<std::string> names;
    for (const std::string& text : candidates(entry->items.front())) {
      names.insert(at_place(entry->place, "kind", [&] { return canonical(key, text); }));
    }
    if (names.empty()) refuse(entry->place, "kind: '{}' is not a list of kinds", entry->items.front());
    for (const KindSchema& kind : kinds) {
      if (names.contains(std::string(kind.name)))
        check_table(table, {{&key, 1}, common, kind.keys}, kind.name);
    }
  }

  /// A lane's or a loop's table that no op can name is a misspelling.
  void check_named(const std::vector<Table>& tables, std::string_view key) const {
    std::set<std::string> items;
    for (const Table& op : scenario_.ops) {
      if (const Entry* entry = op.find(key)) items.insert(entry->items.front());
    }
    std::set<std::string> named;
    for (const std::string& item : items) named.merge(candidates(item));
    for (const Table& table : tables) {
      if (named.contains(table.name)) continue;
      refuse(table.place, "no op is in the {} '{}': {}", key, table.name,
             suggest(table.name, {named.begin(), named.end()}));
    }
  }

  Scenario& scenario_;
  std::vector<const Sweep*> sweeps_;
  std::map<std::string, std::set<std::string>, std::less<>> listed_;  // every parameter and case axis
};

}  // namespace

void check(Scenario& scenario) { Checker(scenario).check_all(); }

}  // namespace crosstalk::scenario
