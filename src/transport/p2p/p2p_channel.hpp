#pragma once

#include <memory>

#include "transport/p2p/peer_memory.hpp"
#include "transport/transfer.hpp"

namespace crosstalk::transport {

/// Copies straight between the memories of a node's devices, ordered by flags in the lanes and never by the
/// host.
///
///     partner:  set ready ---------------------------------> await done, clear it
///     mover:             await ready, clear it, copy, set done
///
/// The mover is the sender when pushing and the receiver when pulling. Each flag lies in the memory of the
/// device that awaits it, and is zero again afterwards, so that a graph can replay the same steps.
std::unique_ptr<TransferChannel> open_p2p(const Transfer& transfer, const Route& route,
                                          const Buffers& buffers, PeerMemory& peers, int local);

}  // namespace crosstalk::transport
