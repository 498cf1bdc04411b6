#include "analysis/summary/json_fields.hpp"

#include <nlohmann/json.hpp>

namespace crosstalk::analysis {

std::map<std::string, std::string> json_fields(std::string_view json, std::string_view within) {
  const auto top = nlohmann::json::parse(json, nullptr, false);
  const auto member = top.find(within);
  const nlohmann::json* object = member == top.end() ? nullptr : &*member;
  if (within.empty()) object = &top;
  std::map<std::string, std::string> fields;
  if (object == nullptr || !object->is_object()) return fields;
  for (const auto& [key, value] : object->items()) {
    if (value.is_primitive()) fields[key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return fields;
}

std::optional<std::vector<std::int64_t>> json_integers(std::string_view json) {
  const auto list = nlohmann::json::parse(json, nullptr, false);
  if (!list.is_array()) return std::nullopt;
  std::vector<std::int64_t> numbers;
  for (const auto& item : list) {
    if (!item.is_number_integer()) return std::nullopt;
    numbers.push_back(item.get<std::int64_t>());
  }
  return numbers;
}

bool is_json(std::string_view text) { return nlohmann::json::accept(text); }

std::string json_quote(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace crosstalk::analysis
