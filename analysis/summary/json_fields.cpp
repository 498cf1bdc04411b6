#include "analysis/summary/json_fields.hpp"

#include <nlohmann/json.hpp>

#include "core/json_text.hpp"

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

std::map<std::string, std::string> json_fields(std::string_view json, std::string_view within) {
  const nlohmann::json top = parse_shallow(json);
  const auto member = top.find(within);
  const nlohmann::json* object = member == top.end() ? nullptr : &*member;
  if (within.empty()) object = &top;
  std::map<std::string, std::string> fields;
  if (object == nullptr || !object->is_object()) return fields;
  for (const auto& [key, value] : object->items()) fields[key] = member_text(value);
  return fields;
}

std::vector<std::string> json_items(std::string_view json) {
  std::vector<std::string> items;
  if (!json.starts_with('[')) return items;
  const nlohmann::json array = parse_shallow(json);
  if (!array.is_array()) return items;
  for (const nlohmann::json& item : array) items.push_back(member_text(item));
  return items;
}

bool is_json(std::string_view text) { return nlohmann::json::accept(text); }

std::string json_quote(std::string_view text) { return json_text(nlohmann::json(text)); }

}  // namespace crosstalk::analysis
