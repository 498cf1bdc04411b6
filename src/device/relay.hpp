#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "core/clock.hpp"
#include "device/device.hpp"

namespace crosstalk::device {

/// Runs host tasks in the order of one lane. The lane puts a task's number in a mailbox in pinned memory and
/// waits; a thread polls the mailbox, runs the task and empties it. That takes a few microseconds, where a
/// host function takes tens. The steps are the same each time, so a graph can replay them.
class Relay : Pinned {
 public:
  using Task = std::function<void(std::uint32_t argument)>;
  enum class Way {
    stream_value,  // the lane itself fills and watches the mailbox
    mailbox,       // a kernel does, giving up after `patience`
    in_lane,       // a host function: only for a device whose lanes are host threads
  };

  Relay(Device& device, Duration patience);

  /// Add every task before the first is enqueued. Returns its number.
  std::uint32_t add(Task task, Way way);
  void enqueue(Lane& lane, std::uint32_t task, std::uint32_t argument, Stamp* stamp = nullptr);
  /// Rethrows what a task threw. The lane went on regardless.
  void check();

 private:
  struct Flags {
    std::uint32_t mailbox = 0;
    std::uint32_t argument = 0;
  };
  struct Entry {
    std::function<void()> run;
    Way way;
  };

  template <class Work>
  void guarded(Work work);
  void poll(const std::stop_token& stop);

  Device& device_;
  Duration patience_;
  Buffer memory_;
  Flags* flags_;
  std::mutex mutex_;  // guards the growth of `tasks_`, and `failure_`
  std::deque<Entry> tasks_;
  std::exception_ptr failure_;
  std::jthread poller_;
};

}  // namespace crosstalk::device
