#include "ops/op.hpp"

#include <algorithm>

namespace crosstalk::ops {
namespace {

Duration bounded_time(double seconds) {
  return Duration(static_cast<std::int64_t>(std::min(seconds * 1e9, static_cast<double>(longest_ns))));
}

}  // namespace

Key size_key(std::string_view help, std::optional<std::string_view> fallback) {
  return {"size", KeyType::size, fallback, help, {}, 0, largest_size};
}

Key blocks_key(std::string_view fallback, std::string_view help) {
  return {"blocks", KeyType::integer, fallback, help, {}, 0, 1 << 20};
}

Key scaling_key() {
  return {
      "scaling", KeyType::choice, "weak", "`strong` divides the work among the devices", {"weak", "strong"}};
}

Key engine_key() {
  return {"engine", KeyType::choice, "copy", "cudaMemcpyAsync, or a copy kernel", {"copy", "kernel"}};
}

std::vector<Key> with_load_keys(std::vector<Key> keys) {
  keys.push_back({"passes", KeyType::integer, "1", "times that the work is done", {}, 1, 1'000'000});
  keys.push_back({"match", KeyType::op, "", "sets `passes` so that this lasts as long as that op"});
  keys.push_back(scaling_key());
  return keys;
}

std::int64_t scaled(const Args& args, std::int64_t value, const Place& place) {
  if (args.text("scaling") != "strong" || value == 0) return value;
  return std::max<std::int64_t>(value / place.devices(), 1);
}

device::Grid filling_grid(const Args& args, const Place& place) {
  if (place.info.is_host) return {1, 1};
  const device::Grid grid{args.integer("blocks")};
  return grid.blocks > 0
             ? grid
             : device::Grid{std::int64_t{place.info.sms} * (place.info.threads_per_sm / grid.threads)};
}

Duration time_to_move(double bytes) { return bounded_time(bytes / 5e7); }
Duration time_to_compute(double flops, const Place& place) {
  return bounded_time(flops / place.info.slowest_flops);
}

}  // namespace crosstalk::ops
