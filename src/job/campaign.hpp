#pragma once

#include <optional>
#include <vector>

#include "cluster/clock_sync.hpp"
#include "cluster/telemetry.hpp"
#include "job/agenda.hpp"
#include "job/conclusions.hpp"
#include "job/dip_watch.hpp"
#include "job/folder.hpp"
#include "job/messages.hpp"
#include "job/resume.hpp"

namespace crosstalk::job {

/// What start-up has made.
struct Setting {
  const Options& options;
  const cluster::World& world;
  const cluster::Placement& placement;
  const Agenda& agenda;
  const OutputFolder& folder;
  const trace::Header& header;
  Guard& guard;
  Recorder& recorder;
  run::Executor& executor;
  Printer& printer;
};

/// Takes a job through its points: sweeps, follow-ups, verdicts and the cycles of a soak. All is collective.
class Campaign : Pinned {
 public:
  Campaign(const Setting& setting, History history);

  /// Measures until all is done or the ranks agree to stop, publishes, and says how it went.
  ExitStatus run();

 private:
  // These return false once the job is to stop.
  bool run_cycles();
  bool run_scenario(std::size_t index, History::Done done);
  bool run_points(std::span<const plan::Point> points, bool follow_up);
  bool run_point(const plan::Point& point, bool follow_up);
  bool checkpoint();

  void announce();
  void show_progress(const plan::Point& point);
  void watch_for_dips(const Measured& measured);
  std::span<cluster::Telemetry> meters_for(const plan::Point& point);
  void synchronise_clocks();
  void publish();
  ExitStatus finish(bool complete);
  void sum_up(bool complete, const std::string& reason) const;

  Setting job_;
  History history_;
  int cycle_;
  Tally tally_;
  std::size_t sweep_left_ = 0;  // points of the first cycle, when this launch began
  std::size_t sweep_done_ = 0;
  bool soak_over_ = false;
  std::int64_t start_ns_ = now_ns();
  std::int64_t synchronised_ns_ = 0;
  cluster::ClockSync clock_;
  std::optional<cluster::Nvml> nvml_;
  std::vector<cluster::Telemetry> meters_;
  Conclusions conclusions_;
  DipWatch dip_watch_;
  Progress progress_;
};

}  // namespace crosstalk::job
