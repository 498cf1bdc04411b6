#include "run/station.hpp"

#include <algorithm>
#include <cmath>

namespace crosstalk::run {
namespace {

constexpr std::int64_t stamp_bytes = sizeof(device::Stamp);

template <class Shelf, class Make>
auto& lend(Shelf& shelf, Make make) {
  if (shelf.lent == shelf.things.size()) shelf.things.push_back(make());
  return *shelf.things[shelf.lent++];
}

}  // namespace

Station::Station(device::Backend backend, int ordinal)
    : device_(device::open_device(backend, ordinal)),
      stamps_(device_->allocate(device::Memory::device, stamp_capacity * stamp_bytes)),
      pinned_(device_->allocate(device::Memory::pinned, ((2 * stamp_capacity) + 1) * stamp_bytes)),
      utility_(device_->make_lane({})),
      verifier_(*device_, *utility_) {
  std::uninitialized_value_construct_n(host_stamps(), (2 * stamp_capacity) + 1);
}

void Station::begin_point() {
  std::size_t lanes = 0;
  for (auto& [options, shelf] : lanes_) {
    lanes += shelf.things.size();
    shelf.lent = 0;
  }
  // Streams beyond the GPU's hardware queues share them, so idle ones must not pile up.
  constexpr std::size_t most_kept = 12;
  if (lanes > most_kept) lanes_.clear();
  for (auto& [options, shelf] : events_) shelf.lent = 0;
  readings_.clear();
}

device::Lane& Station::lend_lane(const device::LaneOptions& options) {
  return lend(lanes_[options], [&] { return device_->make_lane(options); });
}

device::Event& Station::lend_event(device::EventOptions options) {
  return lend(events_[options], [&] { return device_->make_event(options); });
}

void Station::clear_stamps(std::int64_t count) {
  if (count == 0) return;
  utility_->copy(stamps(), host_stamps(), count * stamp_bytes);
  settle();
}

std::span<const device::Stamp> Station::fetch_stamps(std::int64_t count) {
  if (count == 0) return {};
  device::Stamp* fetched = host_stamps() + stamp_capacity;
  utility_->copy(fetched, stamps(), count * stamp_bytes);
  settle();
  return {fetched, static_cast<std::size_t>(count)};
}

void Station::read_clock() { readings_.push_back(device_->read_clock()); }

std::int64_t Station::to_host(std::int64_t device_ns) const {
  const auto offset = [](const device::ClockReading& reading) { return reading.host_ns - reading.device_ns; };
  const auto after = std::ranges::upper_bound(readings_, device_ns, {}, &device::ClockReading::device_ns);
  if (after == readings_.begin()) return device_ns + offset(*after);
  const device::ClockReading& before = *std::prev(after);
  if (after == readings_.end()) return device_ns + offset(before);
  const double share = static_cast<double>(device_ns - before.device_ns) /
                       static_cast<double>(after->device_ns - before.device_ns);
  return device_ns + offset(before) +
         std::llround(share * static_cast<double>(offset(*after) - offset(before)));
}

std::int64_t Station::clock_error_ns(bool for_events) const {
  std::int64_t widest = 0;
  for (const device::ClockReading& reading : readings_) {
    widest = std::max({widest, reading.error_ns, for_events ? reading.event_error_ns : 0});
  }
  return widest;
}

}  // namespace crosstalk::run
