#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "device/cuda/cuda_lane.hpp"
#include "device/kernels.hpp"

namespace crosstalk::device::cuda {

/// Ties a GPU's two sources of time, %globaltimer and events, to the host's clock. Each is bounded from both
/// sides by cause and effect, so the error is a bound and no estimate.
class GpuClock : Pinned {
 public:
  GpuClock(Device& device, Context& context);
  /// Also moves the context's anchor, which keeps the float milliseconds of events exact to tens of
  /// nanoseconds.
  ClockReading read();

 private:
  static constexpr std::size_t rounds = 8;

  struct Bounds {
    std::int64_t low = INT64_MIN;
    std::int64_t high = INT64_MAX;
    [[nodiscard]] std::int64_t error() const { return (std::abs(high - low) + 1) / 2; }
    [[nodiscard]] std::int64_t middle() const { return low + ((high - low) / 2); }
  };
  struct Shared {
    ClockBoard board;
    alignas(128) std::uint32_t passed = 0;  // events
  };

  Bounds timer_offset();
  Bounds first_event_time(Bounds offset);

  Context& context_;
  Buffer memory_;
  Shared* shared_;
  std::unique_ptr<Lane> lane_;
  std::vector<std::unique_ptr<Event>> events_;
};

}  // namespace crosstalk::device::cuda
