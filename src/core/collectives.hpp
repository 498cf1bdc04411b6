#pragma once

// What runs and imported logs must say alike of a collective.

#include <string_view>

namespace crosstalk {

/// The `algorithm` of a collective for which NCCL chooses none.
constexpr std::string_view by_messages = "send/recv";
constexpr std::string_view by_copy_engines = "copy engines";

/// All collectives accept `reduction` and `root`, so that one op can sweep over them. Only these heed them.
constexpr bool takes_reduction(std::string_view kind) {
  return kind == "all_reduce" || kind == "reduce" || kind == "reduce_scatter";
}

constexpr bool takes_root(std::string_view kind) {
  return kind == "broadcast" || kind == "reduce" || kind == "gather" || kind == "scatter" ||
         kind == "pingpong";
}

}  // namespace crosstalk
