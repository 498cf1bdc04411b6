#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "analysis/summary/output.hpp"
#include "analysis/verdict/verdict.hpp"
#include "cli/commands.hpp"
#include "core/text.hpp"
#include "ops/catalog.hpp"
#include "scenario/language.hpp"
#include "scenario/scenario.hpp"
#include "scenario/value.hpp"

namespace crosstalk::cli {
namespace {

/// A table of a scenario, or the kinds that take the same keys.
struct KeySection {
  std::string_view group;
  std::vector<std::string_view> names;
  std::vector<std::string_view> helps;
  std::span<const Key> keys;
};

bool same_key(const Key& a, const Key& b) {
  return a.name == b.name && a.fallback == b.fallback && a.help == b.help && a.choices == b.choices;
}

std::vector<KeySection> key_sections() {
  std::vector<KeySection> sections{
      {"Tables", {"measure"}, {"how each point is measured"}, scenario::measure_keys()},
      {"Tables", {"lane"}, {"the streams of the lane in [lane.NAME]"}, scenario::lane_keys()},
      {"Tables", {"loop"}, {"the passes of the loop in [loop.NAME]"}, scenario::loop_keys()},
      {"Tables",
       {"op"},
       {"what every [[op]] takes, beside `kind` and its kind's keys"},
       scenario::common_op_keys()}};
  const auto add = [&](std::string_view group, std::span<const KindSchema> kinds) {
    for (const KindSchema& kind : kinds) {
      auto same = std::ranges::find_if(sections, [&](const KeySection& section) {
        return section.group == group && std::ranges::equal(section.keys, kind.keys, same_key);
      });
      KeySection& section =
          same != sections.end() ? *same : sections.emplace_back(KeySection{group, {}, {}, kind.keys});
      section.names.push_back(kind.name);
      section.helps.push_back(kind.help);
    }
  };
  add("Kinds of op", ops::schemas());
  add("Kinds of verdict", analysis::verdict_schemas());
  return sections;
}

std::string allowed_values(const Key& key) {
  switch (key.type) {
    case KeyType::choice: return fmt::to_string(fmt::join(key.choices, ", "));
    case KeyType::percent: return "percentage";
    case KeyType::boolean: return "true, false";
    case KeyType::text: return "text";
    case KeyType::names: return "name or list";
    case KeyType::op: return "an op's name";
    case KeyType::rank: return "device";
    case KeyType::split: return "none, node, andN, orN, modN, divN";
    case KeyType::matrix: return "file";
    case KeyType::size: return "size";
    case KeyType::duration: return "duration";
    case KeyType::integer: break;
  }
  if (key.max >= std::numeric_limits<int>::max()) return fmt::format("{} or more", key.min);
  return fmt::format("{} to {}", key.min, key.max);
}

std::string markdown_cell(std::string_view text) {
  return fmt::to_string(fmt::join(split(text, '|'), "\\|"));
}

void print_reference() {
  fmt::print(
      "# Keys of a scenario\n\n"
      "[scenarios.md](scenarios.md) describes the language. "
      "This page is the output of `crosstalk list --markdown`.\n");
  std::string_view group;
  for (const KeySection& section : key_sections()) {
    if (std::exchange(group, section.group) != section.group) fmt::print("\n## {}\n", group);
    fmt::print("\n### {}\n\n", fmt::join(section.names, ", "));
    for (std::size_t i = 0; i < section.names.size(); ++i) {
      fmt::print("- `{}`: {}\n", section.names[i], section.helps[i]);
    }
    fmt::print("\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n");
    for (const Key& key : section.keys) {
      fmt::print("| `{}` | {} | {} | {} |\n", key.name, key.fallback.value_or("required"),
                 allowed_values(key), markdown_cell(key.help));
    }
  }
}

/// Returns whether there is a table or a kind of that name.
bool print_keys(std::string_view name) {
  bool found = false;
  for (const KeySection& section : key_sections()) {
    const auto position = std::ranges::find(section.names, name);
    if (position == section.names.end()) continue;
    analysis::TextTable table({{"key"}, {"default"}, {"meaning (values)"}});
    for (const Key& key : section.keys) {
      table.add({std::string(key.name), std::string(key.fallback.value_or("required")),
                 fmt::format("{} ({})", key.help, allowed_values(key))});
    }
    fmt::print("{}: {}\n\n{}", name, section.helps[position - section.names.begin()], table.text());
    found = true;
  }
  return found;
}

void print_titles(std::span<const scenario::Source> sources) {
  analysis::TextTable table({{"scenario"}, {"folder"}, {"title"}});
  for (const scenario::Source& source : sources) {
    table.add({source.name, std::filesystem::path(source.path).parent_path(),
               scenario::read(source, {ops::schemas(), analysis::verdict_schemas()}).title});
  }
  fmt::print("{}", table.text());
}

void print_named(const std::string& name, bool keys_only) {
  std::vector<std::string_view> known;
  if (!keys_only) {
    const std::vector<scenario::Source> sources = scenario::find_shipped(name);
    if (sources.size() == 1) return fmt::print("{}", sources.front().text);
    if (!sources.empty()) return print_titles(sources);
    known = scenario::shipped_names();
  }
  if (print_keys(name)) return;
  for (const KeySection& section : key_sections()) {
    for (const std::string_view other : section.names) {
      if (!std::ranges::contains(known, other)) known.push_back(other);
    }
  }
  throw InputError(fmt::format("there is nothing named '{}': {}", name, suggest(name, known)));
}

void print_kinds(const std::string& heading, std::span<const KindSchema> kinds) {
  analysis::TextTable table({{heading}, {"what it does"}});
  for (const KindSchema& kind : kinds) table.add({std::string(kind.name), std::string(kind.help)});
  fmt::print("\n{}", table.text());
}

void print_overview() {
  std::vector<scenario::Source> sources;
  for (const scenario::Shipped& file : scenario::shipped())
    sources.push_back(scenario::find_shipped(file.name).front());
  print_titles(sources);
  print_kinds("kind of op", ops::schemas());
  print_kinds("kind of verdict", analysis::verdict_schemas());
  fmt::print(
      "\n'crosstalk run' takes a scenario or a folder by name. 'crosstalk list NAME' prints a scenario,\n"
      "or the keys of a kind or of the tables measure, lane, loop and op.\n");
}

}  // namespace

ExitStatus list_command(Arguments& arguments) {
  std::string name;
  bool keys_only = false;
  bool markdown = false;
  arguments.add("NAME", name,
                "A shipped scenario to print, a folder of them, or a kind or table whose keys to show");
  arguments.flag("--keys", keys_only, "NAME is a kind, even if a scenario has that name too");
  arguments.flag("--markdown", markdown, "Print the reference page of all keys");
  arguments.parse({"crosstalk list", "crosstalk list halo > my-halo.toml", "crosstalk list all_reduce"});
  if (markdown && !name.empty()) throw InputError("--markdown prints all keys, and takes no NAME");
  if (keys_only && name.empty()) throw InputError("--keys needs a NAME, such as all_reduce or measure");
  if (markdown) {
    print_reference();
  } else if (name.empty()) {
    print_overview();
  } else {
    print_named(name, keys_only);
  }
  return ExitStatus::fine;
}

}  // namespace crosstalk::cli
