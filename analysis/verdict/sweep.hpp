#pragma once

// The points that a verdict is about.

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary/samples.hpp"
#include "analysis/verdict/fields.hpp"
#include "analysis/verdict/figure.hpp"
#include "analysis/verdict/place.hpp"
#include "analysis/verdict/verdict.hpp"

namespace crosstalk::analysis {

/// The trace cannot answer the question. The message, a sentence, becomes the verdict.
struct NoVerdict : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A point that is ok and has times.
struct Measured {
  std::uint32_t row = 0;
  Place place;
  PointSamples samples;  // of each op, only its slowest group
};

/// Points that differ only on the axes under comparison, in the order of the sweep.
struct Contest {
  Place place;  // on the other axes
  std::vector<const Measured*> points;
};

class Sweep {
 public:
  /// The points of the scenario's first pass that `where` selects.
  Sweep(const Run& run, std::string_view scenario, const Names& where);

  [[nodiscard]] const Run& run() const { return *run_; }
  [[nodiscard]] const std::vector<Measured>& points() const { return points_; }
  /// The fresh measurements of a point that a verdict asked for, in their order.
  [[nodiscard]] std::vector<const Measured*> repeats(const Measured& measured) const;
  [[nodiscard]] std::vector<std::uint32_t> rows() const;
  [[nodiscard]] std::vector<Place> places() const;
  [[nodiscard]] const trace::Point& point(const Measured& measured) const {
    return run_->points()[measured.row];
  }

  [[nodiscard]] std::vector<Contest> contests(const Names& axes) const;
  /// The label of the point on `axes`, even if --set has left them one value.
  [[nodiscard]] std::string setting(const Measured& measured, const Names& axes) const;

  /// Sentences on what was not measured, and on what stood in for GPUs.
  [[nodiscard]] std::vector<std::string> caveats() const;

 private:
  const Run* run_;
  std::vector<Measured> points_;
  std::vector<Measured> follow_ups_;
  std::vector<std::uint32_t> unmeasured_;
};

/// The times per iteration that give the headline: of quiet batches if there are any. Empty if the point
/// has no such variant.
std::vector<double> iteration_times(const PointSamples& samples, std::string_view variant = "");
std::vector<Figure> iteration_figures(const Contest& contest);
std::vector<Place> places_of(std::span<const Contest> contests);

/// The entries of "lanes" in the point's settings.
std::vector<Fields> lanes_of(const trace::Point& point);
/// Whether the lanes have SMs of their own. They keep to those also when they run alone.
bool has_partitioned_lanes(const trace::Point& point);

/// Adds "SCOPE, STATEMENT." to the sentences and "SCOPE: ANSWER" to the answers.
void conclude(Verdict& verdict, std::string_view scope, std::string_view answer, std::string_view statement);

}  // namespace crosstalk::analysis
