#pragma once

// A scenario as written. Values stay text until a point gives each "$name" its value and a key parses it.
// Everything here throws InputError, with the file and line, for what a user got wrong.

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/keys.hpp"
#include "scenario/source.hpp"

namespace crosstalk::scenario {

/// The kinds that a scenario may name. They must outlive it.
struct Kinds {
  std::span<const KindSchema> ops;
  std::span<const KindSchema> verdicts;
};

/// `key = value` or `key = [values]`.
struct Entry {
  std::string key;
  std::vector<std::string> items;
  bool list = false;
  std::string place;  // "file:line"
};

struct Table {
  std::string name;  // of a lane or a loop
  std::vector<Entry> entries;
  std::string place;

  [[nodiscard]] const Entry* find(std::string_view key) const;
};

/// The values that one parameter takes: a list, a range, or one for each rank or round.
struct Sweep {
  enum class Form { list, factor, step, ranks, rounds };
  std::string parameter;
  Form form = Form::list;
  std::vector<std::string> items;  // the list; or from, to and the factor or step; or `most`, if given
  std::string place;               // "file:line", or the --set option
};

struct Case {
  std::string name;
  std::vector<Sweep> values;
  bool swept = true;  // otherwise only --set picks it
};

struct CaseAxis {
  std::string name;
  std::vector<Case> cases;
};

struct Scenario {
  Source source;
  Kinds kinds;
  std::string title;
  std::vector<Sweep> params;
  std::vector<CaseAxis> axes;
  Table measure;  // with the top-level `isolate`
  std::vector<Table> lanes;
  std::vector<Table> loops;
  std::vector<Table> ops;
  std::vector<Table> verdicts;
  /// For every parameter, a key that uses it, whose type says how its values are read and written.
  std::map<std::string, Key, std::less<>> uses;
  std::set<std::string> warnings;  // of valid input that may not be what was meant
};

/// Reads a scenario and checks all that does not depend on the point.
Scenario read(Source source, Kinds kinds);

/// Applies each "NAME=A,B" of --set to the scenarios that have NAME. It is an error if none has.
void apply_sets(std::span<Scenario> scenarios, std::span<const std::string> sets);

/// Each warning once, though a --set applies to several scenarios.
std::set<std::string> warnings_of(std::span<const Scenario> scenarios);

/// find_sources, read and apply_sets for a command line. Refuses two scenarios of one name.
std::vector<Scenario> load(std::span<const std::string> words, std::span<const std::string> sets,
                           Kinds kinds);

}  // namespace crosstalk::scenario
