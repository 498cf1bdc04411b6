#include <algorithm>

#include "device/kernel.hpp"
#include "ops/op.hpp"
#include "transport/transports.hpp"

namespace crosstalk::ops {
namespace {

constexpr std::int64_t words_per_hop = 16;  // a cache line

/// One thread follows a chain of indices, so that each load waits for the last.
struct ChaseKernel {
  std::uint64_t* chain;
  std::uint64_t* end;
  std::int64_t hops;
  std::int64_t block;

  CROSSTALK_PORTABLE void operator()(device::Thread thread) const {
    if (thread.block != block % thread.blocks) return;
    std::uint64_t at = 0;
    for (std::int64_t hop = 0; hop < hops; ++hop) at = device::load_shared(chain[at]);
    *end = at;
  }
};

class Chase final : public Op {
 public:
  explicit Chase(const Setup& setup)
      : chain_(setup.regions[0]), end_(setup.regions[1]), hops_(setup.args.integer("hops")) {
    if (setup.args.text("memory") == "peer" && setup.place.runs(setup.place.device)) {
      distance_ =
          setup.transports.peers().distance(setup.local(), static_cast<int>(setup.args.integer("owner")));
    }
    const std::int64_t words = chain_bytes(setup.args) / 8;
    Pattern pattern{
        .kind = Pattern::Kind::chain, .type = device::DataType::u64, .step = words_per_hop, .length = words};
    inputs.push_back({chain_, {0, words * 8}, pattern});
    pattern.step *= hops_;
    outputs.push_back({end_, {0, 8}, pattern});
  }

  void issue(const Turn& turn) override {
    const std::intptr_t chain = reinterpret_cast<std::intptr_t>(chain_.slot(turn.iteration)) + distance_;
    // Latency differs between SMs, so iterations go round them, in large steps.
    const ChaseKernel kernel{reinterpret_cast<std::uint64_t*>(chain),
                             reinterpret_cast<std::uint64_t*>(end_.base), hops_, turn.iteration * 37};
    device::launch(turn.lane, kernel, {turn.lane.sms(), 1}, turn.stamps);
  }

  static Description describe(const Args& args, const Place& place) {
    const Pool pool = args.text("memory") == "pinned" ? Pool::pinned : Pool::device;
    Description description{.role = Role::copy,
                            .needs = {{pool, chain_bytes(args), pool == Pool::device}, {Pool::device, 8}},
                            .longest = std::chrono::microseconds(10) * args.integer("hops"),
                            .count = args.integer("hops")};
    if (args.text("memory") == "peer" && place.first_device == place.last_device &&
        place.runs(static_cast<int>(args.integer("owner")))) {
      description.unsupported = "a device is not its own peer";
    }
    return description;
  }

 private:
  static std::int64_t chain_bytes(const Args& args) {
    constexpr std::int64_t line = words_per_hop * 8;
    return std::max<std::int64_t>(args.integer("size") / line, 1) * line;
  }

  transport::Region chain_;
  transport::Region end_;
  std::int64_t hops_;
  std::ptrdiff_t distance_ = 0;
};

}  // namespace

Kind chase_kind() {
  return {{"chase",
           "the latency of memory: one thread's loads, each depending on the last",
           {{"memory", KeyType::choice, "pinned", "where the chain lies", {"pinned", "device", "peer"}},
            {"owner", KeyType::rank, "0", "the device whose memory `peer` means"},
            size_key("of the chain", "2MiB"),
            {"hops", KeyType::integer, "2000", "loads, 128 bytes apart", {}, 1, 1'000'000'000}}},
          Chase::describe,
          make_op<Chase>};
}

}  // namespace crosstalk::ops
