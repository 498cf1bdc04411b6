#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "run/batch.hpp"
#include "trace/schema.hpp"

namespace crosstalk::run {

/// Turns what a point's batches saw into rows of the trace.
class Recording : Pinned {
 public:
  Recording(Stage& stage, std::span<const Program> programs, std::uint32_t point_row,
            std::uint32_t first_op_row);

  void add_quiet(int variant, int iterations, Batch::Time time);
  void add_traced(int variant, Batch& batch, Batch::Time time);
  /// Forgets a variant's quiet batches, which turned out too short.
  void drop_quiet(int variant);
  [[nodiscard]] std::int64_t traced_iterations(int variant) const { return traced_[variant]; }

  /// The clocks must have been read since the last batch. `point` needs only its outcome filled in.
  trace::Rows finish(trace::Point point);

 private:
  [[nodiscard]] std::uint32_t row(int variant, int instruction, int local) const;
  [[nodiscard]] trace::Op op_row(int variant, int instruction, int local) const;
  void add_threads(int variant, const Batch& batch);
  void move_to_host_clock();

  Stage& stage_;
  std::span<const Program> programs_;
  std::uint32_t point_row_;
  std::vector<std::uint32_t> first_rows_;  // by variant
  std::vector<std::uint32_t> traced_;
  std::int64_t begin_ns_ = now_ns();
  trace::Rows rows_;
};

}  // namespace crosstalk::run
