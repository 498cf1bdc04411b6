#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "cluster/watchdog.hpp"
#include "job/ending.hpp"
#include "run/executor.hpp"

namespace crosstalk::job {

// Unpublished points are saved at the first of these chances, so that a kill loses under five seconds.
// Only the last can fall into a timed region, and only into a batch of over a second.
constexpr Duration publish_between_points = std::chrono::seconds(2);
constexpr Duration publish_between_batches = std::chrono::seconds(3);
constexpr Duration publish_at_any_time = std::chrono::seconds(4);

/// Watches over a rank from the start of the process to its end: for hangs, signals, the time limit, other
/// ranks' alarms and results that are overdue for publishing.
class Guard final : public run::Supervisor {
 public:
  /// `options` must outlive it.
  explicit Guard(const Options& options);

  void step(const char* phase, Duration expected = {}) override;
  void position(int op, std::int64_t iteration) override { watchdog_.advance(op, iteration); }
  bool between_batches() override;

  /// World::together in steps, so that a rank that hangs in `work` is behind those that wait for it.
  void together(const cluster::World& world, const char* phase, const std::function<void()>& work);

  /// Adds to what is known of the job. What the changed fields refer to must outlive the guard.
  void learn(const std::function<void(Circumstances&)>& change);
  void enter_point(std::uint32_t row, const plan::Point& point, std::string name);
  void leave_point();

  /// "SIGTERM", "--time-limit" or the like, or "" if this rank has no reason to stop.
  [[nodiscard]] std::string stop_reason() const;
  /// Whether it is a signal that asks for the end of the process, and not merely for a stop.
  [[nodiscard]] bool interrupted() const;
  /// From now on the main thread records why the job stops. Returns whether the guard already has.
  bool take_over_stop();

  [[nodiscard]] trace::Stall stall(std::string cause, std::string message) const;
  /// From any thread. See end_early().
  [[noreturn]] void abandon(std::string cause, std::string message);

 private:
  void on_pulse(const cluster::Pulse& pulse);
  void on_interrupt(const cluster::Pulse& pulse, Recorder* recorder);

  const Options* options_;
  std::int64_t start_ns_ = now_ns();
  std::atomic<int> signal_ = 0;
  std::int64_t alarm_checked_ns_ = 0;  // the watchdog's
  std::mutex ending_;                  // taken for good by the thread that abandons the job

  mutable std::mutex mutex_;  // guards the next five
  Circumstances circumstances_ = before_mpi();
  trace::Stall place_;
  std::vector<std::string> op_names_;
  bool stop_recorded_ = false;
  bool stop_taken_over_ = false;

  cluster::Watchdog watchdog_;  // last, because its thread uses the rest
};

}  // namespace crosstalk::job
