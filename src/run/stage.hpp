#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "device/relay.hpp"
#include "ops/layout.hpp"
#include "plan/point.hpp"
#include "run/pools.hpp"
#include "run/station.hpp"
#include "transport/transports.hpp"

namespace crosstalk::run {

/// How an op's events are timed.
enum class Timer { stamps, events, host, cupti };

/// An op on one device.
struct Unit {
  ops::Place place;
  ops::Description description;
  Timer timer = Timer::stamps;
  std::unique_ptr<ops::Op> op;
  // Injected faults, inside the op's time.
  Duration pad_before{};
  Duration pad_after{};
};

/// A lane on one device.
struct Track {
  std::vector<device::Lane*> streams;
  std::unique_ptr<device::Relay> relay;
};

/// One of the rank's devices, as a point uses it.
struct Post {
  Station* station = nullptr;
  std::vector<Track> tracks;
  std::vector<Unit> units;  // they use the tracks' relays, so they are destroyed first
};

/// A point set up on this rank's devices. Nothing here involves other ranks; the steps are called in this
/// order, and any of them may throw Unsupported.
class Stage : Pinned {
 public:
  /// Describes the ops. `place` is that of the rank's first device.
  Stage(plan::Point point, const std::vector<Station*>& stations, const ops::Place& place);
  void check_settings() const;
  void make_lanes();
  /// Makes the ops and fills their inputs.
  void make_ops(ops::Layout layout, const Pools& pools, transport::Transports& transports, Duration patience);
  /// Makes a load anew with that many passes.
  void set_passes(int op, std::int64_t passes);

  [[nodiscard]] const plan::Point& point() const { return point_; }
  std::vector<Post>& posts() { return posts_; }
  [[nodiscard]] const std::vector<Post>& posts() const { return posts_; }
  /// Of the first device, for what all have in common.
  [[nodiscard]] const ops::Description& description(int op) const {
    return posts_.front().units[op].description;
  }
  [[nodiscard]] bool partitioned() const;
  /// Throws what went wrong in any op since it was issued.
  void check_ops() const;
  void synchronize();

 private:
  void describe(int op);
  void make_op(int local, int op);

  plan::Point point_;
  std::vector<Post> posts_;
  ops::Layout layout_;
  const Pools* pools_ = nullptr;
  transport::Transports* transports_ = nullptr;
  Duration patience_{};
};

/// How many lanes have an op that goes by NCCL.
int nccl_lanes(const plan::Point& point, std::span<const ops::Description> descriptions);

}  // namespace crosstalk::run
