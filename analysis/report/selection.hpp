#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "trace/schema.hpp"

namespace crosstalk::report {

/// The points that fit in `budget`, in ascending order; one that costs nothing is not wanted. Failed points
/// come first. Then scenarios take turns, each with its last point and then others, spread evenly.
std::vector<std::uint32_t> select_points(std::span<const trace::Point> points,
                                         const std::function<std::size_t(std::uint32_t)>& cost,
                                         std::size_t budget);

}  // namespace crosstalk::report
