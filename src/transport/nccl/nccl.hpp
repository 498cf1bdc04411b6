#pragma once

// NCCL without its headers, so that the rest builds where there is none.

#include <memory>
#include <vector>

#include "transport/mpi/calls.hpp"
#include "transport/transfer.hpp"

namespace crosstalk::transport {

/// The loaded library and its communicators. Destruction is collective.
class Nccl : Pinned {
 public:
  virtual ~Nccl() = default;
  /// Device memory as NCCL wants it for registration and windows, and as nccl-tests uses.
  virtual device::Buffer allocate(device::Device& device, std::int64_t bytes) = 0;
  virtual std::unique_ptr<TransferChannel> open(const Transfer& transfer, const Route& route,
                                                const Buffers& buffers,
                                                const std::vector<device::Device*>& devices, int local) = 0;
  /// Throws Unsupported unless communicators that run at once are launched in an order that cannot deadlock.
  virtual void require_launch_order() const = 0;
  /// Collective, while no channel is open.
  virtual bool trim() = 0;
};

/// `concurrent` asks for ordered launches, which cost a little, and which NCCL can be told of only once.
std::unique_ptr<Nccl> load_nccl(Groups& groups, bool concurrent);

/// {"nccl": "2.28.9"}, or nothing if the library cannot be loaded.
Detail nccl_version();

}  // namespace crosstalk::transport
