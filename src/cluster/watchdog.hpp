#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "cluster/signals.hpp"
#include "core/clock.hpp"
#include "core/handle.hpp"

namespace crosstalk::cluster {

/// Where a rank stands.
struct Position {
  std::int64_t sequence = 0;  // steps entered
  const char* phase = "start-up";
  std::int64_t iteration = -1;
  int op = -1;
  Duration expected{};  // of the step
};

/// What the watchdog's thread sees on one of its rounds. Time in which the process was suspended is left out.
struct Pulse {
  Position position;
  Duration in_step{};
  Duration idle{};       // since the position last changed
  bool overdue = false;  // idle for the timeout plus the step's expected time
  int signal = 0;        // the first of SIGTERM, SIGINT and SIGHUP; otherwise SIGUSR1 or 0
  Duration since_signal{};
};

/// A thread that takes the process's stop signals and notices when the rank makes no progress. It calls
/// neither MPI nor CUDA. Make it before any other thread, so that they all leave the signals to it.
class Watchdog : Pinned {
 public:
  using Handler = std::function<void(const Pulse&)>;

  /// Calls `handler` from its thread several times a second, and at once on a signal. If the handler
  /// itself hangs, as on a dead file server, the process ends with exit status 3.
  Watchdog(Duration timeout, Handler handler);
  /// For commands with nothing to save: a signal or a timeout ends the process with exit status 3.
  explicit Watchdog(Duration timeout);
  ~Watchdog();

  /// Enters a step that may rightly last `expected`. `phase` is a literal.
  void step(const char* phase, Duration expected = {});
  /// Cheap enough for timed regions.
  void advance(int op, std::int64_t iteration) {
    op_.store(op, std::memory_order_relaxed);
    iteration_.store(iteration, std::memory_order_relaxed);
  }
  [[nodiscard]] Position position() const;

 private:
  void watch(const std::stop_token& stop);
  void watch_handler() const;

  Duration timeout_;
  Handler handler_;
  Signals signals_;
  mutable std::mutex mutex_;  // guards the next three
  std::int64_t sequence_ = 0;
  const char* phase_ = "start-up";
  Duration expected_{};
  std::atomic<int> op_ = -1;
  std::atomic<std::int64_t> iteration_ = -1;
  std::atomic<std::int64_t> rounds_ = 0;
  std::jthread thread_;
  std::jthread second_thread_;
};

}  // namespace crosstalk::cluster
