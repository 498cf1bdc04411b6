// TOML to Scenario: the shape of the file. check.cpp looks at what it says.

#include <toml++/toml.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "core/units.hpp"
#include "scenario/check.hpp"
#include "scenario/limits.hpp"
#include "scenario/scenario.hpp"
#include "scenario/value.hpp"

namespace crosstalk::scenario {
namespace {

/// A key of a TOML table, with its value.
struct Member {
  std::string name;
  const toml::node* node = nullptr;
  std::string place;
};

/// What in a line toml++ cannot be trusted with, or null. It follows dotted keys until the stack ends, and
/// version 3.3 has undefined behaviour for letters such as the µ of an unquoted 500µs.
const char* hazard_in(std::string_view line) {
  const auto foreign = [](unsigned char letter) { return letter > 127; };
  const auto among = [](char letter, std::string_view set) { return set.contains(letter); };
  char quote = 0;
  bool in_number = false;  // which toml++ scans to its end, through any quotes
  int dots = 0;
  for (std::size_t i = 0; i < line.size() && (quote != 0 || line[i] != '#'); ++i) {
    const char letter = line[i];
    if (quote != 0) {
      if (letter == quote) quote = 0;
      if (letter == '\\' && quote == '"') ++i;
      continue;
    }
    if (among(letter, "\"'")) quote = letter;
    if (among(letter, " \t,]}")) in_number = false;
    if (among(letter, "0123456789+-") && (i == 0 || among(line[i - 1], " \t,=["))) in_number = true;
    if (quote != 0 && line.substr(i, 3) == std::string(3, quote)) {
      return "a string has one line, and no triple quotes";
    }
    if (foreign(letter) ||
        (quote != 0 && std::exchange(in_number, false) && std::ranges::any_of(line.substr(i), foreign))) {
      return "only ASCII may stand outside quotes and comments: use plain quotes and spaces";
    }
    if (letter == '.' && ++dots > limits::dots_in_a_line) {
      return "the line has too many dots outside quotes: nest less deeply, or break it";
    }
  }
  return nullptr;
}

toml::table parse_toml(const Source& source) {
  int number = 0;
  for (const std::string_view line : split(source.text, '\n')) {
    ++number;
    if (const char* hazard = hazard_in(line)) refuse(fmt::format("{}:{}", source.path, number), "{}", hazard);
  }
  try {
    return toml::parse(source.text);
  } catch (const toml::parse_error& error) {
    refuse(fmt::format("{}:{}", source.path, error.source().begin.line),
           "this is not TOML (values with a unit need quotes, as in \"4MiB\"): {}", error.description());
  }
}

std::string scalar_text(const toml::node& node, const Member& member) {
  if (const auto* text = node.as_string()) {
    if (std::ssize(text->get()) > limits::value_length) {
      refuse(member.place, "{}: a value has at most {} characters", member.name, limits::value_length);
    }
    return text->get();
  }
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  refuse(member.place, "{}: expected a string, a number, true or false", member.name);
}

Entry read_entry(const Member& member) {
  Entry entry{.key = member.name, .list = member.node->is_array(), .place = member.place};
  if (const auto* list = member.node->as_array()) {
    for (const toml::node& item : *list) entry.items.push_back(scalar_text(item, member));
  } else {
    entry.items.push_back(scalar_text(*member.node, member));
  }
  return entry;
}

void check_parameter_name(const Member& member) {
  if (member.name == "ranks") refuse(member.place, "\"$ranks\" is the number of ranks: choose another name");
  if (member.name.empty() || member.name.find_first_of("=, \t\n") != std::string::npos) {
    refuse(member.place, "'{}' cannot be a name: it needs a letter, and no space, comma or '='", member.name);
  }
}

class Reader {
 public:
  explicit Reader(Scenario& scenario) : scenario_(scenario) {}

  void read_file(const toml::table& root) {
    const std::string& path = scenario_.source.path;
    const std::vector<Member> top = members({"the file", &root, path});
    const auto format = std::ranges::find(top, "format", &Member::name);
    if (format == top.end()) refuse(path + ":1", "a scenario starts with the line: format = 1");
    if (const std::string number = scalar_text(*format->node, *format); number != "1") {
      refuse(format->place, "this version of Crosstalk reads format 1, not {}", number);
    }
    scenario_.measure.place = path;
    for (const Member& member : top) read_top(member);
    if (scenario_.ops.empty()) refuse(path, "there is no [[op]], so nothing to measure");
  }

 private:
  [[nodiscard]] std::string place_of(const toml::source_region& region) const {
    return fmt::format("{}:{}", scenario_.source.path, region.begin.line);
  }

  /// In file order, where toml++ sorts by name.
  [[nodiscard]] std::vector<Member> members(const Member& parent) const {
    const toml::table* table = parent.node->as_table();
    if (table == nullptr) refuse(parent.place, "'{}' must be a table of keys and values", parent.name);
    std::vector<const toml::key*> keys;
    for (const auto& [key, node] : *table) keys.push_back(&key);
    std::ranges::sort(keys, std::less{}, [](const toml::key* key) { return key->source().begin; });
    std::vector<Member> result;
    for (const toml::key* key : keys) {
      result.push_back({std::string(key->str()), table->get(key->str()), place_of(key->source())});
      if (std::ssize(key->str()) > limits::name_length) {
        refuse(result.back().place, "a name has at most {} characters", limits::name_length);
      }
    }
    return result;
  }

  [[nodiscard]] Table read_table(const Member& member) const {
    Table table{.name = member.name, .place = member.place};
    for (const Member& child : members(member)) table.entries.push_back(read_entry(child));
    return table;
  }

  [[nodiscard]] std::vector<Table> read_named_tables(const Member& member) const {
    std::vector<Table> tables;
    for (const Member& child : members(member)) {
      if (!child.node->is_table()) refuse(child.place, "give the table a name: [{}.NAME]", member.name);
      tables.push_back(read_table(child));
    }
    return tables;
  }

  [[nodiscard]] std::vector<Table> read_table_list(const Member& member) const {
    const toml::array* list = member.node->as_array();
    if (list == nullptr) refuse(member.place, "write [[{}]], with double brackets", member.name);
    std::vector<Table> tables;
    for (const toml::node& node : *list) {
      tables.push_back(read_table({member.name, &node, place_of(node.source())}));
    }
    return tables;
  }

  [[nodiscard]] Sweep read_sweep(const Member& member) const {
    check_parameter_name(member);
    Sweep sweep{.parameter = member.name, .place = member.place};
    if (!member.node->is_table()) {
      sweep.items = read_entry(member).items;
      return sweep;
    }
    const std::vector<std::string_view> known{"from", "to", "factor", "step", "each", "most"};
    std::map<std::string, std::string> given;
    for (const Member& child : members(member)) {
      if (!std::ranges::contains(known, child.name)) {
        refuse(child.place, "'{}' is not a key of a range: {}", child.name, suggest(child.name, known));
      }
      given[child.name] = scalar_text(*child.node, child);
    }
    const std::string each = given.contains("each") ? lower(given["each"]) : "";
    if ((each == "rank" || each == "round") && given.size() == 1 + given.count("most")) {
      sweep.form = each == "rank" ? Sweep::Form::ranks : Sweep::Form::rounds;
      if (given.contains("most")) sweep.items = {given["most"]};
      return sweep;
    }
    const std::string by = given.contains("factor") ? "factor" : "step";
    if (given.size() != 3 || given.count("from") + given.count("to") + given.count(by) != 3) {
      refuse(member.place,
             "{}: a range has from, to and either factor or step; or each = \"rank\" or \"round\"",
             member.name);
    }
    sweep.form = by == "factor" ? Sweep::Form::factor : Sweep::Form::step;
    sweep.items = {given["from"], given["to"], given[by]};
    return sweep;
  }

  [[nodiscard]] CaseAxis read_axis(const Member& member) const {
    check_parameter_name(member);
    CaseAxis axis{.name = member.name};
    for (const Member& row : members(member)) {
      Case& added = axis.cases.emplace_back(Case{.name = row.name});
      for (const Member& child : members(row)) {
        if (child.name != "sweep") {
          added.values.push_back(read_sweep(child));
        } else if (const auto* flag = child.node->as_boolean()) {
          added.swept = flag->get();
        } else {
          refuse(child.place, "sweep is true or false");
        }
      }
    }
    if (std::ranges::none_of(axis.cases, &Case::swept)) {
      refuse(member.place, "[cases.{}] has no case to sweep", member.name);
    }
    if (std::ssize(scenario_.axes) == limits::parameters) {
      refuse(member.place, "a scenario has at most {} parameters and case axes", limits::parameters);
    }
    return axis;
  }

  void add_setting(const Member& member) {
    if (member.name == "isolate" && scenario_.measure.find("isolate") != nullptr) {
      refuse(member.place, "isolate is set twice");
    }
    scenario_.measure.entries.push_back(read_entry(member));
  }

  void read_top(const Member& member) {
    const std::string& name = member.name;
    if (name == "title") {
      scenario_.title = scalar_text(*member.node, member);
    } else if (name == "isolate") {
      add_setting(member);
    } else if (name == "measure") {
      for (const Member& child : members(member)) add_setting(child);
    } else if (name == "params") {
      for (const Member& child : members(member)) scenario_.params.push_back(read_sweep(child));
    } else if (name == "cases") {
      for (const Member& child : members(member)) scenario_.axes.push_back(read_axis(child));
    } else if (name == "lane" || name == "loop") {
      (name == "lane" ? scenario_.lanes : scenario_.loops) = read_named_tables(member);
    } else if (name == "op" || name == "verdict") {
      (name == "op" ? scenario_.ops : scenario_.verdicts) = read_table_list(member);
    } else if (name != "format") {
      refuse(member.place, "'{}' is not a key of a scenario: {}", name,
             suggest(name, {"format", "title", "isolate", "params", "cases", "measure", "lane", "loop", "op",
                            "verdict"}));
    }
  }

  Scenario& scenario_;
};

}  // namespace

const Entry* Table::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found == entries.end() ? nullptr : &*found;
}

Scenario read(Source source, Kinds kinds) {
  if (std::ssize(source.text) > limits::file_bytes) {
    refuse(source.path, "the file is larger than the limit of {}", format_size(limits::file_bytes));
  }
  Scenario scenario{.source = std::move(source), .kinds = kinds};
  Reader(scenario).read_file(parse_toml(scenario.source));
  check(scenario);
  return scenario;
}

}  // namespace crosstalk::scenario
