#include <algorithm>
#include <array>

#include "device/kernels.hpp"
#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

constexpr auto memory_names =
    std::to_array<std::string_view>({"device", "pinned", "pageable"});  // as in Pool

class Copy final : public Op {
 public:
  explicit Copy(const Setup& setup)
      : from_(setup.regions[0]),
        to_(setup.regions[1]),
        bytes_(setup.args.integer("size")),
        blocks_(setup.args.integer("blocks")),
        kernel_(setup.args.text("engine") == "kernel") {
    // Memory this fast is saturated only by a thread for every 16 bytes.
    if (blocks_ == 0 && from_.memory == device::Memory::device && to_.memory == device::Memory::device) {
      blocks_ =
          std::min<std::int64_t>((bytes_ + device::copy_block_bytes - 1) / device::copy_block_bytes, 1 << 30);
    }
    inputs.push_back({from_, {0, bytes_}, {.seed = setup.seed}});
    outputs.push_back({to_, {0, bytes_}, {.seed = setup.seed}});
  }

  void issue(const Turn& turn) override {
    if (kernel_) {
      device::launch_copy(turn.lane, to_.slot(turn.iteration), from_.slot(turn.iteration), bytes_, blocks_,
                          turn.stamps);
    } else {
      turn.lane.copy(to_.slot(turn.iteration), from_.slot(turn.iteration), bytes_);
    }
  }

  static Description describe(const Args& args, const Place& /*place*/) {
    const bool kernel = args.text("engine") == "kernel";
    Description description{.role = Role::copy, .timing = kernel ? Timing::stamps : Timing::events};
    description.bytes = args.integer("size");
    description.alg_bytes = static_cast<double>(description.bytes);
    description.longest = time_to_move(description.alg_bytes);
    for (const std::string_view end : {"from", "to"}) {
      const auto pool = choice_of<Pool>(args, end, memory_names);
      description.needs.push_back({pool, description.bytes, pool == Pool::device});
      if (pool == Pool::pageable) description.blocks_host = true;
    }
    if (kernel && description.blocks_host) description.unsupported = "a kernel cannot reach pageable memory";
    if (!kernel && args.integer("blocks") > 0) description.unsupported = "the copy engine has no blocks";
    if (description.bytes == 0) description.unsupported = "there is nothing to copy";
    return description;
  }

 private:
  transport::Region from_;
  transport::Region to_;
  std::int64_t bytes_;
  std::int64_t blocks_;
  bool kernel_;
};

}  // namespace

Kind copy_kind() {
  const std::vector<std::string_view> memories(memory_names.begin(), memory_names.end());
  return {
      {"copy",
       "a copy within a device, or between it and its host",
       {size_key("to copy"),
        {"from", KeyType::choice, "device", "the source's memory", memories},
        {"to", KeyType::choice, "device", "the target's memory", memories},
        engine_key(),
        blocks_key("0", "of the copy kernel; 0 is one on each SM, or within a device one for every 8 KiB")}},
      Copy::describe,
      make_op<Copy>};
}

}  // namespace crosstalk::ops
