#include "transport/nccl/nccl_channel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/collectives.hpp"
#include "core/error.hpp"
#include "transport/nccl/observer.hpp"

namespace crosstalk::transport {
namespace {

ncclDataType_t nccl_type(device::DataType type) {
  // In the order of DataType. The two 8-bit floats are missing from headers before 2.24.
  static constexpr std::array<int, 12> types{ncclInt8,    ncclUint8,    ncclInt32,   ncclUint32,
                                             ncclInt64,   ncclUint64,   ncclFloat16, ncclFloat32,
                                             ncclFloat64, ncclBfloat16, 10,          11};
  return static_cast<ncclDataType_t>(types[static_cast<std::size_t>(type)]);
}

ncclRedOp_t nccl_reduction(device::Reduction reduction) {
  switch (reduction) {
    case device::Reduction::prod: return ncclProd;
    case device::Reduction::max: return ncclMax;
    case device::Reduction::min: return ncclMin;
    case device::Reduction::avg: return ncclAvg;
    default: return ncclSum;
  }
}

class NcclChannel final : public TransferChannel {
 public:
  NcclChannel(const Transfer& transfer, const Route& route, const Buffers& buffers,
              std::function<ncclComm_t()> communicator)
      : transfer_(transfer),
        route_(route),
        buffers_(buffers),
        communicator_(std::move(communicator)),
        type_(nccl_type(transfer.type)),
        reduction_(nccl_reduction(transfer.reduction)) {
    if (transfer.type >= device::DataType::f8e4m3) api_.require(2, 24, "an 8-bit float");
    if (route.registration == Registration::window) api_.require(2, 27, "a symmetric window");
    // Before 2.28 NCCL had no call for these three, which are sends and receives to it anyway.
    const Collective collective = transfer.collective;
    const bool recent = collective == Collective::alltoall || collective == Collective::gather ||
                        collective == Collective::scatter;
    as_messages_ = collective == Collective::none || (recent && api_.alltoall == nullptr);
    if (as_messages_ || recent) detail_["algorithm"] = by_messages;
    if ((as_messages_ || recent) && !(route.nccl.algorithm.empty() && route.nccl.protocol.empty())) {
      throw Unsupported("NCCL lets no one choose the algorithm or protocol of sends and receives");
    }
  }

  ~NcclChannel() override {
    for (void* handle : registrations_) {
      if (route_.registration == Registration::window) {
        api_.deregister_window(comm_, handle);
      } else {
        api_.ncclCommDeregister(comm_, handle);
      }
    }
    if (weighted_) api_.ncclRedOpDestroy(reduction_, comm_);
  }

  void connect() override {
    comm_ = communicator_();
    if (reduces(transfer_.collective) && transfer_.reduction == device::Reduction::mulsum) {
      std::uint64_t weight =
          device::encode(device::format_of(transfer_.type), device::mulsum_weight(transfer_.me));
      CROSSTALK_NCCL_CALL(ncclRedOpCreatePreMulSum, &reduction_, &weight, type_, ncclScalarHostImmediate,
                          comm_);
      weighted_ = true;
    }
    if (route_.registration == Registration::none) return;
    enrol(buffers_.send);
    if (!transfer_.in_place) enrol(buffers_.receive);
  }

  /// Nothing in a group starts before its end, so each round is a group of its own.
  [[nodiscard]] int phases() const override {
    return as_messages_ ? static_cast<int>(transfer_.rounds.size()) : 1;
  }

  void group(bool open) override {
    finish(open ? api_.ncclGroupStart() : api_.ncclGroupEnd(), open ? "ncclGroupStart" : "ncclGroupEnd");
  }

  void issue(device::Lane& lane, int phase, std::int64_t first_slot) override {
    auto* stream = static_cast<cudaStream_t>(lane.native());
    const bool grouped = as_messages_ || route_.aggregate > 1;
    if (grouped) group(true);
    for (std::int64_t slot = first_slot; slot < first_slot + route_.aggregate; ++slot) {
      if (as_messages_) {
        exchange(transfer_.rounds[phase], slot, lane);
      } else {
        call(buffers_.send.slot(slot), buffers_.receive.slot(slot), stream);
      }
    }
    if (grouped) group(false);
  }

  void trial(bool begin) override {
    if (begin) {
      begin_observing_nccl();
      return;
    }
    const Detail seen = end_observing_nccl();
    constexpr int zero_ctas = 2;
    const bool used_kernels = !seen.empty() || as_messages_ || route_.registration != Registration::window;
    if (route_.nccl.cta_policy == zero_ctas && used_kernels) {
      throw Unsupported(
          "NCCL used kernels: without CTAs it runs only all_gather, alltoall, gather and scatter, in "
          "windows");
    }
    if (route_.nccl.cta_policy == zero_ctas) detail_["algorithm"] = by_copy_engines;
    for (const auto& [key, value] : seen) detail_[key] = value;
  }

  void check() override {
    ncclResult_t state = ncclSuccess;
    CROSSTALK_NCCL_CALL(ncclCommGetAsyncError, comm_, &state);
    api_.check(state, "an NCCL operation");
  }

  [[nodiscard]] Detail detail() const override { return detail_; }

 private:
  void enrol(const Region& region) {
    const auto bytes = static_cast<std::size_t>(region.stride * region.slots);
    void* handle = nullptr;
    if (route_.registration == Registration::window) {
      constexpr int symmetric = 1;
      api_.check(api_.register_window(comm_, region.base, bytes, &handle, symmetric),
                 "ncclCommWindowRegister");
    } else {
      CROSSTALK_NCCL_CALL(ncclCommRegister, comm_, region.base, bytes, &handle);
    }
    // NCCL reports success either way.
    if (handle == nullptr) throw Unsupported("NCCL cannot register buffers so for these devices");
    registrations_.push_back(handle);
  }

  /// NCCL finds out only at the call that the chosen algorithm or protocol cannot serve it.
  void finish(ncclResult_t result, const char* name) const {
    const bool chosen = !(route_.nccl.algorithm.empty() && route_.nccl.protocol.empty());
    if (result != ncclSuccess && chosen &&
        std::string_view(api_.ncclGetLastError(comm_)).contains("no algorithm/protocol")) {
      throw Unsupported("NCCL cannot run this collective on these devices with that algorithm and protocol");
    }
    api_.check(result, name);
  }

  void exchange(const Round& round, std::int64_t slot, device::Lane& lane) const {
    auto* stream = static_cast<cudaStream_t>(lane.native());
    std::byte* receive = buffers_.receive.slot(slot);
    // A round that only copies within the device needs no kernel of NCCL's.
    const auto is_local = [&](const Move& move) { return move.peer == transfer_.me; };
    const bool copies = phases() > 1 && std::ranges::all_of(round.sends, is_local) &&
                        std::ranges::all_of(round.receives, is_local);
    for (const Move& move : round.sends) {
      const std::byte* from = (move.forwarded ? receive : buffers_.send.slot(slot)) + move.source;
      if (copies) {
        lane.copy(receive + move.target, from, move.bytes);
      } else {
        finish(api_.ncclSend(from, move.bytes, ncclUint8, move.peer, comm_, stream), "ncclSend");
      }
    }
    for (const Move& move : round.receives) {
      if (!copies)
        finish(api_.ncclRecv(receive + move.target, move.bytes, ncclUint8, move.peer, comm_, stream),
               "ncclRecv");
    }
  }

  void call(std::byte* send, std::byte* receive, cudaStream_t stream) const {
    const std::byte* source = send + transfer_.reads.offset;
    std::byte* target = receive + transfer_.writes.offset;
    const auto n = static_cast<std::size_t>(transfer_.count);
    const int root = transfer_.root;
    switch (transfer_.collective) {
      case Collective::all_reduce:
        return finish(api_.ncclAllReduce(send, receive, n, type_, reduction_, comm_, stream),
                      "ncclAllReduce");
      case Collective::reduce:
        return finish(api_.ncclReduce(send, receive, n, type_, reduction_, root, comm_, stream),
                      "ncclReduce");
      case Collective::reduce_scatter:
        return finish(api_.ncclReduceScatter(send, target, n, type_, reduction_, comm_, stream),
                      "ncclReduceScatter");
      case Collective::all_gather:
        return finish(api_.ncclAllGather(source, receive, n, type_, comm_, stream), "ncclAllGather");
      case Collective::broadcast:
        return finish(api_.ncclBroadcast(send, receive, n, type_, root, comm_, stream), "ncclBroadcast");
      case Collective::gather:
        return finish(api_.gather(source, receive, n, type_, root, comm_, stream), "ncclGather");
      case Collective::scatter:
        return finish(api_.scatter(send, target, n, type_, root, comm_, stream), "ncclScatter");
      default: return finish(api_.alltoall(send, receive, n, type_, comm_, stream), "ncclAlltoAll");
    }
  }

  const NcclApi& api_ = nccl_api();
  const Transfer& transfer_;
  const Route& route_;
  const Buffers& buffers_;
  std::function<ncclComm_t()> communicator_;
  ncclComm_t comm_ = nullptr;
  ncclDataType_t type_;
  ncclRedOp_t reduction_;
  bool weighted_ = false;
  bool as_messages_ = false;
  std::vector<void*> registrations_;
  Detail detail_;
};

}  // namespace

std::unique_ptr<TransferChannel> open_nccl_channel(const Transfer& transfer, const Route& route,
                                                   const Buffers& buffers,
                                                   std::function<ncclComm_t()> communicator) {
  return std::make_unique<NcclChannel>(transfer, route, buffers, std::move(communicator));
}

}  // namespace crosstalk::transport
