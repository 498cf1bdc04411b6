#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

class Allocate final : public Op {
 public:
  explicit Allocate(const Setup& setup) : device_(setup.device()), bytes_(setup.args.integer("size")) {}
  void issue(const Turn& /*turn*/) override { device_.allocate(device::Memory::device, bytes_); }

  static Description describe(const Args& args, const Place& /*place*/) {
    return {.role = Role::host,
            .timing = Timing::host,
            .unsupported = args.integer("size") == 0 ? "there is nothing to allocate" : "",
            .blocks_host = true,
            .capturable = false,
            .bytes = args.integer("size")};
  }

 private:
  device::Device& device_;
  std::int64_t bytes_;
};

}  // namespace

Kind allocate_kind() {
  return {{"allocate", "the issuing thread allocates device memory and frees it", {size_key("to allocate")}},
          Allocate::describe,
          make_op<Allocate>};
}

}  // namespace crosstalk::ops
