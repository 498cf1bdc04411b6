#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/clock.hpp"

namespace crosstalk {

enum class KeyType {
  size,      // int64 bytes
  duration,  // int64 nanoseconds
  integer,   // int64
  percent,   // double, 0.05 for "5%"
  boolean,   // bool
  choice,    // string: one of Key::choices, as spelt there
  text,      // string
  names,     // Names: a string or a list of strings
  op,        // string: the name of another op of the point, or ""
  rank,      // int64, below the job's number of devices
  split,     // string, checked by parse_split
  matrix,    // Matrix, read from the file that the scenario names; empty for ""
};

/// One key of a scenario table. The same row drives parsing, checking, `list` and the reference page.
struct Key {
  std::string_view name;
  KeyType type;
  std::optional<std::string_view> fallback;  // as a user would type it; none for a required key
  std::string_view help;
  std::vector<std::string_view> choices = {};
  std::int64_t min = 0;  // for sizes, durations and integers
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
};

/// A kind of op or verdict, with the keys that it takes.
struct KindSchema {
  std::string_view name;
  std::string_view help;
  std::vector<Key> keys;
};

using Names = std::vector<std::string>;
using Matrix = std::vector<std::vector<std::int64_t>>;  // bytes from [row] to [column]
using Value = std::variant<std::int64_t, double, bool, std::string, Names, Matrix>;

/// The checked value of every key of a table, fallbacks included. Asking for another key is a bug, and
/// throws.
struct Args {
  std::map<std::string, Value, std::less<>> values;

  [[nodiscard]] bool has(std::string_view key) const { return values.contains(key); }
  [[nodiscard]] const Value& at(std::string_view key) const;
  [[nodiscard]] std::int64_t integer(std::string_view key) const { return std::get<std::int64_t>(at(key)); }
  [[nodiscard]] Duration duration(std::string_view key) const { return Duration(integer(key)); }
  [[nodiscard]] double fraction(std::string_view key) const { return std::get<double>(at(key)); }
  [[nodiscard]] bool flag(std::string_view key) const { return std::get<bool>(at(key)); }
  [[nodiscard]] const std::string& text(std::string_view key) const { return std::get<std::string>(at(key)); }
  [[nodiscard]] const Names& names(std::string_view key) const { return std::get<Names>(at(key)); }
  [[nodiscard]] const Matrix& matrix(std::string_view key) const { return std::get<Matrix>(at(key)); }
  // Not defaulted, which nvcc 12.4 rejects.
  auto operator<=>(const Args& other) const { return values <=> other.values; }
  bool operator==(const Args& other) const { return values == other.values; }
};

/// How ranks are divided into sub-communicators.
struct Split {
  enum class Rule { none, node, bit_and, bit_or, modulo, divide };
  Rule rule = Rule::none;
  int operand = 0;

  /// Ranks with the same colour form a group.
  [[nodiscard]] int colour(int rank, int node) const;
};

/// "none", "node", or AND, OR, MOD or DIV (or & | % /) and a decimal, 0x or 0b number. Throws InputError.
Split parse_split(std::string_view text);

}  // namespace crosstalk
