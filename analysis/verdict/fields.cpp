#include "analysis/verdict/fields.hpp"

#include <nlohmann/json.hpp>

#include <charconv>

namespace crosstalk::analysis {
namespace {

/// Drops what is nested deeper than any trace nests it, since dump() recurses.
nlohmann::json parse_shallow(std::string_view json) {
  constexpr int deepest = 16;
  return nlohmann::json::parse(
      json, [](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) { return depth <= deepest; },
      false);
}

std::string member_text(const nlohmann::json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace

Fields::Fields(std::string_view json) {
  const nlohmann::json object = parse_shallow(json);
  if (!object.is_object()) return;
  for (const auto& member : object.items()) members_[member.key()] = member_text(member.value());
}

std::string Fields::text(std::string_view key) const {
  const auto found = members_.find(key);
  return found == members_.end() ? "" : found->second;
}

double Fields::number(std::string_view key) const {
  const std::string digits = text(key);
  double value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

std::vector<std::string> json_items(std::string_view json) {
  std::vector<std::string> items;
  if (!json.starts_with('[')) return items;
  const nlohmann::json array = parse_shallow(json);
  if (!array.is_array()) return items;
  for (const nlohmann::json& item : array) items.push_back(member_text(item));
  return items;
}

}  // namespace crosstalk::analysis
