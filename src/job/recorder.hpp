#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "trace/writer.hpp"

namespace crosstalk::job {

/// Where a launch takes up a rank's trace.
struct Continuation {
  std::optional<std::uint32_t> points;  // that stay; none for a new trace
  int launches = 0;                     // in this rank's file
  int launch = 0;                       // the row of this launch, the same on all ranks
};

/// A rank's trace, shared between the measuring thread and the watchdog's. After close() it ignores all
/// calls.
class Recorder {
 public:
  Recorder(const std::filesystem::path& folder, const trace::Header& header, const Continuation& from);

  /// Sets the `info` of this launch. Only what is set before the first publication counts.
  void describe(const std::string& info);
  /// Fills in the `launch` columns and queues the rows.
  void record(trace::Rows rows);
  [[nodiscard]] std::uint32_t points() const;
  [[nodiscard]] std::uint32_t ops() const;

  /// The time since the oldest unpublished point began: what a kill would lose.
  [[nodiscard]] Duration at_risk() const;
  /// Whether the next publications say that the run is complete.
  void set_complete(bool complete);
  void publish();
  /// Does nothing if another thread is at work on the trace.
  void publish_unless_busy();
  /// Publishes with `stall` as the last row.
  void close(const trace::Stall& stall);

 private:
  void publish_locked();

  mutable std::mutex mutex_;
  std::optional<trace::Writer> writer_;
  std::vector<trace::Launch> launches_;  // not yet written
  int launch_;
  bool complete_ = false;
  std::atomic<std::int64_t> oldest_ns_ = -1;
};

}  // namespace crosstalk::job
