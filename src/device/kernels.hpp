#pragma once

// The kernels that transports and the executor need, as well as ops.

#include <cstdint>

#include "core/clock.hpp"
#include "device/device.hpp"

namespace crosstalk::device {

/// Holds its blocks for `duration`.
void launch_spin(Lane& lane, Duration duration, Grid grid = {1, 32}, Stamps stamps = {});

/// Does nothing but stamp itself.
void launch_mark(Lane& lane, Stamps stamps);

/// Holds one block until the device's clock shows `time_ns`.
void launch_alarm(Lane& lane, std::int64_t time_ns);

/// What a block of the copy kernel moves in one step.
constexpr std::int64_t copy_block_bytes = 32768;

/// Copies with SMs. With `blocks` 0, there is one on each of the lane's SMs.
void launch_copy(Lane& lane, void* to, const void* from, std::int64_t bytes, std::int64_t blocks,
                 Stamps stamps = {});

/// Sets `mailbox` to `value`, and waits until it is zero again or `patience` has passed. The stamp holds that
/// exchange alone, as a kernel that is already running would see it.
void launch_mailbox(Lane& lane, std::uint32_t& mailbox, std::uint32_t value, Duration patience,
                    Stamp* stamp = nullptr);

/// Pinned memory through which the host and a kernel show each other their clocks.
struct ClockBoard {
  alignas(128) std::int64_t host_ns = 0;
  alignas(128) std::int64_t device_ns = 0;
  alignas(128) std::int64_t least_offset_ns = 0;  // host minus device is at least this
  std::int64_t tick_ns = 0;                       // set last
};

/// Runs for `duration` whether or not the host takes part, so it cannot deadlock when launches block.
void launch_clock_exchange(Lane& lane, ClockBoard& board, Duration duration);

/// CUDA loads a kernel at its first launch, and may wait for the device to do so. These kernels are launched
/// behind flags, where that would deadlock, so each device runs them once beforehand.
void load_kernels(Lane& lane);

}  // namespace crosstalk::device
