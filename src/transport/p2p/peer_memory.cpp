#include "transport/p2p/peer_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "core/error.hpp"

namespace crosstalk::transport {

PeerMemory::PeerMemory(Groups& groups) : groups_(groups) {
  const std::vector<int>& nodes = groups.node_of_rank();
  for (int rank = 0; rank < std::ssize(nodes); ++rank) {
    if (nodes[rank] == nodes[groups.rank()]) neighbours_.push_back(rank);
  }
}

void PeerMemory::publish(std::vector<Allocation> allocations) {
  own_ = std::move(allocations);
  std::vector<Offer> mine(own_.size());
  for (std::size_t i = 0; i < own_.size() && neighbours_.size() > 1; ++i) {
    try {
      mine[i] = {own_[i].device->share(own_[i].base), true};
    } catch (const Unsupported&) {
      // Only a point that needs this memory is refused, in distance().
    }
  }
  offers_.resize(neighbours_.size() * mine.size());
  const int bytes = static_cast<int>(mine.size() * sizeof(Offer));
  CROSSTALK_MPI_CALL(MPI_Allgather, mine.data(), bytes, MPI_BYTE, offers_.data(), bytes, MPI_BYTE,
                     groups_.get({Split::Rule::node}, Groups::control));
}

void PeerMemory::withdraw() {
  mapped_.clear();
  own_.clear();
  CROSSTALK_MPI_CALL(MPI_Barrier, groups_.get({Split::Rule::node}, Groups::control));
}

std::ptrdiff_t PeerMemory::distance(int local, int peer) {
  const int devices = own_devices();
  const int rank = peer / devices;
  const Allocation& here = own_[local];
  const auto from_here = [&](const std::byte* there) {
    return reinterpret_cast<std::intptr_t>(there) - reinterpret_cast<std::intptr_t>(here.base);
  };
  if (rank == groups_.rank()) {
    here.device->reach(*own_[peer % devices].device);
    return from_here(own_[peer % devices].base);
  }
  const auto neighbour = std::ranges::lower_bound(neighbours_, rank);
  if (neighbour == neighbours_.end() || *neighbour != rank) {
    throw Unsupported(
        fmt::format("ranks {} and {} are on two nodes, which p2p cannot cross", groups_.rank(), rank));
  }
  device::Buffer& mapped = mapped_[{here.device->info().ordinal, peer}];
  try {
    const Offer& offer = offers_[((neighbour - neighbours_.begin()) * devices) + (peer % devices)];
    if (!offer.valid) throw Unsupported("that rank cannot export its memory");
    if (!mapped) mapped = here.device->map(offer.handle);
  } catch (const Unsupported& cause) {
    throw Unsupported(
        fmt::format("rank {} has no peer access to rank {}: {}", groups_.rank(), rank, cause.what()));
  }
  return from_here(mapped.get());
}

}  // namespace crosstalk::transport
