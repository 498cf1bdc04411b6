#pragma once

// An op in words, as `crosstalk plan` prints it.

#include <span>
#include <string>

#include "plan/point.hpp"

namespace crosstalk::plan {

/// "update, reduce (previous iteration, by the host)".
std::string describe_edges(const Point& point, const Op& op);
/// "3" or "2-5", and "" for all of them.
std::string describe_devices(const Op& op);
/// The keys that differ from their defaults: "size=4MiB via=p2p".
std::string describe_keys(const Op& op, std::span<const KindSchema> kinds);

}  // namespace crosstalk::plan
