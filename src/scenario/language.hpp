#pragma once

// The keys of the scenario language itself. Those of ops and verdicts come with their kinds.

#include <span>
#include <string_view>
#include <vector>

#include "core/keys.hpp"

namespace crosstalk::scenario {

/// The choices of these keys are in the order of the enumerations in plan/point.hpp.
std::span<const Key> measure_keys();
std::span<const Key> lane_keys();
std::span<const Key> loop_keys();
/// The keys of every op, except `kind`.
std::span<const Key> common_op_keys();
/// The key `kind` of an op or a verdict.
Key kind_key(std::span<const KindSchema> kinds);

/// The row of that name, or null.
const Key* find_key(std::span<const Key> keys, std::string_view name);

}  // namespace crosstalk::scenario
