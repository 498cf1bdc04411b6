#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>

#include "core/error.hpp"
#include "core/keys.hpp"

namespace crosstalk::scenario {

/// Throws the InputError "place: message".
template <typename... Parts>
[[noreturn]] void refuse(std::string_view place, fmt::format_string<Parts...> format, Parts&&... parts) {
  throw InputError(fmt::format("{}: {}", place, fmt::format(format, std::forward<Parts>(parts)...)));
}

/// The name in "$name".
inline std::optional<std::string_view> reference(std::string_view text) {
  return text.starts_with('$') ? std::optional(text.substr(1)) : std::nullopt;
}

/// One value of a key, within the key's bounds. Names, ops and matrix files stay text.
Value parse_value(const Key& key, std::string_view text);

/// The one spelling of a value of this key's type: "4MiB" for "4m" and "4194304". Ignores the key's bounds.
std::string canonical(const Key& key, std::string_view text);

/// A value as canonical() spells it; of a matrix, only the dimensions.
std::string spell(KeyType type, const Value& value);

}  // namespace crosstalk::scenario
