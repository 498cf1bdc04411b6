#include "ops/transfer_op.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "transport/transports.hpp"

namespace crosstalk::ops {
namespace {

using transport::Move;
using transport::Transfer;
using transport::Via;

constexpr auto via_names = std::to_array<std::string_view>({"nccl", "p2p", "mpi"});
constexpr auto policy_names = std::to_array<std::string_view>({"default", "efficiency", "zero"});
constexpr auto registration_names = std::to_array<std::string_view>({"none", "local", "window"});

std::vector<Key> transport_keys() {
  return {
      {"via",
       KeyType::choice,
       "auto",
       "`auto` is NCCL on GPUs, MPI on the CPU device, and p2p among devices that are neither's",
       {"auto", "nccl", "p2p", "mpi"}},
      {"split", KeyType::split, "none",
       "sub-communicators: `node`, or `and`, `or`, `mod` or `div` and a number, applied to the rank"},
      {"chunks",
       KeyType::integer,
       "1",
       "calls, one after another, among which `size` is divided",
       {},
       1,
       1024},
      {"aggregate", KeyType::integer, "1", "transfers of `size` each in one group", {}, 1, 1024},
      scaling_key(),
      engine_key(),
      {"direction",
       KeyType::choice,
       "push",
       "p2p: the sender writes, or the receiver reads",
       {"push", "pull"}},
      blocks_key("0", "p2p: of the copy kernel; 0 is one on each SM"),
      {"max_ctas", KeyType::integer, "0", "NCCL: most blocks; 0 leaves it to NCCL", {}, 0, 64},
      {"cta_policy",
       KeyType::choice,
       "default",
       "NCCL: its CTA policy",
       {policy_names.begin(), policy_names.end()}},
      {"algorithm",
       KeyType::choice,
       "auto",
       "NCCL: its algorithm",
       {"auto", "ring", "tree", "collnetdirect", "collnetchain", "nvls", "nvlstree", "pat"}},
      {"protocol", KeyType::choice, "auto", "NCCL: its protocol", {"auto", "ll", "ll128", "simple"}},
      {"register",
       KeyType::choice,
       "none",
       "NCCL: registered buffers, or symmetric windows",
       {registration_names.begin(), registration_names.end()}},
  };
}

transport::Extent span_of(const std::vector<transport::Extent>& parts) {
  if (parts.empty()) return {};
  std::int64_t begin = parts.front().offset;
  std::int64_t end = begin;
  for (const auto& [offset, bytes] : parts) {
    begin = std::min(begin, offset);
    end = std::max(end, offset + bytes);
  }
  return {begin, end - begin};
}

/// Works out what a transfer that is made of messages reads, writes and must deliver.
void trace_messages(Shape& shape) {
  Transfer& transfer = shape.transfer;
  const bool given = !shape.expected.empty();
  std::vector<transport::Extent> reads;
  std::vector<transport::Extent> writes;
  for (transport::Round& round : transfer.rounds) {
    for (const Move& move : round.sends) {
      if (!move.forwarded) reads.push_back({move.source, move.bytes});
    }
    for (const Move& move : round.receives) writes.push_back({move.target, move.bytes});
    if (!given) shape.expected.insert(shape.expected.end(), round.receives.begin(), round.receives.end());
    // In place, a member's own share is already where it belongs.
    const auto stays = [&](const Move& move) { return transfer.in_place && move.peer == transfer.me; };
    std::erase_if(round.sends, stays);
    std::erase_if(round.receives, stays);
  }
  transfer.reads = span_of(reads);
  transfer.writes = span_of(writes);
}

Shape make_shape(const Shaper& shaper, const Args& args, const Place& place) {
  Shape shape;
  const Split split = parse_split(args.text("split"));
  const auto colour = [&](int device) {
    const int rank = device / place.per_rank;
    return split.colour(rank, place.node_of_rank[rank]);
  };
  const int mine = colour(place.device);
  for (int device = 0; device < place.devices(); ++device) {
    if (device == place.device) shape.transfer.me = shape.transfer.size();
    if (colour(device) == mine) shape.transfer.members.push_back(device);
  }
  shaper(shape, args.integer("size") / args.integer("chunks"), args, place);
  if (!reduces(shape.transfer.collective)) trace_messages(shape);
  return shape;
}

transport::Route make_route(const Args& args, const Place& place, const Transfer& transfer) {
  transport::Route route{.split = parse_split(args.text("split")),
                         .aggregate = static_cast<int>(args.integer("aggregate"))};
  if (args.text("via") != "auto") {
    route.via = choice_of<Via>(args, "via", via_names);
  } else if (place.per_rank > 1 && place.one_gpu) {
    route.via = Via::p2p;
  } else {
    route.via = place.info.is_host ? Via::mpi : Via::nccl;
  }
  route.p2p = {args.text("engine") == "kernel", args.text("direction") == "pull",
               static_cast<int>(args.integer("blocks"))};
  const auto chosen = [&](std::string_view key) { return args.text(key) == "auto" ? "" : args.text(key); };
  route.nccl = {static_cast<int>(args.integer("max_ctas")), choice_of<int>(args, "cta_policy", policy_names),
                chosen("algorithm"), chosen("protocol")};
  route.registration = choice_of<transport::Registration>(args, "register", registration_names);
  route.staged = route.via == Via::mpi && mpi_stages(transfer, place.info.is_host, place.mpi_reads_device);
  return route;
}

/// Why the route cannot carry the transfer, or "".
std::string obstacle(const transport::Route& route, const Transfer& transfer, const Place& place) {
  const bool registers = route.registration != transport::Registration::none;
  if (route.via != Via::nccl && (registers || route.nccl != transport::NcclOptions{})) {
    return "max_ctas, cta_policy, algorithm, protocol and register are for NCCL";
  }
  if (route.via != Via::p2p && (route.p2p.kernel || route.p2p.pull || route.p2p.blocks > 0)) {
    return "engine, direction and blocks are for p2p";
  }
  if (route.via == Via::mpi) return place.per_rank > 1 ? "MPI joins ranks, not several devices in each" : "";
  if (route.via == Via::p2p) {
    if (!route.p2p.kernel && route.p2p.blocks > 0) return "the copy engine has no blocks";
    if (!reduces(transfer.collective)) return "";
    return place.per_rank > 1 && place.one_gpu
               ? "devices of a rank reduce by NCCL, which needs a GPU for each"
               : "p2p only moves data, and cannot reduce it";
  }
  if (place.info.is_host) return "NCCL needs GPUs";
  if (place.per_rank > 1 && place.one_gpu)
    return "NCCL needs a GPU for each device, and these are partitions of one";
  if (place.per_rank > 1 && route.registration == transport::Registration::window)
    return "windows need one device in each rank";
  if (transfer.type >= device::DataType::f8e4m3 && reduces(transfer.collective) && !place.info.reduces_fp8) {
    return "NCCL reduces 8-bit floats only from compute capability 9.0 on";
  }
  return "";
}

/// In the order of transport::Buffers. In place, the send buffers serve as both.
std::vector<Need> buffer_needs(const transport::Route& route, const Transfer& transfer) {
  const Pool pool = route.via == Via::nccl ? Pool::nccl : Pool::device;
  const std::int64_t send = std::max(transfer.send_bytes, transfer.in_place ? transfer.receive_bytes : 0);
  const std::int64_t receive = transfer.in_place ? 0 : transfer.receive_bytes;
  return {{pool, send, true},
          {pool, receive, true},
          {Pool::device, route.via == Via::p2p ? transport::p2p_flag_bytes(transfer.size()) : 0},
          {Pool::pinned, route.staged ? send : 0},
          {Pool::pinned, route.staged ? receive : 0}};
}

std::vector<int> peers_of(const Transfer& transfer, std::vector<Move> transport::Round::* side) {
  std::set<int> peers;
  for (const transport::Round& round : transfer.rounds) {
    for (const Move& move : round.*side) peers.insert(transfer.members[move.peer]);
  }
  return {peers.begin(), peers.end()};
}

Description describe_transfer(const Shaper& shaper, const Args& args, const Place& place) {
  const Shape shape = make_shape(shaper, args, place);
  const Transfer& transfer = shape.transfer;
  const transport::Route route = make_route(args, place, transfer);
  const std::int64_t chunks = args.integer("chunks");
  const bool alone = transfer.size() == 1;
  Description description{
      .role = Role::communication, .timing = Timing::events, .needs = buffer_needs(route, transfer)};
  description.slots = chunks * route.aggregate;
  description.unsupported = obstacle(route, transfer, place);
  if (description.unsupported.empty()) description.unsupported = shape.unsupported;
  description.idle = transfer.reads.bytes == 0 && transfer.writes.bytes == 0;
  description.reentrant = route.via == Via::nccl;
  // The same on every member, as ranks must cut their batches alike.
  description.launches = description.slots * (route.via == Via::p2p ? 2 + std::min(transfer.size(), 32) : 4);
  // A broadcast or reduce can pass from member to member. A gather's senders run ahead until each has filled
  // its buffers.
  const bool deep = transfer.collective == transport::Collective::broadcast ||
                    transfer.collective == transport::Collective::reduce ||
                    transfer.collective == transport::Collective::gather;
  if (deep && route.via != Via::p2p) description.stages = std::max(1, transfer.size() - 1);
  description.bytes = shape.bytes * chunks;
  description.count = transfer.count * chunks;
  description.alg_bytes =
      alone && transfer.in_place ? 0 : shape.alg_bytes * static_cast<double>(description.slots);
  description.longest = time_to_move(description.alg_bytes);
  description.bus_factor = alone ? 0 : shape.bus_factor;
  description.via = via_names[static_cast<std::size_t>(route.via)];
  const int rank = place.device / place.per_rank;
  description.group = route.split.colour(rank, place.node_of_rank[rank]);
  description.group_size = transfer.size();
  description.lists_peers = shape.lists_peers;
  if (shape.lists_peers) {
    description.sends_to = peers_of(transfer, &transport::Round::sends);
    description.receives_from = peers_of(transfer, &transport::Round::receives);
  }
  return description;
}

class TransferOp final : public Op {
 public:
  TransferOp(const Shaper& shaper, const Setup& setup)
      : shape_(make_shape(shaper, setup.args, setup.place)),
        route_(make_route(setup.args, setup.place, shape_.transfer)),
        chunks_(static_cast<int>(setup.args.integer("chunks"))) {
    const auto& regions = setup.regions;
    const int receiving = shape_.transfer.in_place ? 0 : 1;
    buffers_ = {regions[0], regions[receiving], regions[2], regions[3], regions[3 + receiving]};
    route_.lane = setup.lane;
    channel_ =
        setup.transports.open(shape_.transfer, route_, buffers_, {setup.devices, setup.local(), setup.relay});
    list_data(setup.seed);
  }

  void issue(const Turn& turn) override {
    const int rounds = channel_->phases();
    channel_->issue(turn.lane, turn.phase % rounds,
                    ((turn.iteration * chunks_) + (turn.phase / rounds)) * route_.aggregate);
  }

  [[nodiscard]] int phases() const override { return chunks_ * channel_->phases(); }
  void connect() override { channel_->connect(); }
  void group(bool open) override { channel_->group(open); }
  void trial(bool begin) override { channel_->trial(begin); }
  void check() override { channel_->check(); }

  [[nodiscard]] transport::Detail detail() const override {
    transport::Detail detail = channel_->detail();
    if (shape_.transfer.size() == 1) detail["note"] = "one device, so nothing is communicated";
    return detail;
  }

 private:
  void list_data(std::uint64_t seed) {
    const Transfer& transfer = shape_.transfer;
    if (route_.via == Via::p2p) {
      inputs.push_back({buffers_.flags, {0, transport::p2p_flag_bytes(transfer.size())}, Pattern::zeros()});
    }
    // Groups have data of their own, so that a message from another group shows.
    seed += static_cast<std::uint64_t>(transfer.members.front()) << 48;
    if (!reduces(transfer.collective)) {
      inputs.push_back({buffers_.send,
                        transfer.reads,
                        {.seed = seed, .origin = transfer.reads.offset, .member = transfer.me}});
      for (const Move& move : shape_.expected) {
        outputs.push_back({buffers_.receive,
                           {move.target, move.bytes},
                           {.seed = seed, .origin = move.source, .member = move.peer}});
      }
      return;
    }
    Pattern pattern{Pattern::Kind::contribution,
                    transfer.type,
                    seed,
                    0,
                    transfer.me,
                    transfer.reduction,
                    Terms::choose(transfer.type, transfer.reduction, transfer.size())};
    inputs.push_back({buffers_.send, transfer.reads, pattern});
    pattern.kind = Pattern::Kind::reduced;
    if (transfer.collective == transport::Collective::reduce_scatter)
      pattern.origin = transfer.me * transfer.count;
    if (transfer.writes.bytes > 0) outputs.push_back({buffers_.receive, transfer.writes, pattern});
  }

  Shape shape_;
  transport::Route route_;
  int chunks_;
  transport::Buffers buffers_;
  std::unique_ptr<transport::TransferChannel> channel_;
};

}  // namespace

void add_round(Transfer& transfer, const Messages& messages) {
  transport::Round& round = transfer.rounds.emplace_back();
  const auto add = [&](int from, int to, int peer, std::vector<Move>& moves) {
    const std::size_t before = moves.size();
    messages(from, to, moves);
    for (std::size_t i = before; i < moves.size(); ++i) moves[i].peer = peer;
  };
  const int n = transfer.size();
  for (int step = 1; step <= n; ++step) {
    const int ahead = (transfer.me + step) % n;
    const int behind = (transfer.me + n - step) % n;
    add(transfer.me, ahead, ahead, round.sends);
    add(behind, transfer.me, behind, round.receives);
  }
  for (auto* moves : {&round.sends, &round.receives})
    std::erase_if(*moves, [](const Move& move) { return move.bytes == 0; });
}

std::int64_t own_traffic(const Transfer& transfer, bool with_self) {
  const auto total = [&](std::vector<Move> transport::Round::* side) {
    std::int64_t bytes = 0;
    for (const transport::Round& round : transfer.rounds) {
      for (const Move& move : round.*side) bytes += with_self || move.peer != transfer.me ? move.bytes : 0;
    }
    return bytes;
  };
  return std::max(total(&transport::Round::sends), total(&transport::Round::receives));
}

Kind transfer_kind(KindSchema schema, const Shaper& shaper) {
  std::ranges::move(transport_keys(), std::back_inserter(schema.keys));
  return {std::move(schema), std::bind_front(describe_transfer, shaper),
          [shaper](const Setup& setup) { return std::make_unique<TransferOp>(shaper, setup); }};
}

}  // namespace crosstalk::ops
