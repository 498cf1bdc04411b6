#include "analysis/summary/means.hpp"

#include <algorithm>
#include <mutex>

namespace crosstalk::analysis {
namespace {

std::vector<PointSamples> without_means(trace::Range points) {
  std::vector<PointSamples> all(points.end - points.begin);
  for (std::uint32_t row = points.begin; row < points.end; ++row) all[row - points.begin].point = row;
  return all;
}

trace::Part read_mean_columns(trace::Reader& file, trace::Range points) {
  return file.read({.tables = {"ops/group_size", "batches/iterations", "batches/duration_ns"},
                    .points = points,
                    .only_own_ops = true});
}

void add_means(const Run& run, const trace::Part& rows, trace::Range points, std::vector<PointSamples>& all) {
  for (const trace::Op& own : rows.ops) {
    const auto shared = run.ops_of(own.point);
    PointSamples& samples = all.at(own.point - points.begin);
    if (shared.empty() || samples.ranks++ > 0) continue;
    OpSamples op{.row = run.op_rows(own.point).begin, .op = shared.front()};
    op.op.group_size = own.group_size;
    for (const trace::Batch& batch :
         std::ranges::equal_range(rows.batches, own.point, {}, &trace::Batch::point)) {
      if (batch.iterations > 0) op.quiet_ns.push_back(batch.mean_ns());
    }
    samples.variants = {{.quiet_ns = op.quiet_ns}};
    samples.ops = {std::move(op)};
  }
}

}  // namespace

std::vector<PointSamples> read_means(const Run& run, trace::Reader& file, trace::Range points) {
  std::vector<PointSamples> all = without_means(points);
  add_means(run, read_mean_columns(file, points), points, all);
  return all;
}

std::vector<PointSamples> read_means(const Run& run, trace::Range points) {
  std::vector<PointSamples> all = without_means(points);
  std::mutex mutex;
  run.visit_files([&](trace::Reader& file, std::size_t /*worker*/) {
    const trace::Part rows = read_mean_columns(file, points);
    const std::scoped_lock lock(mutex);
    add_means(run, rows, points, all);
  });
  return all;
}

}  // namespace crosstalk::analysis
