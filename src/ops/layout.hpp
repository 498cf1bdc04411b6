#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/op.hpp"
#include "plan/point.hpp"

namespace crosstalk::ops {

/// An op of the plan at a place, whose first_device and last_device it takes from the op.
Description describe(const plan::Op& op, Place& place);

struct PoolBytes {
  std::array<std::int64_t, pool_count> bytes{};

  std::int64_t& operator[](Pool pool) { return bytes[static_cast<std::size_t>(pool)]; }
  std::int64_t operator[](Pool pool) const { return bytes[static_cast<std::size_t>(pool)]; }
};

/// Where each need of each op lies in a device's pools.
struct Layout {
  struct Entry {
    Pool pool = Pool::device;
    std::int64_t offset = 0;
    std::int64_t stride = 0;
    std::int64_t slots = 1;
  };
  std::vector<std::vector<Entry>> entries;
  PoolBytes bytes;
};

/// The ops of a lane together rotate through twice the cache. Equal needs give equal layouts, which peer
/// access relies on. The streams of a lane may write the same bytes to one slot at once. Among the threads of
/// the CPU device that is a data race, so `on_host` gives each stream slots of its own.
Layout lay_out(const plan::Point& point, std::span<const Description> descriptions, std::int64_t cache_bytes,
               bool on_host);

}  // namespace crosstalk::ops
