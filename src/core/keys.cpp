#include "core/keys.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "core/error.hpp"
#include "core/text.hpp"

namespace crosstalk {

const Value& Args::at(std::string_view key) const {
  const auto found = values.find(key);
  if (found == values.end()) throw std::logic_error(fmt::format("the key '{}' is not in the schema", key));
  return found->second;
}

int Split::colour(int rank, int node) const {
  switch (rule) {
    case Rule::none: return 0;
    case Rule::node: return node;
    case Rule::bit_and: return rank & operand;
    case Rule::bit_or: return rank | operand;
    case Rule::modulo: return rank % operand;
    case Rule::divide: return rank / operand;
  }
  return 0;
}

Split parse_split(std::string_view text) {
  using enum Split::Rule;
  static constexpr auto rules = std::to_array<std::pair<std::string_view, Split::Rule>>({{"and", bit_and},
                                                                                         {"&", bit_and},
                                                                                         {"or", bit_or},
                                                                                         {"|", bit_or},
                                                                                         {"mod", modulo},
                                                                                         {"%", modulo},
                                                                                         {"div", divide},
                                                                                         {"/", divide}});
  const std::string body = lower(trim(text));
  if (body == "none") return {};
  if (body == "node") return {node};
  for (const auto& [word, rule] : rules) {
    if (!body.starts_with(word)) continue;
    std::string_view digits = trim(std::string_view(body).substr(word.size()));
    int base = 10;
    if (digits.starts_with("0x") || digits.starts_with("0b")) {
      base = digits[1] == 'x' ? 16 : 2;
      digits.remove_prefix(2);
    }
    int operand = 0;
    const auto [rest, error] = std::from_chars(digits.data(), digits.data() + digits.size(), operand, base);
    if (error != std::errc{} || rest != digits.data() + digits.size() || operand < 0) break;
    if (operand == 0 && (rule == modulo || rule == divide)) {
      throw InputError(fmt::format("the split '{}' divides by zero", text));
    }
    return {rule, operand};
  }
  throw InputError(
      fmt::format("'{}' is not a split: use none, node, or and, or, mod or div with a number", text));
}

}  // namespace crosstalk
