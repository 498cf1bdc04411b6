#include "run/pools.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/units.hpp"

namespace crosstalk::run {
namespace {

using ops::Pool;

constexpr std::array all_pools{Pool::device, Pool::pinned, Pool::pageable, Pool::nccl};

device::Memory memory_of(Pool pool) {
  if (pool == Pool::pinned) return device::Memory::pinned;
  return pool == Pool::pageable ? device::Memory::pageable : device::Memory::device;
}

}  // namespace

std::string Room::shortage(const ops::PoolBytes& bytes, int devices, int per_gpu) const {
  const auto total = [&](Pool a, Pool b, int copies) {
    return static_cast<double>(bytes[a] + bytes[b]) * copies;
  };
  const double on_device = total(Pool::device, Pool::nccl, per_gpu);
  const double on_host = total(Pool::pinned, Pool::pageable, devices) + (device_is_host ? on_device : 0);
  const auto refusal = [](std::string_view where, double needed, std::int64_t free) {
    const auto whole = static_cast<std::int64_t>(std::min(needed, 0x1p62));
    return fmt::format("not enough {} memory: each rank needs {} ({} bytes) and has {} ({} bytes) free",
                       where, format_size(whole), whole, format_size(free), free);
  };
  if (!device_is_host && on_device > static_cast<double>(device)) return refusal("GPU", on_device, device);
  return on_host > static_cast<double>(host) ? refusal("host", on_host, host) : "";
}

Pools::Pools(transport::Transports& transports, const transport::Agreement& agreement)
    : transports_(transports), agreement_(agreement) {}

void Pools::reserve(const std::vector<Station*>& stations, const ops::PoolBytes& needed,
                    const ops::PoolBytes& wanted, bool tight) {
  if (stations != stations_) release();
  stations_ = stations;
  for (const Pool pool : all_pools) {
    if (held_[pool] < needed[pool] || (tight && held_[pool] > wanted[pool])) drop(pool);
  }
  for (const Pool pool : all_pools) {
    if (held_[pool] < needed[pool]) allocate(pool, wanted[pool]);
  }
}

void Pools::release() {
  for (const Pool pool : all_pools) drop(pool);
}

void Pools::drop(Pool pool) {
  if (pool == Pool::device && held_[pool] > 0) transports_.peers().withdraw();
  buffers_[static_cast<std::size_t>(pool)].clear();
  held_[pool] = 0;
}

void Pools::allocate(Pool pool, std::int64_t bytes) {
  std::vector<device::Buffer> made;
  agreement_.attempt([&] {
    for (Station* station : stations_) {
      device::Device& device = station->device();
      made.push_back(pool == Pool::nccl ? transports_.nccl().allocate(device, bytes)
                                        : device.allocate(memory_of(pool), bytes));
    }
  });
  if (pool == Pool::device) {
    std::vector<transport::PeerMemory::Allocation> allocations;
    for (std::size_t i = 0; i < made.size(); ++i)
      allocations.push_back({&stations_[i]->device(), made[i].get()});
    transports_.peers().publish(allocations);
  }
  buffers_[static_cast<std::size_t>(pool)] = std::move(made);
  held_[pool] = bytes;
}

transport::Region Pools::region(int local, const ops::Layout::Entry& entry) const {
  if (entry.stride == 0) return {};
  std::byte* base = buffers_[static_cast<std::size_t>(entry.pool)][local].get();
  return {base + entry.offset, entry.stride, entry.slots, memory_of(entry.pool)};
}

}  // namespace crosstalk::run
