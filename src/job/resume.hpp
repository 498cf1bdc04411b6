#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "job/guard.hpp"
#include "job/recorder.hpp"

namespace crosstalk::job {

/// Points by status.
struct Tally {
  std::int64_t ok = 0;
  std::int64_t unsupported = 0;
  std::int64_t failed = 0;

  void add(const trace::Point& point);
  [[nodiscard]] std::int64_t measured() const { return ok + failed; }
  [[nodiscard]] std::int64_t total() const { return measured() + unsupported; }
};

/// What earlier launches have done. A new run has the default.
struct History {
  struct Done {
    std::size_t sweep = 0;
    std::size_t follow_ups = 0;
  };

  int cycle = 0;                     // the last that was begun
  std::map<std::string, Done> done;  // in that cycle, by scenario
  /// Of matched loads: by scenario and params, then by op.
  std::map<std::pair<std::string, std::string>, std::map<std::string, std::int64_t>> passes;
  Tally tally;
  Duration elapsed{};  // from the first point to the last of each launch
};

History history_of(std::span<const trace::Point> points);

struct Resumption {
  std::string run_id;  // "" if there is no run to continue
  Continuation continuation;
  History history;
};

/// Collective. Finds the points that every rank finished. Throws JobError if the folder's run is not one of
/// these `scenarios` with this header's ranks and back end.
Resumption find_resumption(const cluster::World& world, Guard& guard, const std::filesystem::path& folder,
                           const trace::Header& header, std::span<const trace::Scenario> scenarios);

}  // namespace crosstalk::job
