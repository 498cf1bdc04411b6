#pragma once

// The summary of a point while the job runs. Ranks reduce flat arrays, so no samples are gathered:
//
//   PointArrays arrays = point_arrays(rows, first_op_row);        // on every rank
//   MPI_Reduce(arrays.largest, MPI_INT64_T, MPI_MAX)              // to rank 0
//   table.print(summarise(header, rows, first_op_row, arrays));   // on rank 0
//
// The groups of a split op share one row, and there is no waiting or transfer, which need the clock's next
// synchronisation. Every other figure is the one that `summary` gives later.

#include <cstdint>
#include <vector>

#include "analysis/summary/summary.hpp"
#include "trace/schema.hpp"

namespace crosstalk::analysis {

/// Each array has the same length on every rank.
struct PointArrays {
  std::vector<std::int64_t> largest;  // reduce by MAX
  /// The duration of each row of `batches`. summarise() does not need it; `coll -a` reduces it by MIN, MAX or
  /// SUM, or keeps rank 0's, for batch_time_us().
  std::vector<std::int64_t> batch_ns;
};

/// `rows` holds one point, as the executor gives it, with its telemetry. Its ops start at `first_op_row`.
PointArrays point_arrays(const trace::Rows& rows, std::uint32_t first_op_row);

/// From this rank's `rows` and the reduced arrays.
std::vector<SummaryRow> summarise(const trace::Header& header, const trace::Rows& rows,
                                  std::uint32_t first_op_row, const PointArrays& reduced,
                                  bool shared_gpu = false);

/// The median time per iteration of the quiet batches with all lanes together, if there are any, with
/// `batch_ns` in place of their durations. After a SUM, divide it by the number of ranks.
std::optional<double> batch_time_us(const trace::Rows& rows, const std::vector<std::int64_t>& batch_ns);

}  // namespace crosstalk::analysis
