#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cluster/placement.hpp"
#include "core/clock.hpp"
#include "core/error.hpp"
#include "job/printer.hpp"
#include "scenario/scenario.hpp"

namespace crosstalk::job {

struct Options {
  std::vector<std::string> command;  // for the record
  std::filesystem::path output;      // empty: a new ./crosstalk-run-TIME
  cluster::PlacementOptions placement;
  std::optional<int> iterations;
  Duration timeout = std::chrono::seconds(60);
  std::optional<Duration> time_limit;
  std::optional<Duration> soak;
  bool resume = false;
  bool resumable = false;           // the command has --resume
  std::vector<std::string> faults;  // as typed
};

/// Gives the scenarios of a job of `ranks` ranks. It runs on every rank once MPI has started, so that an
/// InputError is printed once for the whole job.
using Loader = std::function<std::vector<scenario::Scenario>(int ranks)>;

/// A whole job, from MPI's start to its end; once in a process, and before any thread starts. It prints its
/// own errors. After a hang or one rank's failure it saves the trace and ends the process instead of
/// returning.
ExitStatus run_job(const Options& options, const Loader& load, Printer& printer);

/// In place of run_job when the command line is wrong: prints `error` once for all ranks.
ExitStatus refuse_job(const InputError& error);

}  // namespace crosstalk::job
