#include <algorithm>
#include <array>
#include <numeric>

#include "ops/transfer_op.hpp"

namespace crosstalk::ops {
namespace {

enum class Topology { ring, chain, pair, pairs, fan_out, fan_in, grid2d, grid3d };
constexpr auto topology_names = std::to_array<std::string_view>(
    {"ring", "chain", "pair", "pairs", "fan-out", "fan-in", "grid2d", "grid3d"});

/// A member's partner in a round of a tournament in which everyone meets once; with an odd number, one sits
/// out.
int opponent(int member, int members, std::int64_t round) {
  const int circle = members - 1 + (members % 2);  // the odd number that rotates about a fixed member
  const int pivot = static_cast<int>(round % circle);
  if (member == circle) return pivot;
  return member == pivot ? circle : ((2 * pivot) - member + circle) % circle;
}

/// The sides of the most nearly square or cubic grid of that many members.
std::vector<int> grid_sides(int members, int dimensions) {
  std::vector<int> factors;
  for (int factor = 2; members > 1; ++factor) {
    for (; members % factor == 0; members /= factor) factors.push_back(factor);
  }
  std::vector<int> sides(dimensions, 1);
  std::ranges::reverse(factors);
  for (const int factor : factors) *std::ranges::min_element(sides) *= factor;
  std::ranges::sort(sides, std::greater());
  return sides;
}

/// Builds an exchange from one-way links. A ring and a chain are grids of one dimension.
class Exchange {
 public:
  Exchange(Shape& shape, const Args& args, const Place& place) : shape_(shape), args_(args), place_(place) {}

  void along_grid(std::int64_t size, int dimensions, bool periodic, bool both_ways) {
    const std::vector<int> sides = grid_sides(n_, dimensions);
    std::int64_t offset = 0;
    int stride = 1;
    for (const int side : sides) {
      // A face of a fixed domain shrinks as the other sides are cut.
      const bool strong = dimensions > 1 && args_.text("scaling") == "strong";
      const std::int64_t face =
          strong ? std::max<std::int64_t>(size / (n_ / side), std::min<std::int64_t>(size, 1)) : size;
      shape_.bytes = std::max(shape_.bytes, face);
      for (const int direction : {1, -1}) {
        if (direction < 0 && !both_ways) continue;
        links_.push_back([=](int from, int to) {
          const int at = from / stride % side;
          const int next = periodic ? (at + direction + side) % side : at + direction;
          const bool linked = next >= 0 && next < side && to == from + ((next - at) * stride);
          return transport::Move{.bytes = linked ? face : 0, .source = offset, .target = offset};
        });
        offset += padded(face);
      }
      stride *= side;
    }
    finish(offset, offset);
  }

  /// Each pair that `linked` names, with a place for every sender where several have one receiver.
  void between(std::int64_t size, const std::function<bool(int, int)>& linked, bool both_ways, bool fans) {
    if (n_ == 1) shape_.unsupported = "this pattern needs two devices";
    const std::int64_t spacing = fans ? padded(size) : 0;
    links_.push_back([=](int from, int to) {
      const bool sends = from != to && (linked(from, to) || (both_ways && linked(to, from)));
      return transport::Move{.bytes = sends ? size : 0, .target = from * spacing};
    });
    shape_.bytes = size;
    finish(size, ((n_ - 1) * spacing) + size);
  }

 private:
  static std::int64_t padded(std::int64_t bytes) { return (bytes + 255) / 256 * 256; }

  void finish(std::int64_t send_bytes, std::int64_t receive_bytes) {
    transport::Transfer& transfer = shape_.transfer;
    add_round(transfer, [&](int from, int to, std::vector<transport::Move>& moves) {
      if (!place_.runs(transfer.members[from])) return;
      for (const auto& link : links_) {
        if (const transport::Move move = link(from, to); move.bytes > 0) moves.push_back(move);
      }
    });
    transfer.send_bytes = send_bytes;
    transfer.receive_bytes = receive_bytes;
    shape_.alg_bytes = static_cast<double>(own_traffic(transfer, n_ == 1));
  }

  Shape& shape_;
  const Args& args_;
  const Place& place_;
  int n_ = shape_.transfer.size();
  std::vector<std::function<transport::Move(int, int)>> links_;
};

void shape_exchange(Shape& shape, std::int64_t size, const Args& args, const Place& place) {
  const auto topology = choice_of<Topology>(args, "pattern", topology_names);
  const int n = shape.transfer.size();
  const auto source = args.integer("from");
  const auto target = args.integer("to");
  const auto round = args.integer("round");
  const bool both_ways = args.flag("both_ways");
  const std::int64_t message = scaled(args, size, place);
  Exchange exchange(shape, args, place);
  switch (topology) {
    case Topology::ring:
    case Topology::chain: exchange.along_grid(message, 1, topology == Topology::ring, both_ways); break;
    case Topology::grid2d:
    case Topology::grid3d:
      exchange.along_grid(size, topology == Topology::grid2d ? 2 : 3, args.flag("periodic"), true);
      break;
    case Topology::pair:
      exchange.between(
          message, [&](int from, int to) { return from == source && to == target; }, both_ways, false);
      if (source == target) shape.unsupported = "a device is not its own peer";
      break;
    case Topology::pairs:
      exchange.between(
          message, [&](int from, int to) { return to == opponent(from, n, round); }, false, false);
      break;
    case Topology::fan_out:
      exchange.between(message, [&](int from, int) { return from == source; }, both_ways, both_ways);
      break;
    case Topology::fan_in:
      exchange.between(message, [&](int, int to) { return to == target; }, both_ways, true);
      break;
  }
  if (std::max(source, target) >= n)
    shape.unsupported = "`from` and `to` count within a group, and this one is too small";
  if (size == 0) shape.unsupported = "there is nothing to send";
  shape.transfer.count = shape.bytes;
  shape.bus_factor = 1;
  shape.lists_peers = true;
}

}  // namespace

Kind exchange_kind() {
  return transfer_kind(
      {"exchange",
       "messages between neighbours; its bandwidth is that of the busiest device, in one direction",
       {size_key("of each message"),
        {"pattern",
         KeyType::choice,
         "ring",
         "who sends to whom; in `pairs` and grids, partners send to each other",
         {topology_names.begin(), topology_names.end()}},
        {"from", KeyType::rank, "0", "the sender of `pair` and `fan-out`"},
        {"to", KeyType::rank, "0", "the receiver of `pair` and `fan-in`"},
        {"both_ways", KeyType::boolean, "false", "every message also goes the other way"},
        {"round", KeyType::integer, "0",
         "of `pairs`: n - 1 rounds cover all pairs of n devices, or n rounds for an odd n"},
        {"periodic", KeyType::boolean, "true", "a grid wraps around"}}},
      shape_exchange);
}

}  // namespace crosstalk::ops
