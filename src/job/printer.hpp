#pragma once

#include <cstdint>
#include <span>

#include "cluster/placement.hpp"
#include "cluster/world.hpp"
#include "core/handle.hpp"
#include "plan/point.hpp"
#include "trace/schema.hpp"

namespace crosstalk::job {

/// A point that has just been recorded, as one rank saw it.
struct Measured {
  const trace::Header& header;
  const plan::Point& point;
  const trace::Rows& rows;  // one row of `points`, and those that belong to it
  std::uint32_t first_op_row;
  bool shared_gpu;
};

/// Writes results to standard output as they come. Every rank makes the same calls, so the methods may be
/// collective, and only rank 0 should print.
class Printer : Pinned {
 public:
  virtual ~Printer() = default;
  /// Once, before the first point.
  virtual void begin(const cluster::World& /*world*/, const cluster::Placement& /*placement*/) {}
  /// The points that come next.
  virtual void expect(std::span<const plan::Point> /*points*/) {}
  virtual void print(const cluster::World& world, const Measured& measured) = 0;
  /// Once, after the last point, unless the job failed.
  virtual void end(const cluster::World& /*world*/) {}
};

}  // namespace crosstalk::job
