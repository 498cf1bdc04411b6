#pragma once

// What a kind of op is made of. docs/architecture.md walks through adding one.

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/keys.hpp"
#include "device/device.hpp"
#include "ops/verifier.hpp"
#include "transport/transfer.hpp"

namespace crosstalk::device {
class Relay;
}
namespace crosstalk::transport {
class Transports;
}

namespace crosstalk::ops {

/// One device of the job, as an op sees it.
struct Place {
  int device = 0;  // job-wide: rank * per_rank + the index within the rank
  int per_rank = 1;
  std::span<const int> node_of_rank;
  int first_device = 0;  // those that run the op
  int last_device = std::numeric_limits<int>::max();
  device::Info info;     // with the SMs of the op's lane
  double sm_share = 1;   // those SMs over the whole GPU's
  bool one_gpu = false;  // the rank's devices are partitions of one GPU, or CPU devices
  bool mpi_reads_device = false;

  [[nodiscard]] int devices() const { return static_cast<int>(node_of_rank.size()) * per_rank; }
  [[nodiscard]] bool runs(int other) const { return first_device <= other && other <= last_device; }
};

/// `nccl` is device memory that NCCL allocated.
enum class Pool { device, pinned, pageable, nccl };
constexpr int pool_count = 4;

struct Need {
  Pool pool = Pool::device;
  std::int64_t bytes = 0;
  bool rotates = false;  // gets enough slots to outgrow the cache
};

enum class Role { compute, communication, copy, host };

/// How an op is timed unless the scenario says otherwise. The last two allow no other way.
enum class Timing { stamps, events, only_stamps, host };

/// All that is known of an op without running it.
struct Description {
  Role role = Role::compute;
  Timing timing = Timing::stamps;
  std::vector<Need> needs;    // as many on every device
  std::int64_t slots = 1;     // that one iteration uses
  std::string unsupported;    // why it cannot run here
  bool idle = false;          // this device takes no part, beyond what Place::runs says
  bool drains_lane = false;   // the host waits for the lane first
  bool blocks_host = false;   // issuing it may wait for the device
  bool capturable = true;     // in a graph
  bool reentrant = true;      // iterations may overlap, on a lane with several streams
  std::int64_t launches = 1;  // entries that it puts in a queue
  int stages = 1;             // the hops or buffers that must fill before iterations take a steady time
  Duration longest{};         // a pessimistic time, for the first run's deadline
  Duration host_work{};       // CPU time that it burns in the call that issues it
  // For the trace; see trace::Op.
  std::int64_t bytes = 0;
  std::int64_t count = 0;
  double flops = 0;
  double alg_bytes = 0;
  double bus_factor = 0;
  std::string via;
  int group = 0;
  int group_size = 0;  // 0: the job
  bool lists_peers = false;
  std::vector<int> sends_to;
  std::vector<int> receives_from;
};

/// What an op is made from. The op may keep references to the description's device, relay and transports.
struct Setup {
  const Args& args;
  const Place& place;
  std::vector<transport::Region> regions;  // one for each need
  std::uint64_t seed = 0;                  // the same on every device
  std::vector<device::Device*> devices;    // of this rank
  int lane = 0;                            // among the point's lanes that communicate
  std::function<device::Relay&()> relay;   // of its lane
  transport::Transports& transports;

  [[nodiscard]] int local() const { return place.device % place.per_rank; }
  [[nodiscard]] device::Device& device() const { return *devices[local()]; }
};

struct Turn {
  device::Lane& lane;
  std::int64_t iteration = 0;  // picks the slots: the checked one is 0
  int phase = 0;
  device::Stamps stamps;
};

/// The host's part in one run of a handoff.
struct HostStep {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::int64_t runqueue_ns = 0;
};

/// An op on one device. It lists its data; the executor fills the inputs and checks the outputs.
class Op : public transport::Channel {
 public:
  virtual void issue(const Turn& turn) = 0;
  /// Those since the last call, in order. The lane is idle.
  virtual std::vector<HostStep> take_host_steps() { return {}; }

  std::vector<Piece> inputs;
  std::vector<Piece> outputs;
};

/// A row of the catalog.
struct Kind {
  KindSchema schema;
  std::function<Description(const Args&, const Place&)> describe;
  std::function<std::unique_ptr<Op>(const Setup&)> make;
};

template <class Concrete>
std::unique_ptr<Op> make_op(const Setup& setup) {
  return std::make_unique<Concrete>(setup);
}

/// Bounds that keep products of keys from overflowing.
constexpr std::int64_t largest_size = std::int64_t{1} << 44;
constexpr std::int64_t longest_ns = std::int64_t{24} * 3600 * 1'000'000'000;

// Keys that several kinds take.
Key size_key(std::string_view help, std::optional<std::string_view> fallback = {});
Key blocks_key(std::string_view fallback, std::string_view help);
Key scaling_key();
Key engine_key();
/// `passes`, `match` and `scaling`, after the kind's own.
std::vector<Key> with_load_keys(std::vector<Key> keys);

/// The value of `key`, divided among the devices under strong scaling, and at least 1.
std::int64_t scaled(const Args& args, std::int64_t value, const Place& place);
/// As many blocks as `blocks` says, or as fill the lane's SMs.
device::Grid filling_grid(const Args& args, const Place& place);
/// A pessimistic time for moving or computing that much.
Duration time_to_move(double bytes);
Duration time_to_compute(double flops, const Place& place);

/// The enumerator at the position of a choice key's value in `names`.
template <class Enum>
Enum choice_of(const Args& args, std::string_view key, std::span<const std::string_view> names) {
  std::size_t index = 0;
  while (names[index] != args.text(key)) ++index;
  return static_cast<Enum>(index);
}

}  // namespace crosstalk::ops
