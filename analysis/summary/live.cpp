#include "analysis/summary/live.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "analysis/summary/layout.hpp"

// PointArrays::largest holds: whether a GPU was throttled; each batch's duration; and for each slot of the
// layout, its work columns and then its duration in each traced iteration.

namespace crosstalk::analysis {
namespace {

constexpr std::size_t first_batch = 1;

/// Doubles that are not negative have the order of their bits.
template <class T>
std::int64_t as_ordered(T value) {
  if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<std::int64_t>(value);
  } else {
    return value;
  }
}

template <class T>
void from_ordered(std::int64_t ordered, T& value) {
  if constexpr (std::is_same_v<T, double>) {
    value = std::bit_cast<double>(ordered);
  } else {
    value = static_cast<T>(ordered);
  }
}

void keep_larger(std::int64_t& kept, std::int64_t value) { kept = std::max(kept, value); }

}  // namespace

PointArrays point_arrays(const trace::Rows& rows, std::uint32_t first_op_row) {
  const PointLayout layout(rows.ops, rows.batches);
  PointArrays arrays;
  for (const trace::Batch& batch : rows.batches) arrays.batch_ns.push_back(batch.duration_ns);
  std::vector<std::int64_t>& largest = arrays.largest;
  largest.push_back(std::ranges::any_of(rows.telemetry, says_throttled) ? 1 : 0);
  largest.insert(largest.end(), arrays.batch_ns.begin(), arrays.batch_ns.end());

  std::vector<std::size_t> work_at;
  std::vector<std::size_t> times_at;
  for (const PointLayout::Slot& slot : layout.slots) {
    work_at.push_back(largest.size());
    work_columns([&](auto /*member*/) { largest.push_back(0); });
    largest.insert(largest.end(), {rows.ops[slot.op].group_size, -rows.ops[slot.op].group_size});
    times_at.push_back(largest.size());
    largest.resize(largest.size() + slot.iterations, no_time);
  }
  for (std::size_t row = 0; row < rows.ops.size(); ++row) {
    std::size_t at = work_at[layout.slot_of[row]];
    work_columns([&](auto member) { keep_larger(largest[at++], as_ordered(rows.ops[row].*member)); });
  }
  for (const trace::Event& event : rows.events) {
    const std::size_t slot = layout.slot_of.at(event.op - first_op_row);
    if (event.iteration >= layout.slots[slot].iterations)
      throw std::logic_error("an event is in no traced batch");
    keep_larger(largest[times_at[slot] + event.iteration], event.duration_ns);
  }
  return arrays;
}

std::vector<SummaryRow> summarise(const trace::Header& header, const trace::Rows& rows,
                                  std::uint32_t first_op_row, const PointArrays& reduced, bool shared_gpu) {
  const PointLayout layout(rows.ops, rows.batches);
  const std::vector<std::int64_t>& largest = reduced.largest;
  PointSamples samples{.point = rows.ops.empty() ? 0 : rows.ops.front().point,
                       .ranks = header.world_size,
                       .throttled = largest.at(0) != 0,
                       .shared_gpu = shared_gpu,
                       .variants = layout.variants(std::span(largest).subspan(first_batch))};
  std::size_t at = first_batch + rows.batches.size();
  for (const PointLayout::Slot& slot : layout.slots) {
    OpSamples op{.row = static_cast<std::uint32_t>(first_op_row + slot.op), .op = rows.ops[slot.op]};
    work_columns([&](auto member) { from_ordered(largest.at(at++), op.op.*member); });
    // The slowest group's time and the largest group's bytes would make a bandwidth that no group had.
    if (largest.at(at) != -largest.at(at + 1)) op.op.alg_bytes = 0;
    at += 2;
    for (std::uint64_t i = 0; i < slot.iterations; ++i) {
      if (const std::int64_t ns = largest.at(at++); ns != no_time)
        op.slowest_ns.push_back(static_cast<double>(ns));
    }
    if (const VariantSamples* variant = samples.variant(op.op.variant)) op.quiet_ns = variant->quiet_ns;
    samples.ops.push_back(std::move(op));
  }
  return summarise(header, rows.points.at(0), samples);
}

std::optional<double> batch_time_us(const trace::Rows& rows, const std::vector<std::int64_t>& batch_ns) {
  return median_us(PointLayout({}, rows.batches).variants(batch_ns).front().quiet_ns);
}

}  // namespace crosstalk::analysis
