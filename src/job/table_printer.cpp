#include "job/table_printer.hpp"

#include "analysis/summary/live.hpp"

namespace crosstalk::job {
namespace {

/// A row with the kinds of figure that the op will have. A wrong guess only costs an empty column, or a
/// second heading.
analysis::SummaryRow sketch_of(const plan::Point& point, std::uint32_t number, const plan::Op& op) {
  const auto figure_if = [](bool expected) { return expected ? std::optional(1.0) : std::nullopt; };
  return {.point = number,
          .scenario = point.scenario,
          .label = point.label,
          .op = op.name,
          .bytes = op.args.has("size") ? 1 : 0,
          .status = "ok",
          .time_us = 1,
          .time_from = point.ops.size() == 1 ? "batches" : "traced",
          .time_interval_us = Interval{1, 1},
          .p50_us = 1,
          .p99_us = 1,
          .algbw_gbps = figure_if(op.args.has("size")),
          .busbw_gbps = figure_if(op.args.has("via")),
          .tflops = figure_if(op.kind == "gemm" || op.kind == "fma"),
          .hop_ns = figure_if(op.kind == "chase"),
          .iteration_us = 1,
          .alone_us = figure_if(point.settings.isolate),
          .slowdown = figure_if(point.settings.isolate)};
}

}  // namespace

void TablePrinter::expect(std::span<const plan::Point> points) {
  std::vector<analysis::SummaryRow> sketch;
  for (std::uint32_t i = 0; i < points.size(); ++i) {
    for (const plan::Op& op : points[i].ops) sketch.push_back(sketch_of(points[i], i, op));
  }
  table_.expect(sketch);
}

void TablePrinter::print(const cluster::World& world, const Measured& measured) {
  analysis::PointArrays arrays = analysis::point_arrays(measured.rows, measured.first_op_row);
  std::int64_t* largest = arrays.largest.data();
  CROSSTALK_MPI_CALL(MPI_Reduce, world.is_root() ? MPI_IN_PLACE : largest,
                     world.is_root() ? largest : nullptr, static_cast<int>(arrays.largest.size()),
                     MPI_INT64_T, MPI_MAX, 0, world.comm());
  if (!world.is_root()) return;
  table_.print(analysis::summarise(measured.header, measured.rows, measured.first_op_row, arrays,
                                   measured.shared_gpu));
}

}  // namespace crosstalk::job
