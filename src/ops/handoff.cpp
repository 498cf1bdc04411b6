// The device hands over to the host, which does a step and hands back:
//
//     stamp kernel | mechanism -> host step -> mechanism | stamp kernel
//
// `in-kernel` has one kernel for all of it.

#include <algorithm>
#include <array>
#include <optional>
#include <thread>
#include <utility>

#include "core/thread_time.hpp"
#include "device/kernels.hpp"
#include "device/relay.hpp"
#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

enum class Signal { callback, callback_spin, synchronize, blocking_event, stream_value, mailbox, in_kernel };
constexpr auto signal_names = std::to_array<std::string_view>(
    {"callback", "callback-spin", "synchronize", "blocking-event", "stream-value", "mailbox", "in-kernel"});

/// Time that the host's side has gone without a CPU since its last step. Asking the kernel would lengthen the
/// very thing that is measured, so it is asked only after a gap long enough to hide a stall.
class Starvation {
 public:
  /// Callbacks and blocking waits are woken by way of the driver's threads, whose time counts too.
  void include_driver_threads() { driver_.emplace("cuda"); }

  std::int64_t since_last_step(std::int64_t now) {
    constexpr std::int64_t shortest_stall_ns = 300'000;
    const std::int64_t gap = now - std::exchange(last_step_, now);
    if (gap < shortest_stall_ns) return reading_ < 0 ? -1 : 0;
    const std::int64_t before = std::exchange(reading_, thread_runqueue_ns());
    if (reading_ >= 0 && driver_) reading_ += driver_->total_ns();
    // The thread may be another than last time.
    const bool comparable = std::exchange(thread_, std::this_thread::get_id()) == std::this_thread::get_id();
    return before < 0 || !comparable ? -1 : std::clamp<std::int64_t>(reading_ - before, 0, gap);
  }

 private:
  std::optional<RunqueueWatch> driver_;
  std::thread::id thread_;
  std::int64_t last_step_ = 0;
  std::int64_t reading_ = -1;
};

class Handoff final : public Op {
 public:
  explicit Handoff(const Setup& setup)
      : signal_(choice_of<Signal>(setup.args, "signal", signal_names)),
        duration_(setup.args.duration("duration")) {
    if (signal_ == Signal::blocking_event) event_ = setup.device().make_event({.blocking = true});
    if (signal_ < Signal::stream_value) return;
    relay_ = &setup.relay();
    task_ = relay_->add([this](std::uint32_t) { step_(); }, signal_ == Signal::stream_value
                                                                ? device::Relay::Way::stream_value
                                                                : device::Relay::Way::mailbox);
  }

  void issue(const Turn& turn) override {
    if (signal_ == Signal::in_kernel) {
      relay_->enqueue(turn.lane, task_, 0, turn.stamps.whole);
      return;
    }
    device::launch_mark(turn.lane, turn.stamps);
    hand_over(turn.lane);
    device::launch_mark(turn.lane, turn.stamps);
  }

  /// By the end of the trial the driver has started the threads that it needs.
  void trial(bool begin) override {
    if (!begin && signal_ < Signal::stream_value && signal_ != Signal::synchronize)
      starvation_.include_driver_threads();
  }

  std::vector<HostStep> take_host_steps() override {
    std::vector<HostStep> taken = steps_;
    steps_.clear();  // and its room stays, so that a timed step does not allocate
    return taken;
  }

  static Description describe(const Args& args, const Place& /*place*/) {
    const auto signal = choice_of<Signal>(args, "signal", signal_names);
    const bool waits = signal == Signal::synchronize || signal == Signal::blocking_event;
    return {.role = Role::host,
            .timing = Timing::only_stamps,
            .blocks_host = waits,
            .capturable = !waits,
            .reentrant = false,
            .launches = 4,
            .longest = 4 * args.duration("duration"),
            .host_work = waits ? args.duration("duration") : Duration{}};
  }

 private:
  void hand_over(device::Lane& lane) {
    switch (signal_) {
      case Signal::callback:
      case Signal::callback_spin: return lane.call(step_, signal_ == Signal::callback_spin);
      case Signal::synchronize: lane.synchronize(); return step_();
      case Signal::blocking_event:
        lane.record(*event_);
        event_->wait();
        return step_();
      default: relay_->enqueue(lane, task_, 0);
    }
  }

  Signal signal_;
  Duration duration_;
  std::unique_ptr<device::Event> event_;
  device::Relay* relay_ = nullptr;
  std::uint32_t task_ = 0;
  Starvation starvation_;
  std::vector<HostStep> steps_;
  std::function<void()> step_ = [this] {
    const std::int64_t start = now_ns();
    burn_cpu(duration_);
    const std::int64_t runqueue = starvation_.since_last_step(start);
    steps_.push_back({start, now_ns(), runqueue});
  };
};

}  // namespace

Kind handoff_kind() {
  return {{"handoff",
           "CPU code between two GPU steps",
           {{"signal",
             KeyType::choice,
             {},
             "how each side tells the other",
             {signal_names.begin(), signal_names.end()}},
            {"duration", KeyType::duration, "0", "CPU time of the host's step", {}, 0, longest_ns}}},
          Handoff::describe,
          make_op<Handoff>};
}

}  // namespace crosstalk::ops
