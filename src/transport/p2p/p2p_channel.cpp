#include "transport/p2p/p2p_channel.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "device/kernels.hpp"

namespace crosstalk::transport {
namespace {

template <class T>
T* displaced(T* address, std::ptrdiff_t distance) {
  return reinterpret_cast<T*>(reinterpret_cast<std::intptr_t>(address) + distance);
}

class P2pChannel final : public TransferChannel {
 public:
  P2pChannel(const Transfer& transfer, const Route& route, const Buffers& buffers, PeerMemory& peers,
             int local)
      : route_(route), buffers_(buffers) {
    for (const Round& round : transfer.rounds) {
      Leg leg = prepare(round, transfer.me,
                        [&](int member) { return peers.distance(local, transfer.members[member]); });
      // A thread with several devices must tell all that they are ready before it queues copies behind that
      // news: a full queue would block it.
      if (peers.own_devices() > 1) {
        const auto first_wait =
            std::ranges::find(leg.before, device::FlagStep::Action::await, &device::FlagStep::action);
        legs_.push_back({.before = {leg.before.begin(), first_wait}});
        leg.before.erase(leg.before.begin(), first_wait);
      }
      legs_.push_back(std::move(leg));
    }
  }

  [[nodiscard]] int phases() const override { return static_cast<int>(legs_.size()); }

  void issue(device::Lane& lane, int phase, std::int64_t first_slot) override {
    const Leg& leg = legs_[phase];
    lane.signal(leg.before);
    for (std::int64_t slot = first_slot; slot < first_slot + route_.aggregate; ++slot) {
      for (const Copy& copy : leg.copies) {
        const std::byte* from =
            displaced((copy.forwarded ? buffers_.receive : buffers_.send).slot(slot), copy.source);
        std::byte* to = displaced(buffers_.receive.slot(slot), copy.target);
        if (route_.p2p.kernel) {
          device::launch_copy(lane, to, from, copy.bytes, route_.p2p.blocks);
        } else {
          lane.copy(to, from, copy.bytes);
        }
      }
    }
    lane.signal(leg.after);
  }

  [[nodiscard]] Detail detail() const override {
    return {
        {"path", std::string(route_.p2p.kernel ? "kernel " : "copy ") + (route_.p2p.pull ? "pull" : "push")}};
  }

 private:
  struct Copy {
    std::ptrdiff_t source;  // from this device's own slot
    std::ptrdiff_t target;
    std::int64_t bytes;
    bool forwarded;
  };
  struct Leg {
    std::vector<device::FlagStep> before;
    std::vector<Copy> copies;
    std::vector<device::FlagStep> after;
  };

  [[nodiscard]] Leg prepare(const Round& round, int me,
                            const std::function<std::ptrdiff_t(int)>& distance) const {
    using enum device::FlagStep::Action;
    const bool pull = route_.p2p.pull;
    Leg leg;
    std::set<int> partners;
    for (const Move& move : pull ? round.receives : round.sends) {
      const std::ptrdiff_t away = distance(move.peer);
      leg.copies.push_back(
          {move.source + (pull ? away : 0), move.target + (pull ? 0 : away), move.bytes, move.forwarded});
      if (move.peer != me) partners.insert(move.peer);
    }
    std::set<int> movers;
    for (const Move& move : pull ? round.sends : round.receives) {
      if (move.peer != me) movers.insert(move.peer);
    }
    // Two flags for each member that may set them. Every device sets before it awaits, so none can deadlock.
    auto* flags = reinterpret_cast<std::uint32_t*>(buffers_.flags.base);
    const auto ready = [&](std::ptrdiff_t member) { return flags + (2 * member); };
    const auto done = [&](int member) { return ready(member) + 1; };
    for (const int mover : movers) leg.before.push_back({set, displaced(ready(me), distance(mover)), 1});
    for (const int partner : partners) {
      leg.before.insert(leg.before.end(), {{await, ready(partner), 1}, {set, ready(partner), 0}});
      leg.after.push_back({set, displaced(done(me), distance(partner)), 1});
    }
    for (const int mover : movers)
      leg.after.insert(leg.after.end(), {{await, done(mover), 1}, {set, done(mover), 0}});
    return leg;
  }

  const Route& route_;
  const Buffers& buffers_;
  std::vector<Leg> legs_;
};

}  // namespace

std::unique_ptr<TransferChannel> open_p2p(const Transfer& transfer, const Route& route,
                                          const Buffers& buffers, PeerMemory& peers, int local) {
  return std::make_unique<P2pChannel>(transfer, route, buffers, peers, local);
}

}  // namespace crosstalk::transport
