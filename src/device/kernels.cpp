#include "device/kernels.hpp"

#include "device/kernel.hpp"

namespace crosstalk::device {
namespace {

struct SpinKernel {
  std::int64_t duration_ns;

  CROSSTALK_PORTABLE void operator()(Thread /*thread*/) const { idle_until(clock_ns() + duration_ns); }
};

struct MarkKernel {
  CROSSTALK_PORTABLE void operator()(Thread /*thread*/) const {}
};

struct AlarmKernel {
  std::int64_t time_ns;

  CROSSTALK_PORTABLE void operator()(Thread /*thread*/) const { idle_until(time_ns); }
};

struct CopyKernel {
  static constexpr int threads = 512;
  static constexpr int in_flight = copy_block_bytes / threads / sizeof(Wide);

  std::byte* to;
  const std::byte* from;
  std::int64_t bytes;

  /// Copies whole units from byte `done` on, and returns where they end.
  template <class Unit>
  [[nodiscard]] CROSSTALK_PORTABLE std::int64_t copy(Thread thread, std::int64_t done) const {
    constexpr std::int64_t width = sizeof(Unit);
    if (((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % width) != 0)
      return done;
    auto* target = reinterpret_cast<Unit*>(to + done);
    const auto* source = reinterpret_cast<const Unit*>(from + done);
    const std::int64_t units = (bytes - done) / width;
    const int step = thread.threads;
    const int tile = in_flight * step;
    std::int64_t i = (thread.block * tile) + thread.thread;
    for (; i + tile - step < units; i += thread.blocks * tile) {
      std::array<Unit, in_flight> loaded;
      for (std::int64_t j = 0; j < in_flight; ++j) loaded[j] = source[i + (j * step)];
      for (std::int64_t j = 0; j < in_flight; ++j) target[i + (j * step)] = loaded[j];
    }
    for (; i < units; i += step) target[i] = source[i];  // the last tile, if it is not whole
    return done + (units * width);
  }

  CROSSTALK_PORTABLE void operator()(Thread thread) const {
    const std::int64_t done = copy<Wide>(thread, 0);
    if (done < bytes) static_cast<void>(copy<std::byte>(thread, copy<std::uint32_t>(thread, done)));
  }
};

struct MailboxKernel {
  std::uint32_t* mailbox;
  std::uint32_t value;
  std::int64_t patience_ns;
  Stamp* stamp;

  CROSSTALK_PORTABLE void operator()(Thread /*thread*/) const {
    // A first look warms the path to the mailbox, which is empty between exchanges.
    const std::int64_t start = stamp == nullptr || load_shared(*mailbox) == 0 ? clock_ns() : 0;
    store_shared(*mailbox, value);
    // A look that reaches the host before its answer wastes a whole round trip, so the first one waits a
    // little.
    constexpr std::int64_t host_reaction_ns = 500;
    idle_until(start + host_reaction_ns);
    while (load_shared(*mailbox) != 0 && clock_ns() < start + patience_ns) relax();
    if (stamp == nullptr) return;
    atomic_max(stamp->end, clock_ns());
    atomic_max(stamp->inverted_start, ~start);
  }
};

struct ClockKernel {
  ClockBoard* board;
  std::int64_t duration_ns;

  /// The step by which the clock advances, or the time that it takes to read it if that is longer.
  CROSSTALK_PORTABLE static std::int64_t tick() {
    const std::int64_t before = clock_ns();
    std::int64_t after = before;
    while (after == before) after = clock_ns();
    return after - before;
  }

  CROSSTALK_PORTABLE void operator()(Thread /*thread*/) const {
    const std::int64_t end = clock_ns() + duration_ns;
    std::int64_t least = INT64_MIN;
    std::int64_t shortest_tick = INT64_MAX;
    for (std::int64_t now = 0; now < end;) {
      const std::int64_t host = load_shared(board->host_ns);
      // The test makes the clock wait for the load.
      now = host > 0 ? clock_ns() : end;
      store_shared(board->device_ns, now);
      least = host - now > least ? host - now : least;
      const std::int64_t step = tick();
      shortest_tick = step < shortest_tick ? step : shortest_tick;
    }
    store_shared(board->least_offset_ns, least);
    store_shared(board->tick_ns, shortest_tick);
  }
};

}  // namespace

void launch_spin(Lane& lane, Duration duration, Grid grid, Stamps stamps) {
  launch(lane, SpinKernel{duration.count()}, grid, stamps);
}

void launch_copy(Lane& lane, void* to, const void* from, std::int64_t bytes, std::int64_t blocks,
                 Stamps stamps) {
  launch(lane, CopyKernel{static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes},
         {blocks > 0 ? blocks : lane.sms(), CopyKernel::threads}, stamps);
}

void launch_mark(Lane& lane, Stamps stamps) { launch(lane, MarkKernel{}, {1, 1}, stamps); }

void launch_alarm(Lane& lane, std::int64_t time_ns) { launch(lane, AlarmKernel{time_ns}, {1, 1}); }

void launch_mailbox(Lane& lane, std::uint32_t& mailbox, std::uint32_t value, Duration patience,
                    Stamp* stamp) {
  launch(lane, MailboxKernel{&mailbox, value, patience.count(), stamp}, {1, 1});
}

void launch_clock_exchange(Lane& lane, ClockBoard& board, Duration duration) {
  launch(lane, ClockKernel{&board, duration.count()}, {1, 1});
}

void load_kernels(Lane& lane) {
  launch_spin(lane, Duration(0));
  launch_copy(lane, nullptr, nullptr, 0, 1);
  lane.synchronize();
}

}  // namespace crosstalk::device
