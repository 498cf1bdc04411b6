#pragma once

// Merges the ranks of some points, one file at a time. Private to analysis/summary.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "analysis/summary/layout.hpp"
#include "analysis/summary/meetings.hpp"
#include "analysis/summary/samples.hpp"

namespace crosstalk::analysis {

/// Consecutive points, as all ranks have them. It points into the run and the batches.
struct Window {
  struct Point : PointLayout {
    using PointLayout::PointLayout;
    std::uint32_t row = 0;
    std::uint32_t first_op = 0;
    std::vector<Meetings> meetings;  // by slot
  };

  /// `batches` are sorted by point, and include those of `range`, which is not empty.
  Window(const Run& of, trace::Range rows, std::span<const trace::Batch> batches);

  /// If so, give every file to add_members(), and then call close(), before merging.
  [[nodiscard]] bool needs_members() const;
  [[nodiscard]] trace::Selection member_columns() const;
  void add_members(const trace::Reader& file, const trace::Part& rows);
  void close();

  const Run* run;
  trace::Range range;
  std::vector<Point> points;
};

/// An upper bound on what a Merge holds for a point, in bytes.
std::uint64_t merge_cost(const PointLayout& point, int world_size);

/// One iteration of one op, over the devices of a set.
struct Extremes {
  std::int64_t duration_ns = no_time;
  std::int64_t first_start_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_start_ns = no_time;
  std::int64_t last_end_ns = no_time;
};

struct SetTotals {
  int devices = 0;  // that have events
  int detail_rank = std::numeric_limits<int>::max();
  trace::Op work{.group_size = 0};  // the work columns, and the detail of the lowest rank that has one
  std::vector<Extremes> iterations;
  std::vector<std::int64_t> batch_ns;  // only for an op of several sets
};

struct PointTotals {
  PointSamples facts;  // without variants and ops
  bool clocks_known = true;
  std::vector<std::int64_t> batch_ns;
  std::vector<std::vector<SetTotals>> sets;  // by slot and set
};

class Merge {
 public:
  explicit Merge(const Window& window);

  /// Throws InputError if the file does not agree with the window.
  void add(trace::Reader& file);
  void add(Merge other);
  /// Of the window's point number `index`.
  [[nodiscard]] PointSamples samples(std::size_t index) const;

 private:
  const Window* window_;
  std::vector<PointTotals> points_;
};

}  // namespace crosstalk::analysis
