#include "ops/catalog.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "kinds.hpp"
#include "ops/layout.hpp"
#include "ops/op.hpp"

namespace crosstalk::ops {

std::vector<Kind> collective_kinds();

namespace {

const std::vector<Kind>& all_kinds() {
  static const std::vector<Kind> kinds = [] {
    std::vector<Kind> rows = listed_kinds();
    std::ranges::move(collective_kinds(), std::back_inserter(rows));
    return rows;
  }();
  return kinds;
}

}  // namespace

std::span<const KindSchema> schemas() {
  static const std::vector<KindSchema> rows = [] {
    std::vector<KindSchema> all;
    for (const Kind& kind : all_kinds()) all.push_back(kind.schema);
    return all;
  }();
  return rows;
}

const Kind& kind_named(std::string_view name) {
  return *std::ranges::find(all_kinds(), name, [](const Kind& kind) { return kind.schema.name; });
}

MemoryNeeded memory_needed(const plan::Point& point, int ranks) {
  const std::vector<int> one_node(ranks);
  Place place{.per_rank = point.settings.devices, .node_of_rank = one_node};
  place.info = {.backend = device::Backend::cuda,
                .cache_bytes = 50 << 20,
                .is_host = false,
                .gemm_type = device::DataType::bf16,
                .slowest_flops = 1};
  std::vector<Description> descriptions;
  // Describing a transfer takes time in proportion to the ranks, and a pipeline has a copy of it for each
  // rank.
  std::map<std::tuple<const std::string&, const Args&>, Description> known;
  for (const plan::Op& op : point.ops) {
    const auto [entry, added] = known.try_emplace({op.kind, op.args});
    if (added) entry->second = describe(op, place);
    descriptions.push_back(entry->second);
  }
  const PoolBytes bytes = lay_out(point, descriptions, place.info.cache_bytes, place.info.is_host).bytes;
  return {bytes[Pool::device] + bytes[Pool::nccl], bytes[Pool::pinned], bytes[Pool::pageable]};
}

}  // namespace crosstalk::ops
