#include <algorithm>
#include <array>
#include <cmath>

#include "device/kernel.hpp"
#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

constexpr int fma_chains = 8;  // independent, so that one thread keeps the pipeline full

struct FmaKernel {
  float* sink;
  std::int64_t rounds;

  CROSSTALK_PORTABLE void operator()(device::Thread thread) const {
    std::array<float, fma_chains> values{};
    for (int i = 0; i < fma_chains; ++i)
      values[i] = static_cast<float>((thread.thread * fma_chains) + i) / 4096;
    // x * x - 1.9 wanders about [-1.9, 1.71] for ever, so the bits keep changing as they do in real work.
    for (std::int64_t left = rounds; left > 0; left -= 1 << 20) {
      const int count = left < 1 << 20 ? static_cast<int>(left) : 1 << 20;
#ifdef __CUDA_ARCH__
#pragma unroll 16
#endif
      for (int round = 0; round < count; ++round) {
        for (float& value : values) value = (value * value) - 1.9F;
      }
    }
    float sum = 0;
    for (const float value : values) sum += value;
    if (sum > 2 * fma_chains) *sink = sum;  // never, but the compiler cannot know
  }
};

class Fma final : public Op {
 public:
  explicit Fma(const Setup& setup)
      : kernel_{reinterpret_cast<float*>(setup.regions[0].base), rounds(setup.args, setup.place)},
        grid_(filling_grid(setup.args, setup.place)) {}

  void issue(const Turn& turn) override { device::launch(turn.lane, kernel_, grid_, turn.stamps); }

  static Description describe(const Args& args, const Place& place) {
    const device::Grid grid = filling_grid(args, place);
    const auto each = static_cast<double>(rounds(args, place));
    const double flops = 2.0 * fma_chains * each * static_cast<double>(grid.blocks) * grid.threads;
    return {.needs = {{Pool::device, sizeof(float)}},
            .longest = time_to_compute(flops, place) + time_to_move(each),
            .flops = flops};
  }

 private:
  /// A load that fills the device is the same work in a partition, which has fewer threads to do it.
  static std::int64_t rounds(const Args& args, const Place& place) {
    const std::int64_t each = scaled(args, args.integer("rounds"), place) * args.integer("passes");
    if (args.integer("blocks") > 0 || place.info.is_host) return each;
    return std::llround(std::min(static_cast<double>(each) / place.sm_share, 1e18));
  }

  FmaKernel kernel_;
  device::Grid grid_;
};

}  // namespace

Kind fma_kind() {
  return {{"fma", "an arithmetic-bound kernel, which touches no memory",
           with_load_keys({{"rounds",
                            KeyType::integer,
                            "10000",
                            "of eight multiply-adds in each thread; more when it fills a partition, so that "
                            "the work is the same",
                            {},
                            1,
                            1'000'000'000'000},
                           blocks_key("0", "of 256 threads; 0 fills the device")})},
          Fma::describe,
          make_op<Fma>};
}

}  // namespace crosstalk::ops
