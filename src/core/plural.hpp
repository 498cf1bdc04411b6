#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace crosstalk {

/// "rank" for a count of 1, otherwise "ranks". A noun such as "launch" gets "es".
std::string plural(std::integral auto count, std::string_view noun) {
  if (count == 1) return std::string(noun);
  return std::string(noun) + (noun.ends_with("ch") || noun.ends_with('s') ? "es" : "s");
}

/// "1 point", "2 points".
std::string count_of(std::integral auto count, std::string_view noun) {
  return std::to_string(count) + ' ' + plural(count, noun);
}

}  // namespace crosstalk
