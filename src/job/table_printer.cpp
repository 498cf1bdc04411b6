#include "job/table_printer.hpp"

#include <algorithm>

#include "analysis/summary/live.hpp"
#include "analysis/summary/output.hpp"

namespace crosstalk::job {

void TablePrinter::expect(std::span<const plan::Point> points) {
  std::size_t width = 0;
  for (const plan::Point& point : points) width = std::max(width, analysis::text_width(point.label));
  table_.expect_labels(width);
}

void TablePrinter::print(const cluster::World& world, const Measured& measured) {
  analysis::PointArrays arrays = analysis::point_arrays(measured.rows, measured.first_op_row);
  std::int64_t* largest = arrays.largest.data();
  cluster::check_mpi(
      MPI_Reduce(world.is_root() ? MPI_IN_PLACE : largest, world.is_root() ? largest : nullptr,
                 static_cast<int>(arrays.largest.size()), MPI_INT64_T, MPI_MAX, 0, world.comm()),
      "MPI_Reduce");
  if (!world.is_root()) return;
  table_.print(analysis::summarise(measured.header, measured.rows, measured.first_op_row, arrays,
                                   measured.shared_gpu));
}

}  // namespace crosstalk::job
