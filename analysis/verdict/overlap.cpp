#include "analysis/verdict/overlap.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/sweep.hpp"
#include "analysis/verdict/timeline.hpp"

namespace crosstalk::analysis {
namespace {

struct Sides {
  Names compute;  // lanes
  Names communication;
  bool by_role = true;  // otherwise the lanes are alike, and their order chose the sides

  [[nodiscard]] bool communicates(const Track& track) const {
    return std::ranges::contains(communication, track.op->lane);
  }
  [[nodiscard]] bool computes(const Track& track) const {
    return by_role ? track.op->role == "compute" : track.op->lane == compute.front();
  }
};

std::optional<Sides> sides_of(std::span<const trace::Op> ops, const PointSamples& samples) {
  Buckets<std::string, bool> computes;
  for (const trace::Op& op : ops) computes[op.lane] |= op.role != "communication" && op.role != "copy";
  if (computes.size() < 2 || iteration_times(samples).empty()) return std::nullopt;
  Sides sides;
  Names lanes;
  for (const auto& [lane, compute] : computes) {
    if (iteration_times(samples, lane).empty()) return std::nullopt;
    (compute ? sides.compute : sides.communication).push_back(lane);
    lanes.push_back(lane);
  }
  if (!sides.compute.empty() && !sides.communication.empty()) return sides;
  return Sides{{lanes.front()}, {lanes.begin() + 1, lanes.end()}, false};
}

/// The time of the lanes' ops in each traced iteration, together and alone, as a slowdown.
std::optional<Figure> slowdown_of(const PointSamples& samples, const Names& lanes) {
  const auto sums = [&](bool together) {
    return summed_times(samples, [&](const trace::Op& op) {
      return op.variant.empty() == together && std::ranges::contains(lanes, op.lane);
    });
  };
  const std::vector<std::vector<double>> series{sums(true), sums(false)};
  if (series[0].empty() || series[1].empty()) return std::nullopt;
  return derived_figure(series, [](std::span<const double> times) { return (times[0] / times[1]) - 1; });
}

/// With more than two lanes, the most that can be saved is still all but the longest.
double saved_share(std::span<const double> times) {
  const auto alone = times.subspan(1);
  const double in_turn = std::accumulate(alone.begin(), alone.end(), 0.0);
  return (in_turn - times.front()) / (in_turn - std::ranges::max(alone));
}

Overlap timed_overlap(const PointSamples& samples, const Sides& sides) {
  std::vector<std::vector<double>> series = {iteration_times(samples)};
  for (const Names* side : {&sides.compute, &sides.communication}) {
    for (const std::string& lane : *side) series.push_back(iteration_times(samples, lane));
  }
  const std::size_t computing = sides.compute.size();
  const auto compute = [&](std::span<const double> times) {
    return std::ranges::max(times.subspan(1, computing));
  };
  const auto communication = [&](std::span<const double> times) {
    return std::ranges::max(times.subspan(1 + computing));
  };
  const auto exposed = [&](std::span<const double> times) { return times.front() - compute(times); };
  return {.compute_ns = derived_figure(series, compute),
          .communication_ns = derived_figure(series, communication),
          .together_ns = median_figure(series.front()),
          .saved = derived_figure(series, saved_share),
          .exposed_ns = derived_figure(series, exposed),
          .compute_slowdown = slowdown_of(samples, sides.compute),
          .communication_slowdown = slowdown_of(samples, sides.communication)};
}

/// By iteration, over all devices: the time of communication, and how much of it has compute beside it.
class Coincidence {
 public:
  void add(const Timeline& timeline, const Sides& sides) {
    for (int device = 0; device < timeline.devices; ++device) {
      const Coverage compute(
          timeline.spans(device, [&](const Track& track) { return sides.computes(track); }));
      for (const Track& track : timeline.tracks) {
        if (!track.together() || track.op->device != device || !sides.communicates(track)) continue;
        auto next = sums_.begin();
        for (const trace::Event& event : track.events) {
          if (next == sums_.end() || next->first != event.iteration)
            next = sums_.try_emplace(event.iteration).first;
          auto& [beside_compute, all] = next++->second;
          beside_compute += compute.within(on_device(event));
          all += event.duration_ns;
        }
      }
    }
  }

  [[nodiscard]] std::optional<Figure> share() const {
    std::vector<double> shares;
    for (const auto& [iteration, sum] : sums_) {
      if (sum.second > 0) shares.push_back(static_cast<double>(sum.first) / static_cast<double>(sum.second));
    }
    if (shares.empty()) return std::nullopt;
    return median_figure(shares);
  }

 private:
  std::map<std::uint32_t, std::pair<std::int64_t, std::int64_t>> sums_;
};

}  // namespace

std::vector<std::optional<Overlap>> overlaps(const Run& run, std::span<const std::uint32_t> points) {
  std::vector<std::optional<Overlap>> results(points.size());
  if (points.empty()) return results;
  struct Found {
    Overlap* overlap = nullptr;
    Sides sides;
    Coincidence coincidence;
  };
  std::vector<std::uint32_t> rows;
  std::vector<Found> found;
  visit_samples(run, {points.front(), points.back() + 1}, [&](PointSamples& samples) {
    const auto point = std::ranges::lower_bound(points, samples.point);
    if (*point != samples.point || run.points()[samples.point].status != "ok") return;
    const std::optional<Sides> sides = sides_of(run.ops_of(samples.point), samples);
    if (!sides) return;
    keep_slowest_groups(samples);
    rows.push_back(samples.point);
    found.push_back(
        {&results[static_cast<std::size_t>(point - points.begin())].emplace(timed_overlap(samples, *sides)),
         *sides});
  });
  visit_timelines(
      run, rows,
      {.columns = {},
       .together_only = true,
       .sums_ranks = true,
       .rank = [&](std::size_t i, Timeline& timeline) { found[i].coincidence.add(timeline, found[i].sides); },
       .done =
           [&](std::size_t i) {
             found[i].overlap->coincident = std::exchange(found[i].coincidence, {}).share();
           }});
  return results;
}

}  // namespace crosstalk::analysis
