#include "job/guard.hpp"

#include <fmt/format.h>

#include <csignal>

#include "core/units.hpp"

namespace crosstalk::job {
namespace {

/// A step that has lasted this long may be waiting for a rank that has failed.
constexpr Duration suspicious_wait = std::chrono::milliseconds(250);
/// If the ranks have not stopped in step this long after SIGTERM, each records where it stands.
constexpr Duration save_after_interrupt = std::chrono::milliseconds(100);
constexpr Duration abandon_after_interrupt = std::chrono::seconds(2);

const char* signal_name(int signal) {
  switch (signal) {
    case SIGTERM: return "SIGTERM";
    case SIGINT: return "SIGINT";
    case SIGHUP: return "SIGHUP";
    default: return "SIGUSR1";
  }
}

}  // namespace

Guard::Guard(const Options& options)
    : options_(&options),
      watchdog_(options.timeout, [this](const cluster::Pulse& pulse) { on_pulse(pulse); }) {}

void Guard::step(const char* phase, Duration expected) {
  const std::lock_guard still_running(ending_);
  watchdog_.step(phase, expected);
}

bool Guard::between_batches() {
  // Only this thread changes the circumstances.
  Recorder& recorder = *circumstances_.recorder;
  if (recorder.at_risk() > publish_between_batches) recorder.publish();
  return !stop_reason().empty();
}

void Guard::together(const cluster::World& world, const char* phase, const std::function<void()>& work) {
  step(phase);
  world.together([&] {
    work();
    step(phase);
  });
}

void Guard::learn(const std::function<void(Circumstances&)>& change) {
  const std::lock_guard lock(mutex_);
  change(circumstances_);
}

void Guard::enter_point(std::uint32_t row, const plan::Point& point, std::string name) {
  const std::lock_guard lock(mutex_);
  place_ = {.point = row, .label = std::move(name)};
  op_names_.clear();
  for (const plan::Op& op : point.ops) op_names_.push_back(op.name);
}

void Guard::leave_point() {
  const std::lock_guard lock(mutex_);
  place_ = {};
  op_names_.clear();
}

std::string Guard::stop_reason() const {
  if (const int signal = signal_; signal != 0) return signal_name(signal);
  return options_->time_limit && since(start_ns_) >= *options_->time_limit ? "--time-limit" : "";
}

bool Guard::interrupted() const {
  const int signal = signal_;
  return signal != 0 && signal != SIGUSR1;
}

bool Guard::take_over_stop() {
  const std::lock_guard lock(mutex_);
  stop_taken_over_ = true;
  return stop_recorded_;
}

trace::Stall Guard::stall(std::string cause, std::string message) const {
  const cluster::Position position = watchdog_.position();
  const std::lock_guard lock(mutex_);
  trace::Stall stall = place_;
  stall.cause = std::move(cause);
  stall.message = std::move(message);
  stall.phase = position.phase;
  stall.sequence = position.sequence;
  stall.iteration = position.iteration;
  stall.op_index = position.op;
  if (position.op >= 0 && position.op < std::ssize(op_names_)) stall.op = op_names_[position.op];
  return stall;
}

void Guard::abandon(std::string cause, std::string message) {
  ending_.lock();
  trace::Stall last = stall(std::move(cause), std::move(message));
  std::unique_lock lock(mutex_);
  Circumstances circumstances = circumstances_;
  lock.unlock();
  end_early(std::move(circumstances), *options_, std::move(last));
}

void Guard::on_pulse(const cluster::Pulse& pulse) {
  signal_ = pulse.signal;
  if (pulse.overdue)
    abandon("timeout", fmt::format("no progress for {} (--timeout)", exact_duration(options_->timeout)));
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Recorder> recorder = circumstances_.recorder;
  const bool look = interrupted() || (pulse.in_step >= suspicious_wait &&
                                      since(alarm_checked_ns_) >= alarm_period(circumstances_.size));
  const std::optional<Inquest> inquest = look ? circumstances_.inquest : std::nullopt;
  lock.unlock();

  if (inquest) {
    alarm_checked_ns_ = now_ns();
    if (inquest->is_open()) abandon("stopped", "another rank ended the job");
  }
  try {
    if (interrupted()) on_interrupt(pulse, recorder.get());
    if (recorder && recorder->at_risk() > publish_at_any_time) recorder->publish_unless_busy();
  } catch (const std::exception& error) {
    abandon("error", error.what());
  }
}

void Guard::on_interrupt(const cluster::Pulse& pulse, Recorder* recorder) {
  const std::string message = fmt::format("stopped by {}", signal_name(pulse.signal));
  if (pulse.since_signal >= abandon_after_interrupt) abandon("stopped", message);
  if (recorder == nullptr) return;
  // Finished points are saved at once: SIGKILL follows after 1 s from Open MPI 4, and 0.25 s from 5.
  if (recorder->at_risk() > Duration(0)) recorder->publish_unless_busy();
  if (pulse.since_signal < save_after_interrupt) return;
  {
    const std::lock_guard lock(mutex_);
    if (stop_taken_over_ || std::exchange(stop_recorded_, true)) return;
  }
  recorder->record({.stalls = {stall("stopped", message)}});
  recorder->publish();
}

}  // namespace crosstalk::job
