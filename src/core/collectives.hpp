#pragma once

// Which keys a collective heeds. All of them take `reduction` and `root`, so that one op can sweep over them.

#include <string_view>

namespace crosstalk {

constexpr bool takes_reduction(std::string_view kind) {
  return kind == "all_reduce" || kind == "reduce" || kind == "reduce_scatter";
}

constexpr bool takes_root(std::string_view kind) {
  return kind == "broadcast" || kind == "reduce" || kind == "gather" || kind == "scatter" ||
         kind == "pingpong";
}

}  // namespace crosstalk
