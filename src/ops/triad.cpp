#include <algorithm>
#include <array>

#include "device/kernel.hpp"
#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

struct alignas(16) Quad {
  float x, y, z, w;
};

/// a = b + 2 c, in tiles. By default each tile is a block, so that SMs come free all the time, as they do in
/// an application's element-wise kernels.
struct TriadKernel {
  static constexpr int per_thread = 4;
  static constexpr std::int64_t tile_quads = std::int64_t{256} * per_thread;

  Quad* a;
  const Quad* b;
  const Quad* c;
  std::int64_t quads;
  std::int64_t stride;  // between slots, in quads
  std::int64_t slots;
  std::int64_t passes;  // over consecutive slots
  std::int64_t first_slot;

  [[nodiscard]] CROSSTALK_PORTABLE std::int64_t tiles() const {
    return (quads + tile_quads - 1) / tile_quads;
  }

  CROSSTALK_PORTABLE void operator()(device::Thread thread) const {
    for (std::int64_t tile = thread.block; tile < tiles() * passes; tile += thread.blocks) {
      const std::int64_t base = (first_slot + (tile / tiles())) % slots * stride;
      const std::int64_t begin = tile % tiles() * tile_quads;
      const std::int64_t end = base + (begin + tile_quads < quads ? begin + tile_quads : quads);
      for (std::int64_t at = base + begin + thread.thread; at < end;
           at += std::int64_t{per_thread} * thread.threads) {
        std::array<Quad, per_thread> sums{};
        for (std::int64_t j = 0, i = at; j < per_thread; ++j, i += thread.threads) {
          if (i >= end) continue;
          const Quad p = b[i];
          const Quad q = c[i];
          sums[j] = {p.x + (2 * q.x), p.y + (2 * q.y), p.z + (2 * q.z), p.w + (2 * q.w)};
        }
        for (std::int64_t j = 0, i = at; j < per_thread; ++j, i += thread.threads) {
          if (i < end) a[i] = sums[j];
        }
      }
    }
  }
};

class Triad final : public Op {
 public:
  explicit Triad(const Setup& setup) : grid_{setup.args.integer("blocks")} {
    const std::int64_t bytes = array_bytes(setup.args, setup.place);
    const auto& regions = setup.regions;
    const auto array = [&](int i) { return reinterpret_cast<Quad*>(regions[i].base); };
    constexpr std::int64_t width = sizeof(Quad);
    kernel_ = {array(0),
               array(1),
               array(2),
               bytes / width,
               regions[0].stride / width,
               regions[0].slots,
               setup.args.integer("passes"),
               0};
    if (grid_.blocks == 0) grid_.blocks = std::min<std::int64_t>(kernel_.tiles() * kernel_.passes, 1 << 30);
    // It is the weighted sum of two members.
    Pattern pattern{.kind = Pattern::Kind::contribution,
                    .type = device::DataType::f32,
                    .seed = setup.seed,
                    .reduction = device::Reduction::mulsum};
    pattern.terms = Terms::choose(pattern.type, pattern.reduction, 2);
    for (; pattern.member < 2; ++pattern.member)
      inputs.push_back({regions[1 + pattern.member], {0, bytes}, pattern});
    pattern.kind = Pattern::Kind::reduced;
    outputs.push_back({regions[0], {0, bytes}, pattern});
  }

  void issue(const Turn& turn) override {
    kernel_.first_slot = turn.iteration * kernel_.passes;
    device::launch(turn.lane, kernel_, grid_, turn.stamps);
  }

  static Description describe(const Args& args, const Place& place) {
    const std::int64_t bytes = array_bytes(args, place);
    const double traffic = 3.0 * static_cast<double>(bytes) * static_cast<double>(args.integer("passes"));
    return {.needs = std::vector<Need>(3, {Pool::device, bytes, true}),
            .longest = time_to_move(traffic / 10),
            .bytes = bytes,
            .count = bytes / static_cast<std::int64_t>(sizeof(float)),
            .alg_bytes = traffic};
  }

 private:
  static std::int64_t array_bytes(const Args& args, const Place& place) {
    return std::max<std::int64_t>(scaled(args, args.integer("size"), place) / 16, 1) * 16;
  }

  TriadKernel kernel_{};
  device::Grid grid_;
};

}  // namespace

Kind triad_kind() {
  return {{"triad", "a memory-bound kernel, a = b + 2c; its bandwidth counts all three arrays",
           with_load_keys({size_key("of each array, in whole 16 bytes"),
                           blocks_key("0", "of 256 threads; 0 is one for every 16 KiB")})},
          Triad::describe,
          make_op<Triad>};
}

}  // namespace crosstalk::ops
