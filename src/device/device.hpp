#pragma once

// The interface that the CUDA and CPU devices share. tests/device/contract_test.cpp states its rules.
// Failures throw RunError; what a device cannot do throws Unsupported.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/handle.hpp"
#include "core/stream_kind.hpp"
#include "device/inventory.hpp"
#include "device/numbers.hpp"
#include "device/portable.hpp"

namespace crosstalk::device {

/// Lanes can use all three. Kernels cannot touch pageable memory, nor the host device memory.
enum class Memory { device, pinned, pageable };

/// Owns an allocation, or a mapping of another process's.
using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Lets another process of the node map an allocation.
using SharedHandle = std::array<std::byte, 64>;

/// When a kernel ran, on the device's clock. It starts as zeros, and kernels that share it widen it.
struct Stamp {
  std::uint64_t inverted_start = 0;  // inverted, so that both fields grow
  std::uint64_t end = 0;

  [[nodiscard]] std::int64_t start_ns() const { return static_cast<std::int64_t>(~inverted_start); }
  [[nodiscard]] std::int64_t end_ns() const { return static_cast<std::int64_t>(end); }
};

constexpr int most_sms = 256;

/// Where in device memory a kernel stamps itself. Null is nowhere.
struct Stamps {
  Stamp* whole = nullptr;
  Stamp* by_sm = nullptr;  // `most_sms` of them; needs `whole`
};

struct Grid {
  std::int64_t blocks = 1;
  int threads = 256;
};

/// A kernel with its type erased; launch() in kernel.hpp makes one. `body` is copied during the launch.
struct Kernel {
  const void* gpu_entry = nullptr;
  const void* stamped_gpu_entry = nullptr;
  void (*cpu_entry)(const void* body) = nullptr;
  const void* body = nullptr;
  std::size_t body_bytes = 0;
  Grid grid;
};

/// c[n][m] = the sum over k of a[m][k] * b[n][k].
struct Gemm {
  DataType type = DataType::f32;
  int m = 0;
  int n = 0;
  int k = 0;
  const void* a = nullptr;
  const void* b = nullptr;
  void* c = nullptr;
};

/// Sets a flag in device or pinned memory once the lane's earlier writes are visible, or holds the lane
/// until the flag equals `value`.
struct FlagStep {
  enum class Action { set, await };
  Action action = Action::set;
  std::uint32_t* flag = nullptr;
  std::uint32_t value = 0;
};

struct EventOptions {
  bool timed = false;
  bool blocking = false;  // wait() sleeps
  auto operator<=>(const EventOptions&) const = default;
};

/// Stands for the work that was in a lane when it was last recorded. One that was never recorded is done.
class Event : Pinned {
 public:
  virtual ~Event() = default;
  virtual bool done() = 0;
  virtual void wait() = 0;
  /// When a timed event was reached, on the device's clock. Ask before the next Device::read_clock().
  virtual std::int64_t time_ns() = 0;
  /// The same difference as of two time_ns(), with less rounding.
  virtual std::int64_t ns_since(Event& earlier) = 0;
};

/// Units of `sms_per_unit` SMs. Lanes with disjoint units run on disjoint SMs.
struct Partition {
  static constexpr int sms_per_unit = 8;
  int first = 0;
  int units = 0;           // 0: the whole device
  bool leftovers = false;  // also the SMs that are in no unit
  auto operator<=>(const Partition&) const = default;
};

struct LaneOptions {
  StreamKind stream = StreamKind::non_blocking;
  bool high_priority = false;
  Partition partition;
  auto operator<=>(const LaneOptions&) const = default;
};

/// A stream: work runs in order, while the host goes on. One thread at a time may issue to it.
class Lane : Pinned {
 public:
  virtual ~Lane() = default;
  virtual void launch(const Kernel& kernel, Stamps stamps) = 0;
  virtual void copy(void* to, const void* from, std::int64_t bytes) = 0;
  virtual void multiply(const Gemm& gemm) = 0;
  virtual void record(Event& event) = 0;
  /// Waits for what the event stands for now; recording it again changes nothing for this wait.
  virtual void wait(Event& event) = 0;
  /// The scheduler cannot see an `await`: issue whatever sets the flag without waiting for this lane.
  virtual void signal(std::span<const FlagStep> steps) = 0;
  /// Runs a host function, which must outlive the work, must not throw and must make no device call.
  virtual void call(const std::function<void()>& function, bool spinning) = 0;
  virtual void synchronize() = 0;
  /// The cudaStream_t, with its GPU made current on this thread.
  virtual void* native() = 0;
  [[nodiscard]] virtual int sms() const = 0;
};

/// Launches captured work on the lane that it was captured from.
using Graph = std::function<void()>;

/// The device's clock showed `device_ns` when the host's was within `error_ns` of `host_ns`.
struct ClockReading {
  std::int64_t device_ns = 0;
  std::int64_t host_ns = 0;
  std::int64_t error_ns = 0;        // for stamps
  std::int64_t event_error_ns = 0;  // for events
};

/// CUPTI's view of kernels and copies. One at a time in a process.
class Profiler : Pinned {
 public:
  struct Record {
    std::uint64_t tag = 0;
    std::int64_t start_ns = 0;  // on the host's clock
    std::int64_t end_ns = 0;
  };
  virtual ~Profiler() = default;
  virtual void start() = 0;
  /// Work that this thread issues between the two calls carries the tag.
  virtual void begin_tag(std::uint64_t tag) = 0;
  virtual void end_tag() = 0;
  /// The tagged work since start(), which must have ended.
  virtual std::vector<Record> stop() = 0;
};

struct Info {
  Backend backend = Backend::cpu;
  int sms = 1;
  int threads_per_sm = 1;
  std::int64_t cache_bytes = 0;
  bool is_host = true;  // its memory is the host's, and host functions run on the lane itself
  bool has_graphs = false;
  bool reduces_fp8 = false;
  DataType gemm_type = DataType::f32;
  double slowest_flops = 0;  // a pessimistic rate, for deadlines
  int ordinal = 0;
};

class Device : Pinned {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const Info& info() const = 0;
  /// For a thread that hands the device's pointers to another library.
  virtual void make_current() = 0;
  virtual Buffer allocate(Memory memory, std::int64_t bytes) = 0;
  virtual std::int64_t free_bytes() = 0;
  /// `base` is a whole allocation of device memory. Mappings must end before it is freed.
  virtual SharedHandle share(std::byte* base) = 0;
  virtual Buffer map(const SharedHandle& handle) = 0;
  /// Lets this device use the memory of another in this process.
  virtual void reach(Device& other) = 0;
  virtual std::unique_ptr<Lane> make_lane(const LaneOptions& options) = 0;
  virtual std::unique_ptr<Event> make_event(EventOptions options) = 0;
  virtual int partition_units() = 0;
  /// Other lanes join the capture by waiting for an event of `origin`, and must be waited for in turn.
  virtual Graph capture(Lane& origin, const std::function<void()>& issue) = 0;
  /// Who does Lane::multiply: "cuBLAS 13.1.0".
  virtual std::string gemm_library() = 0;
  /// Takes some 100 us, and needs the device idle.
  virtual ClockReading read_clock() = 0;
  virtual std::unique_ptr<Profiler> make_profiler() = 0;
};

std::unique_ptr<Device> open_device(Backend backend, int ordinal);

/// Names a stretch of this thread's time for Nsight, through NVTX.
class Annotation : Pinned {
 public:
  explicit Annotation(const std::string& name);
  ~Annotation();
};

}  // namespace crosstalk::device
