#pragma once

// What to move, in a form that every transport takes.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/keys.hpp"
#include "device/device.hpp"

namespace crosstalk::transport {

/// Equal buffers that iterations use in turn, so that no cache serves them. Every device of the job has its
/// regions at the same offsets of its memory.
struct Region {
  std::byte* base = nullptr;
  std::int64_t stride = 0;
  std::int64_t slots = 1;
  device::Memory memory = device::Memory::device;

  [[nodiscard]] std::byte* slot(std::int64_t index) const { return base + (index % slots * stride); }
};

/// One message, as both of its ends see it.
struct Move {
  int peer = 0;  // the member at the other end, which may be this one
  std::int64_t bytes = 0;
  std::int64_t source = 0;  // offset in the sender's send buffer
  std::int64_t target = 0;  // offset in the receiver's receive buffer
  bool forwarded = false;   // `source` is in the sender's receive buffer instead
};

/// Messages that may move at once. Between two members, sends and receives are listed in the same order.
struct Round {
  std::vector<Move> sends;
  std::vector<Move> receives;
};

struct Extent {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

/// The operations that libraries have a call for.
enum class Collective {
  none,
  all_reduce,
  reduce,
  reduce_scatter,
  all_gather,
  broadcast,
  alltoall,
  gather,
  scatter
};

constexpr bool reduces(Collective collective) {
  return collective == Collective::all_reduce || collective == Collective::reduce ||
         collective == Collective::reduce_scatter;
}

/// One member's part in a collective or an exchange.
struct Transfer {
  std::vector<int> members;  // job-wide devices
  int me = 0;                // in `members`
  Collective collective = Collective::none;
  device::DataType type = device::DataType::u8;
  device::Reduction reduction = device::Reduction::sum;
  std::int64_t count = 0;  // elements, as the library's call takes them
  int root = 0;
  bool in_place = false;      // the send and receive buffers are one
  std::vector<Round> rounds;  // all of it as messages; reductions have none
  Extent reads;               // of the send buffer
  Extent writes;              // of the receive buffer
  std::int64_t send_bytes = 0;
  std::int64_t receive_bytes = 0;

  [[nodiscard]] int size() const { return static_cast<int>(members.size()); }
  [[nodiscard]] int element_bytes() const { return device::format_of(type).bytes; }
};

enum class Via { nccl, p2p, mpi };

struct P2pOptions {
  bool kernel = false;  // instead of the copy engine
  bool pull = false;
  int blocks = 0;
};

/// What an NCCL communicator is made with. Zero and "" leave the choice to NCCL.
struct NcclOptions {
  int max_ctas = 0;
  int cta_policy = 0;  // NCCL_CTA_POLICY_*
  std::string algorithm;
  std::string protocol;
  auto operator<=>(const NcclOptions&) const = default;
};

enum class Registration { none, local, window };

/// How to move it.
struct Route {
  Via via = Via::mpi;
  Split split;
  int lane = 0;       // each lane has communicators of its own, or they would serialise the lanes
  int aggregate = 1;  // transfers over consecutive slots in one call or group
  P2pOptions p2p;
  NcclOptions nccl;
  Registration registration = Registration::none;
  bool staged = false;  // MPI goes through pinned memory
};

struct Buffers {
  Region send;
  Region receive;
  Region flags;  // p2p: zeroed, of p2p_flag_bytes()
  Region staged_send;
  Region staged_receive;
};

constexpr std::int64_t p2p_flag_bytes(int members) {
  return 2 * std::int64_t{members} * sizeof(std::uint32_t);
}

/// Whether MPI must go through pinned memory: it cannot read the device's, or the host has to work on the
/// data.
bool mpi_stages(const Transfer& transfer, bool device_is_host, bool mpi_reads_device);

using Detail = std::map<std::string, std::string>;

/// Work that can be issued to a lane again and again. Making one involves no other rank.
class Channel : Pinned {
 public:
  virtual ~Channel() = default;
  /// Collective over the job, once every rank has made its own.
  virtual void connect() {}
  /// A thread that drives several devices issues one phase on all of them, between group(true) and
  /// group(false), before it goes on to the next.
  [[nodiscard]] virtual int phases() const { return 1; }
  virtual void group(bool /*open*/) {}
  /// Brackets the first, untimed run. The second call throws Unsupported if the library did something else.
  virtual void trial(bool /*begin*/) {}
  /// Throws for an error that came about after the work was issued.
  virtual void check() {}
  /// What really ran, for the trace.
  [[nodiscard]] virtual Detail detail() const { return {}; }
};

class TransferChannel : public Channel {
 public:
  virtual void issue(device::Lane& lane, int phase, std::int64_t first_slot) = 0;
};

}  // namespace crosstalk::transport
