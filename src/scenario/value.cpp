#include "scenario/value.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "core/units.hpp"

namespace crosstalk::scenario {
namespace {

std::string choose(std::string_view text, const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, lower(trim(text)), lower);
  if (found == choices.end())
    throw InputError(fmt::format("'{}' is unknown: {}", text, suggest(text, choices)));
  return std::string(*found);
}

std::string spell_split(const Split& split) {
  constexpr auto words = std::to_array<std::string_view>({"none", "node", "and", "or", "mod", "div"});
  const std::string_view word = words.at(static_cast<std::size_t>(split.rule));
  return split.rule <= Split::Rule::node ? std::string(word) : fmt::format("{}{}", word, split.operand);
}

Value parse_unbounded(const Key& key, std::string_view text) {
  switch (key.type) {
    case KeyType::size: return parse_size(text);
    case KeyType::duration: return std::int64_t{parse_duration(text).count()};
    case KeyType::integer:
    case KeyType::rank: return parse_integer(text);
    case KeyType::percent: return parse_percent(text);
    case KeyType::boolean: return choose(text, {"true", "false"}) == "true";
    case KeyType::choice: return choose(text, key.choices);
    case KeyType::split: return spell_split(parse_split(text));
    default: return std::string(text);
  }
}

}  // namespace

Value parse_value(const Key& key, std::string_view text) {
  Value value = parse_unbounded(key, text);
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    if (*number < key.min) {
      throw InputError(fmt::format("'{}' is below the least allowed, {}", text, spell(key.type, key.min)));
    }
    if (*number > key.max) {
      throw InputError(fmt::format("'{}' is above the most allowed, {}", text, spell(key.type, key.max)));
    }
  }
  return value;
}

std::string canonical(const Key& key, std::string_view text) {
  return spell(key.type, parse_unbounded(key, text));
}

std::string spell(KeyType type, const Value& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    if (type == KeyType::size) return exact_size(*number);
    return type == KeyType::duration ? exact_duration(Duration(*number)) : std::to_string(*number);
  }
  if (const auto* fraction = std::get_if<double>(&value)) return fmt::format("{:.12g}%", *fraction * 100);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* names = std::get_if<Names>(&value)) return fmt::to_string(fmt::join(*names, ","));
  if (const auto* matrix = std::get_if<Matrix>(&value)) {
    return matrix->empty() ? "" : fmt::format("{0}x{0}", matrix->size());
  }
  return std::get<std::string>(value);
}

}  // namespace crosstalk::scenario
