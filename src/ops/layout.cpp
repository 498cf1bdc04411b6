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

/// Among how many of its lane's ops an op shares the rotation: those that its first device runs.
std::vector<std::int64_t> rotation_shares(const plan::Point& point,
                                          std::span<const Description> descriptions) {
  std::vector<std::vector<int>> firsts(point.lanes.size());
  std::vector<std::vector<int>> lasts(point.lanes.size());
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    if (rotating_bytes(descriptions[i]) == 0) continue;
    firsts[point.ops[i].lane].push_back(point.ops[i].first_device);
    lasts[point.ops[i].lane].push_back(point.ops[i].last_device);
  }
  std::ranges::for_each(firsts, std::ranges::sort);
  std::ranges::for_each(lasts, std::ranges::sort);
  std::vector<std::int64_t> shares;
  for (const plan::Op& op : point.ops) {
    const std::vector<int>& begun = firsts[op.lane];
    const std::vector<int>& ended = lasts[op.lane];
    const std::int64_t running = (std::ranges::upper_bound(begun, op.first_device) - begun.begin()) -
                                 (std::ranges::lower_bound(ended, op.first_device) - ended.begin());
    // Every device holds every op's buffers, so in a very deep pipeline memory comes before rotation.
    shares.push_back(std::max({running, std::ssize(begun) / 32, std::int64_t{1}}));
  }
  return shares;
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

Layout lay_out(const plan::Point& point, std::span<const Description> descriptions, std::int64_t cache_bytes,
               bool on_host) {
  const std::vector<std::int64_t> shares = rotation_shares(point, descriptions);
  Layout layout;
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    const Description& description = descriptions[i];
    const std::int64_t slots = description.slots * (on_host ? point.lanes[point.ops[i].lane].streams : 1);
    std::int64_t rotating_slots = slots;
    if (const std::int64_t bytes = rotating_bytes(description); bytes > 0) {
      const std::int64_t wanted = divide_up(2 * cache_bytes / shares[i], bytes);
      rotating_slots *= std::max<std::int64_t>(divide_up(wanted, slots), 1);
    }
    auto& entries = layout.entries.emplace_back();
    for (const Need& need : description.needs) {
      std::int64_t& used = layout.bytes[need.pool];
      const Layout::Entry entry{need.pool, used, stride_of(need), need.rotates ? rotating_slots : slots};
      entries.push_back(entry);
      const double total =
          static_cast<double>(used) + (static_cast<double>(entry.stride) * static_cast<double>(entry.slots));
      used = static_cast<std::int64_t>(std::min(total, beyond_any_memory));
    }
  }
  return layout;
}

}  // namespace crosstalk::ops
