#pragma once

// How a rank ends when the job cannot stop in step: after a hang, an error, or a signal in a long batch.

#include <memory>
#include <optional>
#include <vector>

#include "job/inquest.hpp"
#include "job/job.hpp"
#include "job/recorder.hpp"

namespace crosstalk::job {

/// What a rank knows of its job. It grows during start-up.
struct Circumstances {
  int rank = 0;
  int size = 1;
  std::string launch;                            // the launcher's name for it, or ""
  std::function<std::string(int rank)> host_of;  // "" if unknown
  bool mpi_running = false;
  std::filesystem::path folder;
  std::optional<Inquest> inquest;
  std::vector<int> companions;  // the ranks that write to the same folder
  std::shared_ptr<Recorder> recorder;
};

/// From the launcher's variables alone. Call it before there are threads: MPI changes the environment.
Circumstances before_mpi();

/// How often a rank that is waiting looks whether an inquest has been opened.
Duration alarm_period(int ranks);

/// Saves the trace, takes part in the inquest, and exits with status 3, within a few seconds whatever hangs.
[[noreturn]] void end_early(Circumstances job, const Options& options, trace::Stall stall);

}  // namespace crosstalk::job
