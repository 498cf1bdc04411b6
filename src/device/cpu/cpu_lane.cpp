#include "device/cpu/cpu_lane.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "core/error.hpp"

namespace crosstalk::device::cpu {
namespace {

/// One recording of an event: the time at which its lane reached it, or 0 until then.
using Mark = std::atomic<std::int64_t>;

class CpuEvent final : public Event {
 public:
  bool done() override { return *mark_ != 0; }
  void wait() override { mark_->wait(0); }
  std::int64_t time_ns() override { return *mark_; }
  std::int64_t ns_since(Event& earlier) override { return time_ns() - earlier.time_ns(); }

  [[nodiscard]] std::shared_ptr<Mark> mark() const { return mark_; }
  std::shared_ptr<Mark> renew() { return mark_ = std::make_shared<Mark>(0); }

 private:
  std::shared_ptr<Mark> mark_ = std::make_shared<Mark>(1);
};

void await_flag(std::uint32_t& flag, std::uint32_t value) {
  const std::int64_t start = now_ns();
  while (load_shared(flag) != value) {
    // Whoever sets it may need this core.
    if (since(start) > std::chrono::microseconds(200)) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } else {
      relax();
    }
  }
}

void multiply_floats(const Gemm& gemm) {
  constexpr int width = 16;  // independent sums, which the compiler turns into vectors
  const auto* a = static_cast<const float*>(gemm.a);
  const auto* b = static_cast<const float*>(gemm.b);
  auto* c = static_cast<float*>(gemm.c);
  for (std::int64_t j = 0; j < gemm.n; ++j) {
    for (std::int64_t i = 0; i < gemm.m; ++i) {
      const float* row = a + (i * gemm.k);
      const float* column = b + (j * gemm.k);
      std::array<float, width> sums{};
      int k = 0;
      for (; k + width <= gemm.k; k += width) {
        for (int s = 0; s < width; ++s) sums[s] += row[k + s] * column[k + s];
      }
      const float rest = std::inner_product(row + k, row + gemm.k, column + k, 0.0F);
      c[(j * gemm.m) + i] = std::accumulate(sums.begin(), sums.end(), rest);
    }
  }
}

class CpuLane final : public Lane {
 public:
  explicit CpuLane(Duration jitter) : jitter_(jitter), worker_(std::bind_front(&CpuLane::work, this)) {}

  void launch(const Kernel& kernel, Stamps stamps) override {
    const auto* bytes = static_cast<const std::byte*>(kernel.body);
    push([entry = kernel.cpu_entry, body = std::vector(bytes, bytes + kernel.body_bytes), stamps] {
      const auto start = static_cast<std::uint64_t>(now_ns());
      entry(body.data());
      const auto end = static_cast<std::uint64_t>(now_ns());
      for (Stamp* stamp : {stamps.whole, stamps.by_sm}) {
        if (stamp == nullptr) continue;
        atomic_max(stamp->inverted_start, ~start);
        atomic_max(stamp->end, end);
      }
    });
  }

  void copy(void* to, const void* from, std::int64_t bytes) override {
    push([=] { std::memcpy(to, from, static_cast<std::size_t>(bytes)); });
  }

  void multiply(const Gemm& gemm) override {
    if (gemm.type != DataType::f32) throw Unsupported("the CPU device multiplies only floats");
    push([gemm] { multiply_floats(gemm); });
  }

  void record(Event& event) override {
    push([mark = static_cast<CpuEvent&>(event).renew()] {
      *mark = now_ns();
      mark->notify_all();
    });
  }

  void wait(Event& event) override {
    push([mark = static_cast<CpuEvent&>(event).mark()] { mark->wait(0); });
  }

  void signal(std::span<const FlagStep> steps) override {
    push([steps = std::vector(steps.begin(), steps.end())] {
      for (const FlagStep& step : steps) {
        if (step.action == FlagStep::Action::set) {
          store_shared(*step.flag, step.value);
        } else {
          await_flag(*step.flag, step.value);
        }
      }
    });
  }

  void call(const std::function<void()>& function, bool spinning) override {
    if (spinning) throw Unsupported("spinning host functions are a CUDA feature");
    push(std::cref(function));
  }

  void synchronize() override {
    CpuEvent end;
    record(end);
    end.wait();
  }

  void* native() override { return nullptr; }
  [[nodiscard]] int sms() const override { return 1; }

 private:
  void push(std::function<void()> task) {
    {
      const std::scoped_lock lock(mutex_);
      queue_.push_back(std::move(task));
    }
    arrived_.notify_one();
  }

  /// Ends once it is asked to and the queue is empty.
  void work(const std::stop_token& stop) {
    std::minstd_rand random(static_cast<unsigned>(now_ns()));
    std::uniform_int_distribution<std::int64_t> delay(0, jitter_.count());
    std::deque<std::function<void()>> taken;
    while (true) {
      {
        std::unique_lock lock(mutex_);
        if (!arrived_.wait(lock, stop, [&] { return !queue_.empty(); })) return;
        taken.swap(queue_);
      }
      for (; !taken.empty(); taken.pop_front()) {
        if (jitter_.count() > 0) std::this_thread::sleep_for(Duration(delay(random)));
        taken.front()();
      }
    }
  }

  Duration jitter_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<std::function<void()>> queue_;
  std::jthread worker_;
};

}  // namespace

std::unique_ptr<Lane> start_lane(Duration jitter) { return std::make_unique<CpuLane>(jitter); }
std::unique_ptr<Event> create_event() { return std::make_unique<CpuEvent>(); }

}  // namespace crosstalk::device::cpu
