#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/nvml.hpp"
#include "core/clock.hpp"
#include "trace/schema.hpp"

namespace crosstalk::cluster {

/// Reads a GPU's counters around each point. Nothing here is collective, and nothing throws. Without NVML,
/// or for a GPU that it does not know, every value is NaN.
///
///     const Nvml nvml;
///     Telemetry telemetry(nvml, gpu.uuid);
///     telemetry.begin();  ...measure...  telemetry.end(point_row, rows.telemetry);
///
/// Counters that start with "throttle_" are above zero if the GPU was slowed during the point.
class Telemetry {
 public:
  /// `nvml` must outlive this. `device` goes into the rows.
  Telemetry(const Nvml& nvml, const std::string& uuid, std::int32_t device = 0);

  void begin();
  /// Appends a row for each counter. Error counters take a query for every link. Where that would cost over
  /// 2% of the run, some points get no row for them, and the next row covers those points too.
  void end(std::uint32_t point, std::vector<trace::Telemetry>& rows);

 private:
  /// Cumulative fields that are read in one call. A counter is the sum of the fields with its name.
  struct Counters {
    std::vector<std::string> names;        // of the rows, even if the GPU has no field for one
    std::vector<nvml::FieldValue> fields;  // those that the GPU answers
    std::vector<std::size_t> name_of_field;
    std::vector<double> before;
  };
  struct Source {
    const char* name;
    nvml::Field field;
    unsigned scope = 0;
  };

  [[nodiscard]] Counters probe(const std::vector<Source>& sources) const;
  void append_growth(Counters& counters, std::uint32_t point, std::vector<trace::Telemetry>& rows) const;

  const Nvml* nvml_;
  nvml::Device* gpu_;
  std::int32_t device_;
  Counters throttling_;
  Counters errors_;
  std::int64_t errors_due_ns_ = 0;
  std::int64_t ended_ns_ = 0;
};

}  // namespace crosstalk::cluster
