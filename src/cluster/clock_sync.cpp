#include "cluster/clock_sync.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/clock.hpp"

namespace crosstalk::cluster {
namespace {

constexpr int tree_radix = 8;
constexpr int clock_tag = 1;
constexpr int most_pings = 16;
constexpr int fewest_pings = 2;  // the first one also waits for the parent to be free
/// On a crowded machine one ping can take a time slice, and more of them would not help.
constexpr Duration ping_budget = std::chrono::milliseconds(2);
/// Two clocks drift apart by less than one part in this many.
constexpr std::int64_t drift_divisor = 10'000;

/// The parent's answer to a ping.
struct Pong {
  std::int64_t now_ns;
  ClockReading reading;
  std::int64_t clock_id;
};

/// Adds the links of `members[index]` in a tree over `members`. Larger subtrees are served first.
void link_tree(std::span<const int> members, std::size_t index, ClockLinks& links) {
  std::size_t span = 1;
  while (span < members.size() && index % (span * tree_radix) == 0) span *= tree_radix;
  if (index > 0) links.parent = members[index - index % (span * tree_radix)];
  for (span /= tree_radix; span > 0; span /= tree_radix) {
    for (std::size_t k = 1; k < tree_radix && index + k * span < members.size(); ++k) {
      links.children.push_back(members[index + k * span]);
    }
  }
}

/// Equal for two ranks only if the kernel says that they read one clock: same node, same time namespace.
std::int64_t identify_clock(const World& world) {
  struct stat space{};
  const bool known = stat("/proc/self/ns/time", &space) == 0;
  return known ? static_cast<std::int64_t>(space.st_ino) * world.nodes() + world.node() : -1 - world.rank();
}

}  // namespace

ClockLinks clock_links(std::span<const int> node_of_rank, int rank) {
  std::vector<int> leaders;
  std::vector<int> neighbours;
  for (int other = 0; other < std::ssize(node_of_rank); ++other) {
    if (node_of_rank[other] == std::ssize(leaders)) leaders.push_back(other);
    if (node_of_rank[other] == node_of_rank[rank]) neighbours.push_back(other);
  }
  ClockLinks links;
  if (rank == neighbours.front()) link_tree(leaders, node_of_rank[rank], links);
  link_tree(neighbours, std::ranges::find(neighbours, rank) - neighbours.begin(), links);
  return links;
}

ClockSync::ClockSync(const World& world)
    : links_(clock_links(world.node_of_rank(), world.rank())), clock_id_(identify_clock(world)) {
  // Its own communicator, so that no ping can match a measured message. MPI_Finalize frees it.
  CROSSTALK_MPI_CALL(MPI_Comm_dup, world.comm(), &comm_);
}

ClockReading ClockSync::measure() const {
  const ClockReading own = links_.parent < 0 ? ClockReading{.local_ns = now_ns()} : ask_parent();
  for (const int child : links_.children) serve(child, own);
  return own;
}

ClockReading ClockSync::ask_parent() const {
  ClockReading best{.error_ns = std::numeric_limits<std::int64_t>::max()};
  std::int64_t began_ns = 0;
  for (int ping = 1, more = 1; more != 0; ++ping) {
    more = ping < fewest_pings || (ping < most_pings && since(began_ns) < ping_budget) ? 1 : 0;
    Pong pong{};
    const std::int64_t sent_ns = now_ns();
    CROSSTALK_MPI_CALL(MPI_Sendrecv, &more, 1, MPI_INT, links_.parent, clock_tag, &pong, sizeof pong,
                       MPI_BYTE, links_.parent, clock_tag, comm_, MPI_STATUS_IGNORE);
    const std::int64_t back_ns = now_ns();
    if (ping == 1) began_ns = back_ns;

    // The parent read its clock somewhere between the two readings here.
    const std::int64_t half_trip = (back_ns - sent_ns + 1) / 2;
    const std::int64_t middle = sent_ns + half_trip;
    std::int64_t offset = pong.now_ns - middle;
    // Where the kernel and the bound agree that it is one clock, zero is a better estimate than the middle.
    if (pong.clock_id == clock_id_ && std::abs(offset) <= half_trip) offset = 0;
    const std::int64_t drift =
        pong.reading.error_ns == 0 ? 0 : (pong.now_ns - pong.reading.local_ns) / drift_divisor;
    const std::int64_t error = half_trip + pong.reading.error_ns + drift;
    if (error < best.error_ns) best = {middle, offset + pong.reading.offset_ns, error};
  }
  return best;
}

void ClockSync::serve(int child, const ClockReading& own) const {
  for (int more = 1; more != 0;) {
    CROSSTALK_MPI_CALL(MPI_Recv, &more, 1, MPI_INT, child, clock_tag, comm_, MPI_STATUS_IGNORE);
    const Pong pong{now_ns(), own, clock_id_};
    CROSSTALK_MPI_CALL(MPI_Send, &pong, sizeof pong, MPI_BYTE, child, clock_tag, comm_);
  }
}

}  // namespace crosstalk::cluster
