#include "analysis/diagnose/habits.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "analysis/diagnose/dips.hpp"
#include "analysis/diagnose/surveyor.hpp"
#include "analysis/summary/peers.hpp"

namespace crosstalk::analysis {
namespace {

/// Later cycles are not learnt, so a lasting slowdown never becomes the habit.
constexpr std::size_t cycles_learnt = 32;
/// For an op of a point, over all ranks. A night's soak has about a million of those.
constexpr double false_lapse_chance = 1e-7;

}  // namespace

std::vector<Lapse> Habits::observe(std::size_t point, const trace::Rows& rows, std::uint32_t first_op_row) {
  std::vector<std::vector<double>> durations(rows.ops.size());
  for (const trace::Event& event : rows.events)
    durations[event.op - first_op_row].push_back(static_cast<double>(event.duration_ns));
  int devices = 1;
  for (const trace::Op& op : rows.ops) devices = std::max(devices, op.device + 1);

  std::vector<Lapse> lapses;
  for (std::size_t row = 0; row < rows.ops.size(); ++row) {
    const trace::Op& op = rows.ops[row];
    if (op.role == "host" || durations[row].size() < fewest_samples) continue;
    const Typical typical = typical_duration(std::move(durations[row]), contended_);
    const Score now{.excess = typical.value,
                    .error = typical.error,
                    .bias = bias_of(typical, timer_allowance_ns(op, header_.backend))};
    std::vector<Score>& usual = usual_[{point, row}];
    if (usual.size() >= cycles_for_a_habit) {
      const double chance = false_lapse_chance * static_cast<double>(usual.size()) / header_.world_size;
      const Yardstick yardstick(usual, expected_spread(op, op.bytes, contended_), chance,
                                least_dip(default_tolerance));
      if (yardstick.stands_out(now)) {
        lapses.push_back({header_.rank, (header_.rank * devices) + op.device, op.name, op.variant,
                          op.role == "communication", op.group, op.group_size, Peers(op, header_.rank).all(),
                          yardstick.excess(now)});
        continue;
      }
    }
    if (usual.size() < cycles_learnt) usual.push_back(now);
  }
  return lapses;
}

std::vector<Lapse> causes_among(std::span<const Lapse> lapses) {
  std::vector<Lapse> causes;
  std::ranges::copy_if(lapses, std::back_inserter(causes),
                       [](const Lapse& lapse) { return !lapse.communication; });
  if (!causes.empty()) return causes;

  using Key = std::tuple<std::string_view, std::string_view, int>;
  std::set<Key> devices;
  std::map<Key, int> members;
  for (const Lapse& lapse : lapses) {
    devices.emplace(lapse.op, lapse.variant, lapse.job_device);
    ++members[{lapse.op, lapse.variant, lapse.group}];
  }
  std::ranges::copy_if(lapses, std::back_inserter(causes), [&](const Lapse& lapse) {
    if (lapse.partners.empty()) return members[{lapse.op, lapse.variant, lapse.group}] == lapse.group_size;
    return std::ranges::any_of(
        lapse.partners, [&](int partner) { return devices.contains({lapse.op, lapse.variant, partner}); });
  });
  return causes;
}

}  // namespace crosstalk::analysis
