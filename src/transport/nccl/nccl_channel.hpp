#pragma once

#include <functional>
#include <memory>

#include "transport/nccl/api.hpp"
#include "transport/transfer.hpp"

namespace crosstalk::transport {

/// `communicator` is collective, and is called once, by connect().
std::unique_ptr<TransferChannel> open_nccl_channel(const Transfer& transfer, const Route& route,
                                                   const Buffers& buffers,
                                                   std::function<ncclComm_t()> communicator);

}  // namespace crosstalk::transport
