#pragma once

// The types that a column can have. Private to src/trace.

#include <cstdint>
#include <string>
#include <type_traits>

namespace crosstalk::trace::h5 {

enum class Type : std::uint8_t { int32, uint32, int64, real, text };

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, std::int32_t>) {
    return Type::int32;
  } else if constexpr (std::is_same_v<T, std::uint32_t>) {
    return Type::uint32;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return Type::int64;
  } else if constexpr (std::is_same_v<T, double>) {
    return Type::real;
  } else {
    static_assert(std::is_same_v<T, std::string>);
    return Type::text;
  }
}

}  // namespace crosstalk::trace::h5
