#pragma once

#include <memory>

#include "device/relay.hpp"
#include "transport/mpi/calls.hpp"
#include "transport/transfer.hpp"

namespace crosstalk::transport {

/// MPI knows nothing of streams, so its calls are a host task in the lane's order. The issuing thread goes
/// on.
std::unique_ptr<TransferChannel> open_mpi(const Transfer& transfer, const Route& route,
                                          const Buffers& buffers, Groups& groups, bool device_is_host,
                                          device::Relay& relay);

}  // namespace crosstalk::transport
