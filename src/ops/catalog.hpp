#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/keys.hpp"

namespace crosstalk::plan {
struct Point;
}

namespace crosstalk::ops {

struct Kind;

/// Every kind of op, with its keys.
std::span<const KindSchema> schemas();
/// `name` is one of schemas().
const Kind& kind_named(std::string_view name);

struct MemoryNeeded {
  std::int64_t device = 0;
  std::int64_t pinned = 0;
  std::int64_t pageable = 0;
};

/// What each device would need for a point on GPUs with a 50 MiB cache, not counting the libraries' own.
MemoryNeeded memory_needed(const plan::Point& point, int ranks);

}  // namespace crosstalk::ops
