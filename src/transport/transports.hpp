#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <vector>

#include "device/device.hpp"
#include "device/relay.hpp"
#include "transport/mpi/calls.hpp"
#include "transport/nccl/nccl.hpp"
#include "transport/p2p/peer_memory.hpp"
#include "transport/transfer.hpp"

namespace crosstalk::transport {

/// What a rank's transports keep from point to point: communicators and mapped memory.
/// Construction and destruction are collective.
class Transports : Pinned {
 public:
  Transports(MPI_Comm world, const std::vector<int>& node_of_rank);

  /// Where a channel is opened. The devices must outlive the transports.
  struct Site {
    std::vector<device::Device*> devices;   // of this rank, for this point
    int local = 0;                          // the one that the channel is for
    std::function<device::Relay&()> relay;  // of its lane
  };

  /// Throws Unsupported where the route cannot carry the transfer. The arguments must outlive the channel.
  std::unique_ptr<TransferChannel> open(const Transfer& transfer, const Route& route, const Buffers& buffers,
                                        const Site& site);

  PeerMemory& peers() { return peers_; }
  /// Loads NCCL. Throws Unsupported without CUDA or the library.
  Nccl& nccl();
  /// Announces that some point will use several NCCL communicators at once, which NCCL must know from its
  /// start.
  void expect_concurrent_nccl() { concurrent_nccl_ = true; }
  /// Collective, between points: frees communicators if many have gathered, and says whether it did.
  bool trim();

 private:
  Groups groups_;
  PeerMemory peers_;
  bool concurrent_nccl_ = false;
  std::unique_ptr<Nccl> nccl_;
};

/// Versions of the libraries that this process has loaded for GPU transfers.
Detail loaded_library_versions();

}  // namespace crosstalk::transport
