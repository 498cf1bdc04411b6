#pragma once

// The rows of one point on one rank, arranged by op and on the common clock.

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/summary/run.hpp"
#include "analysis/verdict/spans.hpp"

namespace crosstalk::analysis {

/// One op of one variant on one device. Each table is sorted by iteration.
struct Track {
  const trace::Op* op = nullptr;  // the lead's row; the members below are this rank's
  std::int64_t bytes = 0;
  std::int64_t count = 0;
  double alg_bytes = 0;
  double flops = 0;
  int group = 0;
  bool collective = false;  // it involves its whole group, and has no peers of its own
  std::vector<int> sends_to;
  std::vector<int> receives_from;

  std::vector<trace::Event> events;
  std::vector<trace::Call> calls;
  std::vector<trace::Handoff> handoffs;
  std::vector<trace::Residency> residency;

  /// Whether it belongs to the variant with all lanes.
  [[nodiscard]] bool together() const { return op->variant.empty(); }
  [[nodiscard]] bool moves_data() const { return op->role == "communication" || op->role == "copy"; }
  /// Null if it did not run in that iteration.
  [[nodiscard]] const trace::Event* event(std::int64_t iteration) const;
};

struct Timeline {
  int rank = 0;
  int devices = 1;
  std::uint32_t first_op = 0;  // the row of /ops of tracks[0]
  std::vector<Track> tracks;
  std::vector<trace::Batch> batches;   // with all lanes together
  std::vector<trace::Thread> threads;  // likewise
  double device_clock_error_ns = 0;

  /// The job-wide device that runs a track.
  [[nodiscard]] int device_of(const Track& track) const { return (rank * devices) + track.op->device; }
  /// When the chosen ops ran on a device, with all lanes together.
  [[nodiscard]] std::vector<Span> spans(int device, const std::function<bool(const Track&)>& chosen) const;
};

inline Span on_device(const trace::Event& event) {
  return {event.start_ns, event.start_ns + event.duration_ns};
}
inline Span on_host(const trace::Event& event) { return {event.issue_ns, event.issue_ns + event.api_ns}; }

/// About as many events as are worth holding at once.
constexpr std::uint64_t events_in_memory = 2'000'000;

struct TimelineVisitor {
  /// Tables to read besides events and batches: "calls", "handoffs", "residency", "threads", "telemetry".
  std::vector<std::string_view> tables;
  /// Each column costs time in every file, so a visitor may do without some of these. An event always has its
  /// iteration, start and duration.
  std::vector<std::string_view> columns = {"ops/bytes",    "ops/count",         "ops/alg_bytes", "ops/group",
                                           "ops/sends_to", "ops/receives_from", "events",        "batches"};
  /// Leaves empty the tracks of lanes that ran alone.
  bool together_only = false;
  /// `rank` keeps nothing for each rank, so a large job's points need not come a few at a time.
  bool sums_ranks = false;
  /// For each point, by its index in `points`, and each rank that has it. One call at a time.
  std::function<void(std::size_t index, Timeline&)> rank;
  /// Optional: all ranks of the point have been seen. Unless `sums_ranks`, between two of these calls come
  /// the timelines of at most events_in_memory events (eight times that in a large job), or of one point.
  std::function<void(std::size_t index)> done;
};

/// `points` are ascending rows of /points.
void visit_timelines(const Run& run, std::span<const std::uint32_t> points, const TimelineVisitor& visitor);

}  // namespace crosstalk::analysis
