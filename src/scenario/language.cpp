#include "scenario/language.hpp"

#include <algorithm>

namespace crosstalk::scenario {

// clang-format off
std::span<const Key> measure_keys() {
  using enum KeyType;
  constexpr std::int64_t day = Duration(std::chrono::hours(24)).count();
  static const std::vector<Key> keys{
      {"isolate", boolean, "false", "also measure each lane alone; may stand at the top of the file instead"},
      {"pacing", choice, "joined",
       "joined: an iteration starts when all lanes have ended the previous one. free: lanes run ahead. "
       "isolated: the host waits and the ranks meet between iterations, which gives the latency of one",
       {"joined", "free", "isolated"}},
      {"timer", choice, "auto", "how traced ops are timed; auto is stamps for our kernels, otherwise events",
       {"auto", "events", "host", "cupti"}},
      {"devices", integer, "1", "devices in each rank", {}, 1, 64},
      {"threads", choice, "one", "issuing threads", {"one", "per-device", "per-lane"}},
      {"devices_per_thread", integer, "1", "devices that share each thread of per-device or per-lane", {}, 1, 64},
      {"wait", choice, "auto", "how the host waits", {"auto", "spin", "yield", "block"}},
      {"graph", boolean, "false", "capture each batch and launch it as a graph"},
      {"gate", boolean, "false", "queue each batch before letting it start, so that launching is not measured"},
      {"verify", boolean, "true", "check the data"},
      {"probe", boolean, "false", "record the CPU time and run-queue time of each call"},
      {"occupancy", boolean, "false", "record which SMs our kernels hold, in the first traced iterations"},
      {"batch", integer, "0", "iterations in a batch; 0 chooses", {}, 0, 1'000'000},
      {"batch_limit", integer, "0", "the most iterations that may be chosen; 0 sets no limit", {}, 0, 1'000'000},
      {"warmup", integer, "1", "untimed iterations", {}, 0, 1'000'000},
      {"samples", integer, "100", "traced iterations wanted, if the budget allows", {}, 0, 10'000'000},
      {"trace_every", integer, "1", "one traced batch for this many quiet ones", {}, 1, 1'000'000},
      {"budget", duration, "500ms", "sampling time for a point", {}, 0, day},
      {"precision", percent, "1%", "half-width of the median's 95% interval at which sampling ends"},
      {"cpus", integer, "0", "confine the rank to this many CPUs; 0 is all of its own", {}, 0, 4096},
      {"load", integer, "0", "busy threads per CPU during the point", {}, 0, 16},
      {"first", text, "", "a lane whose ops are issued as early as their edges allow"}};
  return keys;
}

std::span<const Key> lane_keys() {
  using enum KeyType;
  static const std::vector<Key> keys{
      {"streams", integer, "1", "streams that take iterations in turn", {}, 1, 128},
      {"priority", choice, "normal", "the streams' priority", {"normal", "high"}},
      {"stream", choice, "non-blocking", "the kind of stream", {"non-blocking", "legacy", "per-thread"}},
      {"sms", integer, "0", "SMs of a partition of its own, a multiple of 8; lanes with 0 share the rest",
       {}, 0, 1024}};
  return keys;
}

std::span<const Key> loop_keys() {
  using enum KeyType;
  static const std::vector<Key> keys{
      {"count", integer, std::nullopt, "passes", {}, 0, 1'000'000},
      {"stagger", boolean, "false", "pipeline stages: device d works in passes d to d + count - 1"}};
  return keys;
}

std::span<const Key> common_op_keys() {
  using enum KeyType;
  static const std::vector<Key> keys{
      {"name", text, std::nullopt, "unique in the scenario"},
      {"lane", text, std::nullopt, "a lane is a stream, and needs no table of its own"},
      {"after", names, "", "earlier ops. In a loop, of the same pass, or \"name[-2]\" for two passes ago"},
      {"after_previous", names, "", "ops of the previous iteration, or \"name[-2]\" for two iterations ago"},
      {"edge", choice, "event", "event: the lane waits. host: the host waits, then issues", {"event", "host"}},
      {"repeat", integer, "1", "copies in a row. With 0 the op is left out, and ops that name it take over its edges",
       {}, 0, 1'000'000},
      {"loop", text, "", "the loop that it belongs to"},
      {"on", text, "all", "the one device that runs it, numbered over the whole job"}};
  return keys;
}
// clang-format on

Key kind_key(std::span<const KindSchema> kinds) {
  Key key{"kind", KeyType::choice, std::nullopt, "what it does, and so which other keys it takes"};
  for (const KindSchema& kind : kinds) key.choices.push_back(kind.name);
  return key;
}

const Key* find_key(std::span<const Key> keys, std::string_view name) {
  const auto found = std::ranges::find(keys, name, &Key::name);
  return found == keys.end() ? nullptr : &*found;
}

}  // namespace crosstalk::scenario
