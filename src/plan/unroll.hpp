#pragma once

#include <cstdint>

#include "plan/point.hpp"
#include "plan/resolver.hpp"

namespace crosstalk::plan {

/// How many ops unroll() will handle, without making them. One that is left out counts once a pass.
std::int64_t count_ops(const Resolver& resolver);

/// Turns the [[op]] tables, with their loops, copies and edges, into the point's ops, and names its lanes.
/// The ops of the lane `first`, unless that is "", come as early as their edges allow.
void unroll(const Resolver& resolver, const std::string& first, Point& point);

}  // namespace crosstalk::plan
