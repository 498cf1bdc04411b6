#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "plan/point.hpp"

namespace crosstalk::run {

/// The passes that matched loads were given, by match_key, so that later points do the same work.
using MatchedPasses = std::map<std::string, std::int64_t>;

/// The index of the op that `op` must last as long as, or -1 if it has no `match`.
int matched_op(const plan::Point& point, int op);

/// The same for loads that are to be sized once. `via` is the matched op's transport.
std::string match_key(const plan::Point& point, int op, std::string_view via);

}  // namespace crosstalk::run
