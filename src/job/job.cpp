#include "job/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "cluster/gpu_binding.hpp"
#include "cluster/launch_info.hpp"
#include "core/json_text.hpp"
#include "core/plural.hpp"
#include "job/campaign.hpp"
#include "job/table_printer.hpp"

namespace crosstalk::job {
namespace {

/// Loading libraries and opening drivers takes a moment even where --timeout is very short.
constexpr Duration start_up_allowance = std::chrono::seconds(1);
constexpr Duration longest_planning = std::chrono::minutes(30);

/// Owns all that a job makes, so that an exception unwinds through no collective destructor.
class Job : Pinned {
 public:
  explicit Job(const Options& options) : options_(options), guard_(options) {}

  ExitStatus run(const Loader& load, Printer& printer) {
    try {
      start_mpi();
    } catch (const InputError& error) {
      say(error.what());
      return ExitStatus::usage;
    } catch (const std::exception& error) {
      guard_.abandon("error", error.what());
    }
    try {
      const ExitStatus status = measure(load, printer);
      shut_down();
      return status;
    } catch (const std::exception& error) {
      guard_.abandon("error", error.what());
    }
  }

 private:
  void start_mpi() {
    guard_.step("start-up", start_up_allowance);
    const cluster::World* world = &world_.emplace();
    guard_.learn([&](Circumstances& job) {
      job.rank = world->rank();
      job.size = world->size();
      job.host_of = [world](int rank) { return world->host_of(rank); };
      job.mpi_running = true;
    });
  }

  ExitStatus measure(const Loader& load, Printer& printer) {
    try {
      read_input(load);
      guard_.step("start-up", start_up_allowance);
      placement_ = cluster::place(*world_, options_.placement);
      History history = open_trace();
      greet(history);
      start_executor();
      const Setting setting{options_, *world_, placement_, *agenda_,   *folder_,
                            header_,  guard_,  *recorder_, *executor_, printer};
      return Campaign(setting, std::move(history)).run();
    } catch (const cluster::JobError& error) {
      if (world_->is_root()) say(error.what());
      return error.status;
    }
  }

  void read_input(const Loader& load) {
    const cluster::World& world = *world_;
    guard_.step("start-up");
    world.require_same("builds of Crosstalk", cluster::build_name(), "Give all nodes the same program file.");
    guard_.step("start-up");
    world.together([&] {
      plan_points(load(world.size()));
      for (const std::string& fault : options_.faults)
        faults_.push_back(run::parse_fault(fault, world.size()));
    });
    world.require_same("scenarios", agenda_->identity(), "Give all ranks the same files and --set values.");
    world.require_same(
        "options",
        fmt::format("iterations={} soak={} resume={} inject=[{}]", options_.iterations.value_or(0),
                    options_.soak.has_value(), options_.resume, fmt::join(options_.faults, " ")),
        "Give all ranks the same command line.");
  }

  /// Planning waits for nothing, so it is only ever long. Other ranks may need as long again.
  void plan_points(std::vector<scenario::Scenario> scenarios) {
    guard_.step("start-up", longest_planning);
    const std::int64_t start_ns = now_ns();
    try {
      agenda_.emplace(std::move(scenarios), world_->size());
    } catch (...) {
      guard_.step("start-up", since(start_ns));
      throw;
    }
    guard_.step("start-up", since(start_ns));
  }

  History open_trace() {
    const cluster::World& world = *world_;
    guard_.step("start-up");
    const OutputFolder& folder = folder_.emplace(world, options_.output, options_.resume);
    guard_.learn([&](Circumstances& job) {
      job.folder = folder.path();
      job.inquest.emplace(folder.path(), folder.launch_id());
      job.companions = folder.companions();
    });
    header_ = {folder.launch_id(), world.rank(), world.size(), world.host(),
               cluster::name_of(placement_.backend)};
    Resumption resumption;
    if (options_.resume) resumption = find_resumption(world, guard_, folder.path(), header_, agenda_->rows());
    if (!resumption.run_id.empty()) header_.run_id = resumption.run_id;
    guard_.together(world, "start-up", [&] {
      recorder_ = std::make_shared<Recorder>(folder.path(), header_, resumption.continuation);
      if (resumption.run_id.empty()) recorder_->record({.scenarios = agenda_->rows()});
      recorder_->describe(launch_info());
    });
    guard_.learn([&](Circumstances& job) { job.recorder = recorder_; });
    return resumption.history;
  }

  [[nodiscard]] std::string launch_info() const {
    nlohmann::json info =
        cluster::describe_launch(*world_, placement_, run::library_versions(placement_.backend));
    info["command"] = options_.command;
    info["faults"] = options_.faults;
    return json_text(info);
  }

  void greet(const History& history) const {
    if (!world_->is_root()) return;
    const std::string device = placement_.gpus.empty() ? "the CPU device" : placement_.gpus.front().name;
    say(fmt::format("{} with {} on {}, using {}{}", count_of(std::ssize(agenda_->points()), "point"),
                    count_of(world_->size(), "rank"), count_of(world_->nodes(), "node"), device,
                    placement_.shared_gpu ? ", shared between ranks" : ""));
    for (const std::string& warning : scenario::warnings_of(agenda_->scenarios())) say("warning: " + warning);
    for (const std::string& warning : placement_.warnings) say("warning: " + warning);
    if (options_.resume)
      say(fmt::format("resuming after {}", count_of(history.tally.total(), "finished point")));
  }

  void start_executor() {
    guard_.step("start-up", start_up_allowance);
    executor_ =
        std::make_unique<run::Executor>(run::ExecutorOptions{.world = world_->comm(),
                                                             .node_of_rank = world_->node_of_rank(),
                                                             .backend = placement_.backend,
                                                             .gpus = placement_.gpus,
                                                             .ranks_per_device = placement_.ranks_per_device,
                                                             .share_gpu = placement_.shared_gpu,
                                                             .iterations = options_.iterations,
                                                             .timeout = options_.timeout,
                                                             .faults = faults_},
                                        guard_);
    guard_.together(*world_, "start-up", [&] {
      // Again, now that the executor has set its variables.
      recorder_->describe(launch_info());
      recorder_->publish();
    });
  }

  void shut_down() {
    guard_.leave_point();
    guard_.step("shut-down", start_up_allowance);
    executor_.reset();
    guard_.step("shut-down");
    world_->barrier();
    guard_.learn([](Circumstances& job) { job.mpi_running = false; });
    guard_.step("shut-down");
    world_->finalize();
  }

  const Options& options_;
  std::optional<cluster::World> world_;
  std::optional<Agenda> agenda_;
  std::vector<run::Fault> faults_;
  cluster::Placement placement_;
  std::optional<OutputFolder> folder_;
  trace::Header header_;
  std::shared_ptr<Recorder> recorder_;
  Guard guard_;  // after what its thread uses
  std::unique_ptr<run::Executor> executor_;
};

}  // namespace

ExitStatus run_job(const Options& options, const Loader& load, Printer& printer) {
  cluster::prepare_process();
  return Job(options).run(load, printer);
}

ExitStatus refuse_job(const InputError& error) {
  if (before_mpi().size == 1) throw error;
  TablePrinter unused;
  return run_job({}, [&](int) -> std::vector<scenario::Scenario> { throw error; }, unused);
}

}  // namespace crosstalk::job
