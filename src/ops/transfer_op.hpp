#pragma once

// What collectives and exchanges have in common. Each says once who sends what to whom; every transport
// carries that out, and the expected data follows from it.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ops/op.hpp"

namespace crosstalk::ops {

/// One call's worth of communication, as one member sees it.
struct Shape {
  transport::Transfer transfer;
  std::vector<transport::Move>
      expected;            // what must arrive, from where it began; by default the rounds' receives
  std::int64_t bytes = 0;  // nccl-tests' size column
  double alg_bytes = 0;
  double bus_factor = 0;
  bool lists_peers = false;
  std::string unsupported;
};

/// Completes a shape whose transfer has its members, for `size` bytes.
using Shaper = std::function<void(Shape& shape, std::int64_t size, const Args& args, const Place& place)>;

/// Appends the messages from one member to another, with any `peer`.
using Messages = std::function<void(int from, int to, std::vector<transport::Move>& moves)>;

/// Adds this member's part of a round. Members start with their next neighbour, so that no one is everyone's
/// first.
void add_round(transport::Transfer& transfer, const Messages& messages);

/// The more of what this member sends and receives: to and from other members only, or itself too.
std::int64_t own_traffic(const transport::Transfer& transfer, bool with_self);

/// A kind with the transports' keys after its own.
Kind transfer_kind(KindSchema schema, const Shaper& shaper);

}  // namespace crosstalk::ops
