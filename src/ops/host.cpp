#include "core/thread_time.hpp"
#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

class Host final : public Op {
 public:
  explicit Host(const Setup& setup) : duration_(setup.args.duration("duration")) {}
  void issue(const Turn& /*turn*/) override { burn_cpu(duration_); }

  static Description describe(const Args& args, const Place& place) {
    return {.role = Role::host,
            .timing = Timing::host,
            .drains_lane = true,
            .blocks_host = true,
            .capturable = false,
            .longest = 4 * place.per_rank * args.duration("duration")};
  }

 private:
  Duration duration_;
};

}  // namespace

Kind host_kind() {
  return {{"host",
           "the issuing thread waits for the lane, then computes; only the computing is the op's time",
           {{"duration", KeyType::duration, "0", "CPU time", {}, 0, longest_ns}}},
          Host::describe,
          make_op<Host>};
}

}  // namespace crosstalk::ops
