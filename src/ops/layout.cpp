#include "ops/layout.hpp"

#include <algorithm>

#include "ops/catalog.hpp"

namespace crosstalk::ops {
namespace {

constexpr std::int64_t page_bytes = 4096;  // NCCL's windows need this alignment
constexpr double beyond_any_memory = 0x1p60;

std::int64_t divide_up(std::int64_t value, std::int64_t divisor) { return (value + divisor - 1) / divisor; }
std::int64_t stride_of(const Need& need) { return divide_up(need.bytes, page_bytes) * page_bytes; }

std::int64_t rotating_bytes(const Description& description) {
  std::int64_t bytes = 0;
  for (const Need& need : description.needs) bytes += need.rotates ? stride_of(need) : 0;
  return bytes;
}

}  // namespace

Description describe(const plan::Op& op, Place& place) {
  place.first_device = op.first_device;
  place.last_device = op.last_device;
  Description description = kind_named(op.kind).describe(op.args, place);
  // A device that sends nothing may still receive.
  if (description.role != Role::communication && !place.runs(place.device)) description.idle = true;
  return description;
}

Layout lay_out(const plan::Point& point, std::span<const Description> descriptions,
               std::int64_t cache_bytes) {
  std::vector<int> rotating_ops(point.lanes.size());
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    rotating_ops[point.ops[i].lane] += rotating_bytes(descriptions[i]) > 0 ? 1 : 0;
  }
  Layout layout;
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    const Description& description = descriptions[i];
    std::int64_t rotating_slots = description.slots;
    if (const std::int64_t bytes = rotating_bytes(description); bytes > 0) {
      const std::int64_t wanted = divide_up(2 * cache_bytes / rotating_ops[point.ops[i].lane], bytes);
      rotating_slots *= std::max<std::int64_t>(divide_up(wanted, description.slots), 1);
    }
    auto& entries = layout.entries.emplace_back();
    for (const Need& need : description.needs) {
      std::int64_t& used = layout.bytes[need.pool];
      const Layout::Entry entry{need.pool, used, stride_of(need),
                                need.rotates ? rotating_slots : description.slots};
      entries.push_back(entry);
      const double total =
          static_cast<double>(used) + (static_cast<double>(entry.stride) * static_cast<double>(entry.slots));
      used = static_cast<std::int64_t>(std::min(total, beyond_any_memory));
    }
  }
  return layout;
}

}  // namespace crosstalk::ops
