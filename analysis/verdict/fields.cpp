#include "analysis/verdict/fields.hpp"

#include <charconv>

namespace crosstalk::analysis {

Fields::Fields(std::string_view json) { members_.merge(json_fields(json)); }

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

}  // namespace crosstalk::analysis
