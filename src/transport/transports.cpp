#include "transport/transports.hpp"

#include "core/error.hpp"
#include "transport/mpi/mpi_channel.hpp"
#include "transport/p2p/p2p_channel.hpp"

namespace crosstalk::transport {

Transports::Transports(MPI_Comm world, const std::vector<int>& node_of_rank)
    : groups_(world, node_of_rank), peers_(groups_) {}

std::unique_ptr<TransferChannel> Transports::open(const Transfer& transfer, const Route& route,
                                                  const Buffers& buffers, const Site& site) {
  if (route.via == Via::nccl) return nccl().open(transfer, route, buffers, site.devices, site.local);
  if (route.via == Via::p2p) return open_p2p(transfer, route, buffers, peers_, site.local);
  return open_mpi(transfer, route, buffers, groups_, site.devices[site.local]->info().is_host, site.relay());
}

bool Transports::trim() { return nccl_ && nccl_->trim(); }

#ifdef CROSSTALK_CUDA

Nccl& Transports::nccl() {
  if (!nccl_) nccl_ = load_nccl(groups_, concurrent_nccl_);
  return *nccl_;
}

Detail loaded_library_versions() { return nccl_version(); }

#else

Nccl& Transports::nccl() { throw Unsupported("this program was built without NCCL"); }
Detail loaded_library_versions() { return {}; }

#endif

}  // namespace crosstalk::transport
