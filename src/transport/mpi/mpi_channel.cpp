#include "transport/mpi/mpi_channel.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <map>

#include "transport/mpi/reductions.hpp"

namespace crosstalk::transport {
namespace {

/// Counts are ints before MPI 4.
constexpr std::int64_t largest_count = std::numeric_limits<int>::max();
constexpr std::int64_t piece_count = std::int64_t{1} << 30;

/// A count and a type that together stand for any number of bytes.
class Block {
 public:
  explicit Block(std::int64_t bytes) : count_(bytes <= largest_count ? static_cast<int>(bytes) : 1) {
    if (bytes <= largest_count) return;
    MpiHandle<MPI_Datatype, MPI_Type_free> piece;
    CROSSTALK_MPI_CALL(MPI_Type_contiguous, piece_count, MPI_BYTE, piece.out());
    const std::array lengths{static_cast<int>(bytes / piece_count), static_cast<int>(bytes % piece_count)};
    const std::array<MPI_Aint, 2> offsets{0, bytes - lengths[1]};
    const std::array<MPI_Datatype, 2> types{piece.get(), MPI_BYTE};
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    CROSSTALK_MPI_CALL(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), types.data(), &whole);
    CROSSTALK_MPI_CALL(MPI_Type_commit, &whole);
    own_.reset(whole);
  }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype type() const { return own_ ? own_.get() : MPI_BYTE; }

 private:
  int count_;
  MpiHandle<MPI_Datatype, MPI_Type_free> own_;
};

class MpiChannel final : public TransferChannel {
 public:
  MpiChannel(const Transfer& transfer, const Route& route, const Buffers& buffers, Groups& groups,
             bool device_is_host, device::Relay& relay)
      : transfer_(transfer),
        route_(route),
        buffers_(buffers),
        groups_(groups),
        device_is_host_(device_is_host),
        relay_(relay),
        reduction_(transfer.type, transfer.reduction),
        task_(relay.add([this](std::uint32_t slot) { communicate(slot); },
                        device_is_host ? device::Relay::Way::in_lane : device::Relay::Way::stream_value)) {}

  void connect() override { group_ = groups_.get(route_.split, route_.lane); }
  void check() override { relay_.check(); }

  [[nodiscard]] Detail detail() const override {
    if (route_.staged) return {{"path", "staged"}};
    return {{"path", device_is_host_ ? "host memory" : "cuda-aware"}};
  }

  void issue(device::Lane& lane, int /*phase*/, std::int64_t first_slot) override {
    if (!route_.staged) {
      relay_.enqueue(lane, task_, static_cast<std::uint32_t>(first_slot % buffers_.send.slots));
      return;
    }
    const auto [from, outgoing] = transfer_.reads;
    const auto [to, incoming] = transfer_.writes;
    for (int i = 0; i < route_.aggregate && outgoing > 0; ++i) {
      lane.copy(buffers_.staged_send.slot(i) + from, buffers_.send.slot(first_slot + i) + from, outgoing);
    }
    relay_.enqueue(lane, task_, 0);
    for (int i = 0; i < route_.aggregate && incoming > 0; ++i) {
      lane.copy(buffers_.receive.slot(first_slot + i) + to, buffers_.staged_receive.slot(i) + to, incoming);
    }
  }

 private:
  void communicate(std::int64_t first_slot) {
    for (std::int64_t slot = first_slot; slot < first_slot + route_.aggregate; ++slot) {
      std::byte* send = (route_.staged ? buffers_.staged_send : buffers_.send).slot(slot);
      std::byte* receive = (route_.staged ? buffers_.staged_receive : buffers_.receive).slot(slot);
      if (transfer_.collective == Collective::none) {
        for (const Round& round : transfer_.rounds) exchange(round, send, receive);
      } else if (reduces(transfer_.collective)) {
        reduce(send, receive);
      } else {
        distribute(send, receive);
      }
    }
  }

  const Block& block(std::int64_t bytes) { return blocks_.try_emplace(bytes, bytes).first->second; }

  void exchange(const Round& round, const std::byte* send, std::byte* receive) {
    requests_.clear();
    for (const Move& move : round.receives) {
      const Block& data = block(move.bytes);
      CROSSTALK_MPI_CALL(MPI_Irecv, receive + move.target, data.count(), data.type(), move.peer, 0, group_,
                         &requests_.emplace_back());
    }
    for (const Move& move : round.sends) {
      const Block& data = block(move.bytes);
      CROSSTALK_MPI_CALL(MPI_Isend, (move.forwarded ? receive : send) + move.source, data.count(),
                         data.type(), move.peer, 0, group_, &requests_.emplace_back());
    }
    CROSSTALK_MPI_CALL(MPI_Waitall, static_cast<int>(requests_.size()), requests_.data(),
                       MPI_STATUSES_IGNORE);
  }

  void distribute(std::byte* send, std::byte* receive) {
    const Block& data = block(transfer_.count * transfer_.element_bytes());
    const int n = data.count();
    MPI_Datatype type = data.type();
    const int root = transfer_.root;
    const bool is_root = transfer_.me == root;
    void* source = send + transfer_.reads.offset;
    void* target = receive + transfer_.writes.offset;
    switch (transfer_.collective) {
      case Collective::all_gather:
        CROSSTALK_MPI_CALL(MPI_Allgather, transfer_.in_place ? MPI_IN_PLACE : source, n, type, receive, n,
                           type, group_);
        break;
      case Collective::gather:
        if (transfer_.in_place && is_root) source = MPI_IN_PLACE;
        CROSSTALK_MPI_CALL(MPI_Gather, source, n, type, receive, n, type, root, group_);
        break;
      case Collective::scatter:
        if (transfer_.in_place && is_root) target = MPI_IN_PLACE;
        CROSSTALK_MPI_CALL(MPI_Scatter, send, n, type, target, n, type, root, group_);
        break;
      case Collective::broadcast:
        CROSSTALK_MPI_CALL(MPI_Bcast, is_root ? send : receive, n, type, root, group_);
        if (is_root && !transfer_.in_place) {
          CROSSTALK_MPI_CALL(MPI_Sendrecv, send, n, type, root, 0, receive, n, type, root, 0, group_,
                             MPI_STATUS_IGNORE);
        }
        break;
      default: CROSSTALK_MPI_CALL(MPI_Alltoall, send, n, type, receive, n, type, group_);
    }
  }

  void reduce(std::byte* send, std::byte* receive) {
    const auto [to, incoming] = transfer_.writes;
    const std::int64_t bytes = transfer_.count * transfer_.element_bytes();
    if (transfer_.reduction == device::Reduction::mulsum) {
      scale_elements(transfer_.type, send, transfer_.reads.bytes, device::mulsum_weight(transfer_.me), 1);
    }
    if (transfer_.collective != Collective::reduce_scatter) {
      reduce_in_pieces(send, receive, transfer_.collective == Collective::reduce ? transfer_.root : -1);
    } else if (transfer_.count * transfer_.size() > largest_count) {
      for (int root = 0; root < transfer_.size(); ++root)
        reduce_in_pieces(send + (root * bytes), receive + to, root);
    } else {
      CROSSTALK_MPI_CALL(MPI_Reduce_scatter_block, transfer_.in_place ? MPI_IN_PLACE : send, receive,
                         static_cast<int>(transfer_.count), reduction_.type(), reduction_.op(), group_);
      // In place MPI leaves the result at the buffer's start, and NCCL in the member's own share.
      if (to != 0) std::memcpy(receive + to, receive, static_cast<std::size_t>(bytes));
    }
    if (transfer_.reduction == device::Reduction::avg) {
      scale_elements(transfer_.type, receive + to, incoming, 1, transfer_.size());
    }
  }

  /// To `root`, or to all for -1.
  void reduce_in_pieces(std::byte* send, std::byte* receive, int root) {
    const bool in_place = transfer_.in_place && (root < 0 || root == transfer_.me);
    for (std::int64_t done = 0; done < transfer_.count; done += piece_count) {
      const int count = static_cast<int>(std::min(piece_count, transfer_.count - done));
      const std::int64_t at = done * transfer_.element_bytes();
      void* source = in_place ? MPI_IN_PLACE : send + at;
      if (root < 0) {
        CROSSTALK_MPI_CALL(MPI_Allreduce, source, receive + at, count, reduction_.type(), reduction_.op(),
                           group_);
      } else {
        CROSSTALK_MPI_CALL(MPI_Reduce, source, root == transfer_.me ? receive + at : nullptr, count,
                           reduction_.type(), reduction_.op(), root, group_);
      }
    }
  }

  const Transfer& transfer_;
  const Route& route_;
  const Buffers& buffers_;
  Groups& groups_;
  bool device_is_host_;
  device::Relay& relay_;
  MpiReduction reduction_;
  std::uint32_t task_;
  MPI_Comm group_ = MPI_COMM_NULL;
  std::map<std::int64_t, Block> blocks_;
  std::vector<MPI_Request> requests_;
};

}  // namespace

std::unique_ptr<TransferChannel> open_mpi(const Transfer& transfer, const Route& route,
                                          const Buffers& buffers, Groups& groups, bool device_is_host,
                                          device::Relay& relay) {
  return std::make_unique<MpiChannel>(transfer, route, buffers, groups, device_is_host, relay);
}

}  // namespace crosstalk::transport
