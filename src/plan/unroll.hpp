#pragma once

#include <string>

#include "plan/point.hpp"
#include "plan/resolver.hpp"

namespace crosstalk::plan {

/// Counts the ops and matrix cells that unroll() will make, without making them, and throws InputError past a
/// limit. An op that is left out counts once a pass.
void count_against_limits(const Resolver& resolver);

/// Turns the [[op]] tables, with their loops, copies and edges, into the point's ops, and names its lanes.
/// The ops of the lane `first`, unless that is "", come as early as their edges allow.
void unroll(const Resolver& resolver, const std::string& first, Point& point);

}  // namespace crosstalk::plan
