#include "analysis/summary/samples.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "analysis/summary/means.hpp"
#include "analysis/summary/merge.hpp"
#include "core/order_stats.hpp"

namespace crosstalk::analysis {

/// The table, each verdict and each part of a report start from the same samples.
struct KeptSamples {
  std::map<std::uint32_t, PointSamples> by_point;
  std::size_t room_bytes = std::size_t{64} << 20U;
};

namespace {

/// For the merges of all threads together.
constexpr std::uint64_t merge_bytes = std::uint64_t{384} << 20U;

/// All but their durations is the same in every file.
std::vector<trace::Batch> read_batches(trace::Reader& file, trace::Range points) {
  std::vector<trace::Batch> batches = file.read({{"batches"}, points}).batches;
  std::ranges::stable_sort(batches, {}, &trace::Batch::point);
  return batches;
}

void visit_window(Window window, const std::function<void(PointSamples&)>& visit) {
  const Run& run = *window.run;
  if (window.needs_members()) {
    std::mutex mutex;
    run.visit_files([&](trace::Reader& file, std::size_t /*worker*/) {
      const trace::Part rows = file.read(window.member_columns());
      const std::scoped_lock lock(mutex);
      window.add_members(file, rows);
    });
    window.close();
  }
  std::vector merges(run.workers(), Merge(window));
  run.visit_files([&](trace::Reader& file, std::size_t worker) { merges[worker].add(file); });
  for (; merges.size() > 1; merges.pop_back()) merges.front().add(std::move(merges.back()));
  for (std::size_t index = 0; index < window.points.size(); ++index) {
    PointSamples samples = merges.front().samples(index);
    visit(samples);
  }
}

void merge_points(const Run& run, trace::Range points, const std::function<void(PointSamples&)>& visit) {
  if (run.backend() == "imported") {
    std::ranges::for_each(read_means(run, points), visit);
    return;
  }
  const std::vector<trace::Batch> batches = [&] {
    trace::Reader lead = run.open(run.lead().header.rank);
    return read_batches(lead, points);
  }();
  std::vector<std::uint64_t> costs(points.end);
  for (const Window::Point& point : Window(run, points, batches).points) {
    costs[point.row] = merge_cost(point, run.world_size());
  }
  for (const trace::Range range : split_by_cost(points, costs, merge_bytes / run.workers())) {
    visit_window({run, range, batches}, visit);
  }
}

std::size_t bytes_of(const PointSamples& samples) {
  std::size_t values = 0;
  for (const VariantSamples& variant : samples.variants)
    values += variant.quiet_ns.size() + variant.traced_ns.size();
  for (const OpSamples& op : samples.ops) {
    values += op.slowest_ns.size() + op.wait_ns.size() + op.transfer_ns.size() + op.quiet_ns.size();
  }
  return sizeof samples + (samples.ops.size() * 2 * sizeof(OpSamples)) + (values * sizeof(double));
}

}  // namespace

const VariantSamples* PointSamples::variant(std::string_view name) const {
  const auto found = std::ranges::find(variants, name, &VariantSamples::variant);
  return found == variants.end() ? nullptr : &*found;
}

const OpSamples* PointSamples::op(std::string_view name, std::string_view variant) const {
  const auto found = std::ranges::find_if(ops, [&](const OpSamples& samples) {
    return samples.op.name == name && samples.op.variant == variant;
  });
  return found == ops.end() ? nullptr : &*found;
}

void keep_slowest_groups(PointSamples& samples) {
  const auto time = [](const OpSamples& op) { return op.slowest_ns.empty() ? 0 : median(op.slowest_ns); };
  std::vector<OpSamples> kept;
  for (OpSamples& group : samples.ops) {
    if (kept.empty() || kept.back().row != group.row) {
      kept.push_back(std::move(group));
    } else if (time(group) > time(kept.back())) {
      kept.back() = std::move(group);
    }
  }
  samples.ops = std::move(kept);
}

std::vector<double> summed_times(const PointSamples& samples,
                                 const std::function<bool(const trace::Op&)>& chosen) {
  std::vector<double> sums;
  for (const OpSamples& op : samples.ops) {
    if (op.slowest_ns.empty() || !chosen(op.op)) continue;
    sums.resize(sums.empty() ? op.slowest_ns.size() : std::min(sums.size(), op.slowest_ns.size()));
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += op.slowest_ns[i];
  }
  return sums;
}

void visit_samples(const Run& run, trace::Range points, const std::function<void(PointSamples&)>& visit) {
  points.end = std::min(points.end, run.lead().points);
  if (!run.kept_samples()) run.kept_samples() = std::make_shared<KeptSamples>();
  KeptSamples& kept = *run.kept_samples();
  for (; points.begin < points.end && kept.by_point.contains(points.begin); ++points.begin) {
    PointSamples copy = kept.by_point.at(points.begin);
    visit(copy);
  }
  if (points.begin >= points.end) return;
  merge_points(run, points, [&](PointSamples& samples) {
    const std::size_t bytes = bytes_of(samples);
    if (bytes <= kept.room_bytes && kept.by_point.try_emplace(samples.point, samples).second)
      kept.room_bytes -= bytes;
    visit(samples);
  });
}

std::vector<PointSamples> read_samples(const Run& run, trace::Range points) {
  std::vector<PointSamples> all;
  visit_samples(run, points, [&](PointSamples& samples) { all.push_back(std::move(samples)); });
  return all;
}

std::vector<PointSamples> read_rank_samples(const Run& run, trace::Reader& rank, trace::Range points) {
  points.end = std::min(points.end, run.file(rank.header().rank).points);
  if (points.begin >= points.end) return {};
  if (run.backend() == "imported") return read_means(run, rank, points);
  const std::vector<trace::Batch> batches = read_batches(rank, points);
  Window window(run, points, batches);
  if (window.needs_members()) {
    window.add_members(rank, rank.read(window.member_columns()));
    window.close();
  }
  Merge merge(window);
  merge.add(rank);
  std::vector<PointSamples> all(window.points.size());
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = merge.samples(index);
  return all;
}

}  // namespace crosstalk::analysis
