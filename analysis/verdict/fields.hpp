#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk::analysis {

/// A JSON object of the trace. Members are text: a string as it is, anything else as JSON.
/// What is missing or malformed is empty, as in imported runs.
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

/// The elements of a JSON array, as text in the same way.
std::vector<std::string> json_items(std::string_view json);

}  // namespace crosstalk::analysis
