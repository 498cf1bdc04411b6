#include "device/cuda/clock.hpp"

#include <algorithm>
#include <array>
#include <new>

namespace crosstalk::device::cuda {

GpuClock::GpuClock(Device& device, Context& context)
    : context_(context),
      memory_(device.allocate(Memory::pinned, sizeof(Shared))),
      shared_(new(memory_.get()) Shared),
      lane_(device.make_lane({})),
      events_(12) {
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

GpuClock::Bounds GpuClock::first_event_time() {
  // Each event waits behind a gate: it falls after the host opens that, and before the host sees it done.
  store_shared(shared_->gate, 0U);
  for (std::uint32_t i = 0; i < events_.size(); ++i) {
    lane_->signal(std::array{FlagStep{FlagStep::Action::await, &shared_->gate, i + 1}});
    lane_->record(*events_[i]);
  }
  std::vector<Bounds> windows;
  for (const auto& event : events_) {
    // Pauses of changing length meet the GPU at every phase of its polling.
    idle_until(now_ns() + 2000 + (170 * std::ssize(windows)));
    const std::int64_t opened = now_ns();
    store_shared(shared_->gate, static_cast<std::uint32_t>(windows.size() + 1));
    while (!event->done()) {
    }
    windows.push_back({opened, now_ns()});
  }
  Bounds first;
  for (std::size_t i = 0; i < events_.size(); ++i) {
    const std::int64_t later = events_[i]->ns_since(*events_.front());
    first = {std::max(first.low, windows[i].low - later), std::min(first.high, windows[i].high - later)};
  }
  return first;
}

ClockReading GpuClock::read() {
  // A host thread that lost its CPU gets wide bounds, so try again.
  constexpr std::int64_t good_enough_ns = 5000;
  Bounds offset = timer_offset();
  for (int tries = 1; tries < 4 && offset.error() > good_enough_ns; ++tries) offset = timer_offset();
  const Bounds anchor = first_event_time();
  context_.anchor = static_cast<CudaEvent&>(*events_.front()).get();
  context_.anchor_ns = anchor.middle() - offset.middle();
  return {context_.anchor_ns, anchor.middle(), offset.error(), anchor.error()};
}

}  // namespace crosstalk::device::cuda
