#include "device/cuda/clock.hpp"

#include <algorithm>
#include <array>
#include <new>

namespace crosstalk::device::cuda {

GpuClock::GpuClock(Device& device, Context& context)
    : context_(context),
      memory_(device.allocate(Memory::pinned, sizeof(Shared))),
      shared_(new (memory_.get()) Shared),
      lane_(device.make_lane({})),
      events_(rounds) {
  for (auto& event : events_) event = device.make_event({.timed = true});
  load_kernels(*lane_);
}

GpuClock::Bounds GpuClock::timer_offset() {
  ClockBoard& board = shared_->board;
  board = {.host_ns = now_ns()};
  launch_clock_exchange(*lane_, board, std::chrono::microseconds(60));
  Event& end = *events_.front();
  lane_->record(end);
  Bounds offset;
  const auto look = [&] {
    const std::int64_t shown = load_shared(board.device_ns);
    const std::int64_t now = now_ns();
    if (shown != 0) offset.high = std::min(offset.high, now - shown);
    store_shared(board.host_ns, now);
  };
  while (!end.done()) {
    for (int i = 0; i < 1000 && load_shared(board.tick_ns) == 0; ++i) look();
  }
  look();
  offset.low = board.least_offset_ns - board.tick_ns;
  return offset;
}

/// Each event falls after the time for which a kernel waits, and before the host sees the flag behind it.
GpuClock::Bounds GpuClock::first_event_time(Bounds offset) {
  constexpr std::int64_t time_to_queue_ns = 16'000;
  store_shared(shared_->passed, 0U);
  std::array<Bounds, rounds> windows;
  for (std::uint32_t i = 0; i < rounds; ++i) {
    windows[i].low = now_ns() + time_to_queue_ns;
    launch_alarm(*lane_, windows[i].low - offset.low);
    lane_->record(*events_[i]);
    lane_->signal(std::array{FlagStep{FlagStep::Action::set, &shared_->passed, i + 1}});
    for (int polls = 1; load_shared(shared_->passed) <= i; ++polls) {
      if (polls % 1'000'000 == 0) events_[i]->done();  // throws if the GPU has failed
    }
    windows[i].high = now_ns();
  }
  lane_->synchronize();
  Bounds first;
  for (std::size_t i = 0; i < rounds; ++i) {
    const std::int64_t later = events_[i]->ns_since(*events_.front());
    first = {std::max(first.low, windows[i].low - later), std::min(first.high, windows[i].high - later)};
  }
  return first;
}

ClockReading GpuClock::read() {
  // A host thread that is disturbed gets wide bounds, so try again.
  const auto tightest = [](auto measure) {
    constexpr std::int64_t good_enough_ns = 2500;
    Bounds bounds = measure();
    for (int tries = 1; tries < 3 && bounds.error() > good_enough_ns; ++tries) bounds = measure();
    return bounds;
  };
  const Bounds offset = tightest([&] { return timer_offset(); });
  const Bounds anchor = tightest([&] { return first_event_time(offset); });
  context_.anchor = static_cast<CudaEvent&>(*events_.front()).get();
  context_.anchor_ns = anchor.middle() - offset.middle();
  return {context_.anchor_ns, anchor.middle(), offset.error(), anchor.error()};
}

}  // namespace crosstalk::device::cuda
