#include "device/kernels.hpp"
#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

class Spin final : public Op {
 public:
  explicit Spin(const Setup& setup)
      : duration_(setup.args.duration("duration")), grid_(filling_grid(setup.args, setup.place)) {}

  void issue(const Turn& turn) override { device::launch_spin(turn.lane, duration_, grid_, turn.stamps); }

  static Description describe(const Args& args, const Place& place) {
    const std::int64_t waves = 1 + (filling_grid(args, place).blocks - 1) / place.info.sms;
    return {.longest = args.duration("duration") * std::min<std::int64_t>(waves, 1000)};
  }

 private:
  Duration duration_;
  device::Grid grid_;
};

}  // namespace

Kind spin_kind() {
  return {{"spin",
           "a kernel that waits for a known time",
           {{"duration", KeyType::duration, {}, "of each block", {}, 0, longest_ns},
            blocks_key("1", "of 256 threads; 0 fills the device")}},
          Spin::describe,
          make_op<Spin>};
}

}  // namespace crosstalk::ops
