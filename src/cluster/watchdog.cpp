#include "cluster/watchdog.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "cluster/launcher.hpp"
#include "core/error.hpp"

namespace crosstalk::cluster {
namespace {

constexpr Duration pulse_period = std::chrono::milliseconds(125);
/// A longer gap between two rounds means that the whole process was suspended, as by Ctrl-Z.
constexpr Duration longest_round = std::chrono::milliseconds(500);

void exit_when_stuck(const Pulse& pulse) {
  if (!pulse.overdue && pulse.signal == 0) return;
  if (pulse.overdue) {
    std::fprintf(
        stderr, "crosstalk: a rank on %s made no progress for %.0f s; it may be waiting for one that hangs\n",
        host_name().c_str(), std::chrono::duration<double>(pulse.idle).count());
  }
  std::_Exit(std::to_underlying(ExitStatus::failure));
}

}  // namespace

Watchdog::Watchdog(Duration timeout, Handler handler)
    : timeout_(timeout),
      handler_(std::move(handler)),
      thread_([this](const std::stop_token& stop) { watch(stop); }),
      second_thread_([this] { watch_handler(); }) {}

Watchdog::Watchdog(Duration timeout) : Watchdog(timeout, exit_when_stuck) {}

Watchdog::~Watchdog() {
  thread_.request_stop();
  signals_.wake();
}

void Watchdog::step(const char* phase, Duration expected) {
  const std::lock_guard lock(mutex_);
  ++sequence_;
  phase_ = phase;
  expected_ = expected;
  advance(-1, -1);
}

Position Watchdog::position() const {
  const std::lock_guard lock(mutex_);
  return {sequence_, phase_, iteration_.load(std::memory_order_relaxed), op_.load(std::memory_order_relaxed),
          expected_};
}

void Watchdog::watch(const std::stop_token& stop) {
  Pulse pulse;
  for (std::int64_t last_ns = now_ns();;) {
    const int signal = signals_.wait(pulse_period);
    if (stop.stop_requested()) return;
    const Duration round = std::min(since(last_ns), longest_round);
    last_ns = now_ns();

    const Position before = std::exchange(pulse.position, position());
    const Position& now = pulse.position;
    const bool same_step = now.sequence == before.sequence;
    pulse.in_step = same_step ? pulse.in_step + round : Duration{};
    pulse.idle = same_step && now.iteration == before.iteration && now.op == before.op ? pulse.idle + round
                                                                                       : Duration{};
    pulse.overdue = pulse.idle - timeout_ >= now.expected;
    pulse.since_signal += round;
    if (signal != 0 && (pulse.signal == 0 || pulse.signal == SIGUSR1)) {
      pulse.signal = signal;
      pulse.since_signal = {};
    }
    handler_(pulse);
    ++rounds_;
  }
}

void Watchdog::watch_handler() const {
  constexpr Duration period = std::chrono::seconds(1);
  constexpr Duration allowance = std::chrono::seconds(8);
  Duration silent{};
  for (std::int64_t seen = 0; signals_.sleep(period);) {
    const std::int64_t rounds = rounds_;
    silent = std::exchange(seen, rounds) == rounds ? silent + period : Duration{};
    if (silent - allowance < timeout_) continue;
    std::fprintf(stderr, "crosstalk: the output folder's file system does not answer on %s\n",
                 host_name().c_str());
    std::_Exit(std::to_underlying(ExitStatus::failure));
  }
}

}  // namespace crosstalk::cluster
