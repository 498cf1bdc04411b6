#pragma once

#include <fmt/format.h>

#include <string_view>

#include "core/error.hpp"

namespace crosstalk {

/// Calls `parse`, and puts "place: " before the message of an InputError.
template <typename Parse>
auto at_place(std::string_view place, const Parse& parse) {
  try {
    return parse();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", place, error.what()));
  }
}

/// The same with "place: subject: ".
template <typename Parse>
auto at_place(std::string_view place, std::string_view subject, const Parse& parse) {
  return at_place(place, [&] { return at_place(subject, parse); });
}

}  // namespace crosstalk
