#include "job/ending.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <utility>

#include "cluster/gpu_binding.hpp"
#include "cluster/launcher.hpp"
#include "job/folder.hpp"
#include "job/messages.hpp"

namespace crosstalk::job {
namespace {

using namespace std::chrono_literals;

/// How long others wait for a rank to notice the alarm, and how much longer for its trace.
Duration time_to_answer(int ranks) { return 1250ms + alarm_period(ranks); }
constexpr Duration time_to_save = 1500ms;

[[noreturn]] void exit_failed() { std::_Exit(std::to_underlying(ExitStatus::failure)); }

std::string own_account(const Circumstances& job, const trace::Stall& stall) {
  return fmt::format("rank {} on {}, in {}: {}", job.rank, job.host_of(job.rank),
                     trace::describe_place(stall), stall.message);
}

/// The last resort, for a disk or an MPI_Abort that hangs.
void exit_after(Duration time, std::string account) {
  std::thread([time, account = std::move(account)] {
    std::this_thread::sleep_for(time);
    say(account + "; ending without waiting any longer");
    exit_failed();
  }).detach();
}

/// A hang before the job had a folder: the ranks can still meet in one that is named after the launch.
void improvise_folder(Circumstances& job, const Options& options) {
  std::string launch = job.launch;
  if (launch.empty()) return;
  std::ranges::replace_if(launch, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  const std::filesystem::path folder =
      options.output.empty() ? "crosstalk-run-" + launch : options.output.string();
  if (options.resume) {
    std::filesystem::create_directories(folder);  // its traces are left as they are
  } else {
    // The lock is never given up, so that a rank that wakes later knows the folder for its own.
    const FolderLock* lock = std::make_unique<FolderLock>(folder, launch, job.rank, false).release();
    if (lock->holder() < 0) std::this_thread::sleep_for(300ms);
    if (lock->holder() < 0) return;
    const auto backend = options.placement.backend;
    const trace::Header header{launch, job.rank, job.size, job.host_of(job.rank),
                               backend ? cluster::name_of(*backend) : "auto"};
    job.recorder = std::make_shared<Recorder>(folder, header, Continuation{});
  }
  job.folder = folder;
  job.inquest.emplace(folder, launch);
  job.companions.resize(job.size);
  std::iota(job.companions.begin(), job.companions.end(), 0);
}

std::string chair_report(const Circumstances& job, const trace::Stall& own,
                         std::span<const trace::Witness> witnesses) {
  using Kind = trace::Blame::Kind;
  const trace::Blame blame = trace::assign_blame(witnesses);
  // Of a part of the ranks, those furthest behind may only be waiting.
  const bool partial = std::ssize(witnesses) < job.size;
  const bool certain =
      blame.kind == Kind::silent || blame.kind == Kind::error || (!partial && blame.kind != Kind::none);
  std::string report = !certain                    ? own_account(job, own)
                       : blame.kind == Kind::error ? blame.message
                                                   : fmt::format("{}: {}", own.message, blame.message);
  if (partial) {
    report += fmt::format(
        "\nOnly {} of {} ranks share this folder. Copy all rank files into one for 'crosstalk diagnose'.",
        witnesses.size(), job.size);
  }
  return report;
}

/// Returns whether every rank of the job has answered, and so will exit by itself.
bool chair_inquest(const Circumstances& job, const Options& options, const trace::Stall& own, bool saved) {
  std::vector<trace::Witness> witnesses;
  witnesses.reserve(job.companions.size());
  for (const int rank : job.companions) witnesses.push_back({rank, job.host_of(rank)});
  job.inquest->hear(witnesses, time_to_answer(job.size), time_to_answer(job.size) + time_to_save);
  const std::string report = chair_report(job, own, witnesses);
  say(report);
  if (saved) {
    say(fmt::format("the points measured so far are in {}{}", job.folder.string(),
                    options.resumable ? "; --resume continues the run" : ""));
  }
  job.inquest->close(report);
  return std::ranges::count_if(witnesses, [](const trace::Witness& w) { return w.stall.has_value(); }) ==
         job.size;
}

/// Returns whether `attempt` worked, and says why not, unless `stall` already does.
bool try_to(const Circumstances& job, const trace::Stall& stall, const std::function<void()>& attempt) {
  try {
    attempt();
    return true;
  } catch (const std::exception& error) {
    if (stall.message != error.what()) {
      say(fmt::format("rank {} on {} cannot save its trace: {}", job.rank, job.host_of(job.rank),
                      error.what()));
    }
    return false;
  }
}

}  // namespace

Circumstances before_mpi() {
  const cluster::Launcher launcher = cluster::find_launcher(cluster::current_environment());
  return {.rank = launcher.rank,
          .size = launcher.tasks,
          .launch = cluster::name_of_launch(),
          .host_of = [launcher](int rank) {
            return launcher.one_node || rank == launcher.rank ? cluster::host_name() : "";
          }};
}

Duration alarm_period(int ranks) { return std::min<Duration>(125ms * (1 + ranks / 1024), 1s); }

void end_early(Circumstances job, const Options& options, trace::Stall stall) {
  using Role = Inquest::Role;
  const Duration inquest_limit = time_to_answer(job.size) + time_to_save + 500ms;
  exit_after(inquest_limit + 1500ms, own_account(job, stall));
  if (!job.inquest && stall.cause == "timeout") try_to(job, stall, [&] { improvise_folder(job, options); });

  const Role role = job.inquest ? job.inquest->attend(job.rank, stall) : Role::impossible;
  if (role == Role::too_late) stall.cause = "frozen";
  if (role == Role::impossible) say(own_account(job, stall));
  const bool saved = job.recorder && try_to(job, stall, [&] { job.recorder->close(stall); });
  if (role == Role::chair || role == Role::witness) job.inquest->confirm_saved(job.rank);

  // Nobody exits before all have saved: mpirun kills the other ranks at the first exit.
  bool others_will_exit = job.size == 1;
  if (role == Role::chair) others_will_exit = chair_inquest(job, options, stall, saved);
  if (role == Role::witness) job.inquest->wait_until_closed(inquest_limit);
  if (role == Role::impossible && job.size > 1) std::this_thread::sleep_for(500ms);

  // srun leaves the other ranks running unless it is told.
  const bool must_tell = role == Role::chair || role == Role::impossible;
  if (must_tell && !others_will_exit && job.mpi_running)
    MPI_Abort(MPI_COMM_WORLD, std::to_underlying(ExitStatus::failure));
  exit_failed();
}

}  // namespace crosstalk::job
