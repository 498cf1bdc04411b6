#pragma once

#include <map>
#include <string>
#include <string_view>

#include "analysis/summary/json_fields.hpp"

namespace crosstalk::analysis {

/// The json_fields() of an object in the trace. What is missing or malformed is empty, as in imported runs.
class Fields {
 public:
  Fields() = default;
  explicit Fields(std::string_view json);

  [[nodiscard]] bool has(std::string_view key) const { return members_.contains(key); }
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] double number(std::string_view key) const;

 private:
  std::map<std::string, std::string, std::less<>> members_;
};

}  // namespace crosstalk::analysis
