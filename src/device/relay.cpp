#include "device/relay.hpp"

#include <array>
#include <new>
#include <utility>

#include "device/kernels.hpp"

namespace crosstalk::device {

Relay::Relay(Device& device, Duration patience)
    : device_(device),
      patience_(patience),
      memory_(device.allocate(Memory::pinned, sizeof(Flags))),
      flags_(new (memory_.get()) Flags) {}

template <class Work>
void Relay::guarded(Work work) try {
  work();
} catch (...) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
}

std::uint32_t Relay::add(Task task, Way way) {
  const std::scoped_lock lock(mutex_);
  auto run = [this, task = std::move(task)] { guarded([&] { task(load_shared(flags_->argument)); }); };
  tasks_.push_back({std::move(run), way});
  if (way != Way::in_lane && !poller_.joinable()) poller_ = std::jthread(std::bind_front(&Relay::poll, this));
  return static_cast<std::uint32_t>(tasks_.size());
}

void Relay::enqueue(Lane& lane, std::uint32_t task, std::uint32_t argument, Stamp* stamp) {
  using enum FlagStep::Action;
  const Entry& entry = tasks_[task - 1];
  if (entry.way == Way::mailbox) {
    launch_mailbox(lane, flags_->mailbox, task, patience_, stamp);
    return;
  }
  // The argument, too, is zero between tasks, which saves the commonest one a step.
  const std::array<FlagStep, 4> steps{{{set, &flags_->argument, argument},
                                       {set, &flags_->mailbox, task},
                                       {await, &flags_->mailbox, 0},
                                       {set, &flags_->argument, 0}}};
  if (entry.way == Way::stream_value) {
    lane.signal(argument == 0 ? std::span(steps).subspan(1, 2) : std::span(steps).subspan(0, 4));
  } else {
    lane.signal(std::span(steps).first(1));
    lane.call(entry.run, false);
    lane.signal(std::span(steps).last(1));
  }
}

void Relay::check() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void Relay::poll(const std::stop_token& stop) {
  constexpr int polls_between_yields = 1 << 17;
  guarded([this] { device_.make_current(); });
  while (!stop.stop_requested()) {
    std::uint32_t task = 0;
    for (int i = 0; i < polls_between_yields && task == 0; ++i) task = load_shared(flags_->mailbox);
    if (task == 0) {
      relax();
      continue;
    }
    std::unique_lock lock(mutex_);
    const Entry& entry = tasks_[task - 1];
    lock.unlock();
    entry.run();
    store_shared(flags_->mailbox, 0U);
  }
}

}  // namespace crosstalk::device
