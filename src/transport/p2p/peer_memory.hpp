#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "device/device.hpp"
#include "transport/mpi/calls.hpp"

namespace crosstalk::transport {

/// Lets a rank's devices address the memory of the node's other devices. Each device publishes one
/// allocation, laid out alike on all, so an address of its own translates to any peer's.
class PeerMemory : Pinned {
 public:
  struct Allocation {
    device::Device* device = nullptr;
    std::byte* base = nullptr;
  };

  explicit PeerMemory(Groups& groups);

  /// Collective. One allocation for each device of this rank; every rank has as many.
  void publish(std::vector<Allocation> allocations);
  /// Collective. Call it before a published allocation is freed.
  void withdraw();

  [[nodiscard]] int own_devices() const { return static_cast<int>(own_.size()); }

  /// What to add to an address on this rank's device `local` to reach its twin on the job-wide device `peer`.
  /// Throws Unsupported, with the reason, if there is no path.
  std::ptrdiff_t distance(int local, int peer);

 private:
  struct Offer {
    device::SharedHandle handle{};
    bool valid = false;
  };

  Groups& groups_;
  std::vector<int> neighbours_;  // the node's ranks, ascending
  std::vector<Allocation> own_;
  std::vector<Offer> offers_;                             // by neighbour, then device
  std::map<std::pair<int, int>, device::Buffer> mapped_;  // by GPU and peer: one GPU can map a peer only once
};

}  // namespace crosstalk::transport
