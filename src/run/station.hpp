#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "device/device.hpp"
#include "ops/verifier.hpp"

namespace crosstalk::run {

/// A device with what is too slow to make for every point: lanes, events and room for stamps.
class Station : Pinned {
 public:
  static constexpr std::int64_t stamp_capacity = 1 << 16;

  Station(device::Backend backend, int ordinal);

  device::Device& device() { return *device_; }
  ops::Verifier& verifier() { return verifier_; }
  /// Waits for the verifier's work.
  void settle() { utility_->synchronize(); }

  /// Takes back every lane and event that was lent, which must be idle.
  void begin_point();
  device::Lane& lend_lane(const device::LaneOptions& options);
  device::Event& lend_event(device::EventOptions options);

  [[nodiscard]] device::Stamp* stamps() const { return reinterpret_cast<device::Stamp*>(stamps_.get()); }
  void clear_stamps(std::int64_t count);
  std::span<const device::Stamp> fetch_stamps(std::int64_t count);
  /// A flag in pinned memory.
  std::uint32_t& gate() { return *reinterpret_cast<std::uint32_t*>(host_stamps() + (2 * stamp_capacity)); }

  /// Ties the device's clock to the host's. The device must be idle.
  void read_clock();
  [[nodiscard]] const device::ClockReading& last_reading() const { return readings_.back(); }
  /// A device time on the host's clock, interpolated between the readings of this point.
  [[nodiscard]] std::int64_t to_host(std::int64_t device_ns) const;
  /// The widest bound among those readings.
  [[nodiscard]] std::int64_t clock_error_ns(bool for_events) const;

 private:
  template <class Thing>
  struct Shelf {
    std::vector<std::unique_ptr<Thing>> things;
    std::size_t lent = 0;
  };

  [[nodiscard]] device::Stamp* host_stamps() const { return reinterpret_cast<device::Stamp*>(pinned_.get()); }

  std::unique_ptr<device::Device> device_;
  device::Buffer stamps_;
  device::Buffer pinned_;  // zeroed stamps, fetched stamps, and the gate
  std::unique_ptr<device::Lane> utility_;
  ops::Verifier verifier_;
  std::map<device::LaneOptions, Shelf<device::Lane>> lanes_;
  std::map<device::EventOptions, Shelf<device::Event>> events_;
  std::vector<device::ClockReading> readings_;
};

}  // namespace crosstalk::run
