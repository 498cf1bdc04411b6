// The collectives, with the sizes and bandwidths of nccl-tests.

#include "core/collectives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "ops/transfer_op.hpp"

namespace crosstalk::ops {
namespace {

using transport::Collective;
using Moves = std::vector<transport::Move>;

/// A collective being shaped. `block` is the whole size, or a member's share of it where it is divided.
struct Draft {
  Shape& shape;
  transport::Transfer& transfer;
  const Args& args;
  int n;
  std::int64_t block;

  [[nodiscard]] double others_share() const { return (n - 1.0) / n; }
  /// Where a member's own block lies in a buffer that holds only that, unless it is the other buffer too.
  [[nodiscard]] std::int64_t own(int member) const { return transfer.in_place ? member * block : 0; }

  void buffers(int sent_blocks, int received_blocks, double bus_factor) const {
    transfer.send_bytes = sent_blocks * block;
    transfer.receive_bytes = received_blocks * block;
    shape.bus_factor = bus_factor;
  }

  /// A round of one block between each pair that `message` gives a source and target offset for.
  template <class Message>
  void round(Message message) const {
    add_round(transfer, [&](int from, int to, Moves& moves) {
      if (const std::optional<std::array<std::int64_t, 2>> offsets = message(from, to)) {
        moves.push_back({.bytes = block, .source = (*offsets)[0], .target = (*offsets)[1]});
      }
    });
  }
};

std::optional<std::array<std::int64_t, 2>> when(bool sends, std::int64_t source = 0,
                                                std::int64_t target = 0) {
  return sends ? std::optional(std::array{source, target}) : std::nullopt;
}

void all_reduce(const Draft& d) {
  d.buffers(1, 1, 2 * d.others_share());
  d.transfer.reads = d.transfer.writes = {0, d.block};
}

void reduce(const Draft& d) {
  d.buffers(1, 1, 1);
  d.transfer.reads = {0, d.block};
  if (d.transfer.me == d.transfer.root) d.transfer.writes = {0, d.block};
}

void reduce_scatter(const Draft& d) {
  d.buffers(d.n, 1, d.others_share());
  d.transfer.reads = {0, d.n * d.block};
  d.transfer.writes = {d.own(d.transfer.me), d.block};
}

void all_gather(const Draft& d) {
  d.buffers(1, d.n, d.others_share());
  d.round([&](int from, int) { return when(true, d.own(from), from * d.block); });
}

void broadcast(const Draft& d) {
  d.buffers(1, 1, 1);
  d.round([&](int from, int) { return when(from == d.transfer.root); });
}

void gather(const Draft& d) {
  d.buffers(1, d.n, d.others_share());
  d.round([&](int from, int to) { return when(to == d.transfer.root, d.own(from), from * d.block); });
}

void scatter(const Draft& d) {
  d.buffers(d.n, 1, d.others_share());
  d.round([&](int from, int to) { return when(from == d.transfer.root, to * d.block, d.own(to)); });
}

void alltoall(const Draft& d) {
  d.buffers(d.n, d.n, d.others_share());
  d.round([&](int from, int to) { return when(true, to * d.block, from * d.block); });
}

void sendrecv(const Draft& d) {
  d.buffers(1, 1, 1);
  d.shape.lists_peers = true;
  d.round([&](int from, int to) { return when(to == (from + 1) % d.n); });
}

void pingpong(const Draft& d) {
  d.buffers(1, 1, 1);
  d.shape.lists_peers = true;
  d.shape.alg_bytes *= 2;
  const int ping = d.transfer.root;
  const int pong = (ping + 1) % d.n;
  d.round([&](int from, int to) { return when(from == ping && to == pong); });
  d.round([&](int from, int to) { return when(from == pong && to == ping); });
}

/// An all-gather in which partners swap all that they have so far, doubling it each round.
void hypercube(const Draft& d) {
  d.buffers(1, d.n, 1);
  if (d.n > 1) d.shape.alg_bytes = static_cast<double>(d.block) * (d.n - 1);
  if (!std::has_single_bit(static_cast<unsigned>(d.n))) {
    d.shape.unsupported = fmt::format("a hypercube needs a power of two of devices, not {}", d.n);
    return;
  }
  for (int member = 0; member < d.n; ++member)
    d.shape.expected.push_back({member, d.block, d.own(member), member * d.block});
  d.round([&](int from, int to) { return when(from == to, d.own(from), from * d.block); });
  for (int held = 1; held < d.n; held *= 2) {
    add_round(d.transfer, [&](int from, int to, Moves& moves) {
      const std::int64_t offset = (from & ~(held - 1)) * d.block;
      if (to == (from ^ held))
        moves.push_back({.bytes = held * d.block, .source = offset, .target = offset, .forwarded = true});
    });
  }
}

/// Every sender deals its size out alike: in shares that fall evenly from 1 + skew to 1 - skew of the mean.
void skewed_alltoall(const Draft& d) {
  const double skew = d.args.fraction("skew");
  if (skew > 1) d.shape.unsupported = "a skew cannot be above 100%";
  std::vector<std::int64_t> starts{0};
  for (int to = 0; to < d.n; ++to) {
    const double slope = d.n == 1 ? 0 : std::min(skew, 1.0) * (d.n - 1 - (2 * to)) / (d.n - 1);
    starts.push_back(starts.back() +
                     (static_cast<std::int64_t>(static_cast<double>(d.block) * (1 + slope)) / 16 * 16));
  }
  add_round(d.transfer, [&](int from, int to, Moves& moves) {
    const std::int64_t bytes = starts[to + 1] - starts[to];
    moves.push_back({.bytes = bytes, .source = starts[to], .target = from * bytes});
  });
  d.shape.bus_factor = d.others_share();
  d.transfer.send_bytes = starts.back();
  d.transfer.receive_bytes = d.n * starts[1];
}

void matrix_alltoall(const Draft& d, const Matrix& matrix) {
  const auto sent_before = [&](int from, int to) {
    return std::accumulate(matrix[from].begin(), matrix[from].begin() + to, std::int64_t{0});
  };
  const auto received_before = [&](int from, int to) {
    return std::accumulate(matrix.begin(), matrix.begin() + from, std::int64_t{0},
                           [&](std::int64_t sum, const auto& row) { return sum + row[to]; });
  };
  add_round(d.transfer, [&](int from, int to, Moves& moves) {
    moves.push_back(
        {.bytes = matrix[from][to], .source = sent_before(from, to), .target = received_before(from, to)});
  });
  bool communicates = false;
  for (int member = 0; member < d.n; ++member) {
    const std::int64_t sent = sent_before(member, d.n);
    const std::int64_t received = received_before(d.n, member);
    d.transfer.send_bytes = std::max(d.transfer.send_bytes, sent);
    d.transfer.receive_bytes = std::max(d.transfer.receive_bytes, received);
    communicates = communicates || sent > matrix[member][member];
  }
  d.shape.bus_factor = communicates ? d.others_share() : 0;
  d.transfer.count = 0;
}

void alltoallv(const Draft& d) {
  const Matrix& matrix = d.args.matrix("matrix");
  if (matrix.empty()) {
    skewed_alltoall(d);
  } else if (std::ssize(matrix) == d.n && d.args.integer("chunks") == 1 &&
             d.args.text("scaling") != "strong") {
    matrix_alltoall(d, matrix);
  } else {
    d.shape.unsupported =
        "a matrix describes one call among all devices, so it allows no split, chunks or strong scaling";
  }
  d.shape.bytes = std::max(d.transfer.send_bytes, d.transfer.receive_bytes);
  d.shape.alg_bytes = static_cast<double>(own_traffic(d.transfer, true));
}

struct CollectiveRow {
  std::string_view name;
  std::string_view help;
  void (*shape)(const Draft&);
  Collective call;
  bool divided;  // each member's share is a multiple of 16 bytes
  bool has_in_place;
};

// clang-format off
constexpr auto collective_rows = std::to_array<CollectiveRow>({
  {"all_reduce", "every device gets the reduction of all", all_reduce, Collective::all_reduce, false, true},
  {"all_gather", "every device gets the shares of all", all_gather, Collective::all_gather, true, true},
  {"reduce_scatter", "every device gets its share of the reduction", reduce_scatter, Collective::reduce_scatter, true, true},
  {"broadcast", "every device gets the root's data", broadcast, Collective::broadcast, false, true},
  {"reduce", "the root gets the reduction of all", reduce, Collective::reduce, false, true},
  {"alltoall", "every device sends a share to each", alltoall, Collective::alltoall, true, false},
  {"alltoallv", "the same with unequal shares", alltoallv, Collective::none, true, false},
  {"gather", "the root gets the shares of all", gather, Collective::gather, true, true},
  {"scatter", "every device gets its share of the root's data", scatter, Collective::scatter, true, true},
  {"sendrecv", "every device sends to the next", sendrecv, Collective::none, false, false},
  {"hypercube", "an all-gather by pairwise swaps", hypercube, Collective::none, true, true},
  {"pingpong", "a round trip from the root to the next device and back", pingpong, Collective::none, false, false},
});
// clang-format on

void shape_collective(const CollectiveRow& row, Shape& shape, std::int64_t size, const Args& args,
                      const Place& place) {
  transport::Transfer& transfer = shape.transfer;
  const int n = transfer.size();
  transfer.collective = row.call;
  transfer.type = choice_of<device::DataType>(args, "type", device::data_type_names);
  transfer.reduction = choice_of<device::Reduction>(args, "reduction", device::reduction_names);
  transfer.root = takes_root(row.name) ? static_cast<int>(args.integer("root")) : 0;
  transfer.in_place = args.flag("in_place") && row.has_in_place;
  const std::int64_t width = transfer.element_bytes();
  size = scaled(args, size, place);
  const std::int64_t block = row.divided ? size / n / 16 * 16 : size / width * width;
  transfer.count = block / width;
  shape.bytes = row.divided ? n * block : block;
  shape.alg_bytes = static_cast<double>(shape.bytes);
  row.shape({shape, transfer, args, n, block});

  if (shape.bytes == 0 && shape.unsupported.empty()) {
    shape.unsupported =
        fmt::format("the count is 0: it takes at least {} bytes", row.divided ? std::int64_t{16} * n : width);
  }
  if (args.flag("in_place") && !row.has_in_place)
    shape.unsupported = fmt::format("{} cannot be in place", row.name);
  if (transfer.root >= n)
    shape.unsupported = fmt::format("the root is {}, but a group has {} devices", transfer.root, n);
  if (!place.runs(transfer.members.front()) || !place.runs(transfer.members.back())) {
    shape.unsupported = "a collective needs every device of its group";
  }
}

}  // namespace

std::vector<Kind> collective_kinds() {
  using device::data_type_names;
  using device::reduction_names;
  std::vector<Kind> kinds;
  for (const CollectiveRow& row : collective_rows) {
    // All take the same keys, so that one op can sweep over them.
    std::vector<Key> keys{size_key("as in nccl-tests: the larger of a device's two buffers"),
                          {"type",
                           KeyType::choice,
                           "float",
                           "of the elements",
                           {data_type_names.begin(), data_type_names.end()}},
                          {"reduction",
                           KeyType::choice,
                           "sum",
                           "where there is one",
                           {reduction_names.begin(), reduction_names.end()}},
                          {"root", KeyType::rank, "0", "where there is one; within each group"},
                          {"in_place", KeyType::boolean, "false", "one buffer for sending and receiving"}};
    if (row.shape == alltoallv) {
      keys.push_back({"skew", KeyType::percent, "0%",
                      "the first device gets this much more than the mean, the last less"});
      keys.push_back({"matrix", KeyType::matrix, "",
                      "a file of the bytes from each row to each column; `size` is then ignored"});
    }
    kinds.push_back(transfer_kind({row.name, row.help, keys}, std::bind_front(shape_collective, row)));
  }
  return kinds;
}

}  // namespace crosstalk::ops
