#include "analysis/summary/layout.hpp"

#include <algorithm>
#include <map>
#include <string_view>

namespace crosstalk::analysis {

PointLayout::PointLayout(std::span<const trace::Op> point_ops, std::span<const trace::Batch> point_batches)
    : ops(point_ops), batches(point_batches) {
  std::map<std::string_view, std::uint64_t> traced;
  for (const trace::Batch& batch : batches) {
    if (batch.traced == 0) continue;
    std::uint64_t& count = traced[batch.variant];
    count = std::max(count, std::uint64_t{batch.first_iteration} + batch.iterations);
  }
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> numbers;
  for (std::size_t row = 0; row < ops.size(); ++row) {
    const trace::Op& op = ops[row];
    const auto [entry, added] = numbers.try_emplace({op.variant, op.name}, slots.size());
    if (added) slots.push_back({row, traced[op.variant]});
    slot_of.push_back(entry->second);
    if (op.device >= devices && static_cast<std::size_t>(op.device) < ops.size()) devices = op.device + 1;
  }
}

std::vector<VariantSamples> PointLayout::variants(std::span<const std::int64_t> batch_ns) const {
  std::vector<VariantSamples> all(1);
  for (std::size_t row = 0; row < batches.size(); ++row) {
    const trace::Batch& batch = batches[row];
    if (batch.iterations == 0 || batch_ns[row] == no_time) continue;
    auto variant = std::ranges::find(all, batch.variant, &VariantSamples::variant);
    if (variant == all.end()) variant = all.insert(variant, {batch.variant});
    (batch.traced == 0 ? variant->quiet_ns : variant->traced_ns)
        .push_back(static_cast<double>(batch_ns[row]) / batch.iterations);
  }
  return all;
}

bool says_throttled(const trace::Telemetry& reading) {
  return reading.counter.starts_with("throttle_") && reading.value > 0;
}

}  // namespace crosstalk::analysis
