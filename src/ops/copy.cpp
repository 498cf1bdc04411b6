#include <algorithm>
#include <array>

#include "device/kernel.hpp"
#include "device/kernels.hpp"
#include "ops/op.hpp"

namespace crosstalk::ops {
namespace {

constexpr std::array<std::string_view, 3> memory_names = {"device", "pinned", "pageable"};  // as in Pool

/// Copies both ways in step, with neighbouring warps going opposite ways. Two kernels would crowd each other
/// out: reads of the host need the same direction of the link for their requests as writes do for their data.
struct DuplexKernel {
  static constexpr int warp = 32;

  std::array<device::Wide*, 2> to;
  std::array<const device::Wide*, 2> from;
  std::int64_t units;  // each way
  std::int64_t visits;

  [[nodiscard]] CROSSTALK_PORTABLE std::int64_t threads() const {
    return (units + warp - 1) / warp * 2 * warp;
  }

  CROSSTALK_PORTABLE void operator()(device::Thread thread) const {
    for (std::int64_t i = thread.index(); i < threads(); i += thread.count()) {
      const std::int64_t unit = (i / warp / 2 * warp) + (i % warp);
      const bool back = (i & warp) != 0;
      for (std::int64_t visit = 0; visit < visits && unit < units; ++visit)
        device::move_uncached((back ? to[1] : to[0])[unit], (back ? from[1] : from[0])[unit]);
    }
  }
};

class Copy final : public Op {
 public:
  explicit Copy(const Setup& setup)
      : regions_(setup.regions),
        bytes_(setup.args.integer("size")),
        blocks_(setup.args.integer("blocks")),
        visits_(setup.args.integer("visits")),
        kernel_(setup.args.text("engine") == "kernel") {
    // Memory this fast is saturated only by as many blocks as there is work for.
    if (blocks_ == 0 && regions_[0].memory == device::Memory::device &&
        regions_[1].memory == device::Memory::device) {
      blocks_ =
          std::min<std::int64_t>((bytes_ + device::copy_block_bytes - 1) / device::copy_block_bytes, 1 << 30);
    }
    for (std::size_t source = 0; source < regions_.size(); source += 2) {
      const Pattern pattern{.seed = setup.seed + (source / 2)};
      inputs.push_back({regions_[source], {0, bytes_}, pattern});
      outputs.push_back({regions_[source + 1], {0, bytes_}, pattern});
    }
  }

  void issue(const Turn& turn) override {
    const auto slot = [&](int region) {
      return reinterpret_cast<device::Wide*>(regions_[region].slot(turn.iteration));
    };
    if (regions_.size() > 2) {
      const DuplexKernel kernel{{slot(1), slot(3)}, {slot(0), slot(2)}, bytes_ / 16, visits_};
      const std::int64_t blocks = std::min<std::int64_t>((kernel.threads() + 1023) / 1024, 1 << 30);
      device::launch(turn.lane, kernel, {blocks_ > 0 ? blocks_ : blocks, 1024}, turn.stamps);
    } else if (kernel_) {
      device::launch_copy(turn.lane, slot(1), slot(0), bytes_, blocks_, turn.stamps);
    } else {
      turn.lane.copy(slot(1), slot(0), bytes_);
    }
  }

  static Description describe(const Args& args, const Place& /*place*/) {
    const bool kernel = args.text("engine") == "kernel";
    Description description{.role = Role::copy, .timing = kernel ? Timing::stamps : Timing::events};
    const std::int64_t size = args.integer("size");
    description.bytes = size * args.integer("visits");
    description.alg_bytes = static_cast<double>(description.bytes);
    description.longest = time_to_move(description.alg_bytes);
    for (const std::string_view end : {"from", "to"}) {
      const auto pool = choice_of<Pool>(args, end, memory_names);
      description.needs.push_back({pool, size, pool == Pool::device});
      if (pool == Pool::pageable) description.blocks_host = true;
    }
    if (args.flag("both_ways")) {
      description.needs.insert(description.needs.end(), {description.needs[1], description.needs[0]});
      if (!kernel) description.unsupported = "the copy engine goes both ways only as two copies in two lanes";
      if (size % 16 != 0) description.unsupported = "a copy both ways takes a multiple of 16 bytes";
    } else if (args.integer("visits") > 1) {
      description.unsupported = "only a copy both ways has visits";
    }
    if (kernel && description.blocks_host) description.unsupported = "a kernel cannot reach pageable memory";
    if (!kernel && args.integer("blocks") > 0) description.unsupported = "the copy engine has no blocks";
    if (size == 0) description.unsupported = "there is nothing to copy";
    return description;
  }

 private:
  std::vector<transport::Region> regions_;  // source and target, and then those of the way back
  std::int64_t bytes_;
  std::int64_t blocks_;
  std::int64_t visits_;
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
        {"both_ways", KeyType::boolean, "false",
         "the same kernel copies as much back; the bandwidth is that of one way"},
        {"visits",
         KeyType::integer,
         "1",
         "times in a row that a copy both ways moves each byte; the host's cache serves the repeats",
         {},
         1,
         1024},
        blocks_key("0", "of the copy kernel; 0 is one on each SM, or within a device one for every 32 KiB")}},
      Copy::describe,
      make_op<Copy>};
}

}  // namespace crosstalk::ops
