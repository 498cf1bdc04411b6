#include "job/campaign.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/summary/output.hpp"
#include "core/plural.hpp"
#include "plan/plan.hpp"

namespace crosstalk::job {
namespace {

/// Clocks wander from a straight line by far less than a microsecond in this time.
constexpr Duration synchronise_period = std::chrono::milliseconds(200);

std::string point_name(const plan::Point& point) {
  return analysis::printable(point.label.empty() ? point.scenario : point.scenario + " " + point.label);
}

std::string describe_tally(const Tally& tally) {
  std::string text = count_of(tally.ok, "point") + " measured";
  if (tally.unsupported > 0) text += fmt::format(", {} unsupported", tally.unsupported);
  if (tally.failed > 0) text += fmt::format(", {} failed", tally.failed);
  return text;
}

std::span<const plan::Point> after_first(std::span<const plan::Point> points, std::size_t count) {
  return points.subspan(std::min(count, points.size()));
}

}  // namespace

Campaign::Campaign(const Setting& setting, History history)
    : job_(setting),
      history_(std::move(history)),
      cycle_(history_.cycle),
      tally_(history_.tally),
      sweep_left_(job_.agenda.points().size()),
      clock_(job_.world),
      conclusions_(job_.world, job_.guard, job_.folder.path()),
      dip_watch_(job_.world, job_.header, job_.header.backend == "cpu" || job_.placement.shared_gpu),
      progress_(false) {
  for (const auto& [name, done] : history_.done) sweep_left_ -= done.sweep;
  for (const plan::Point& point : job_.agenda.points()) {
    const auto passes = history_.passes.find({point.scenario, point.params});
    if (passes != history_.passes.end()) job_.executor.recall(point, passes->second);
  }
  // A GPU answers one query at a time, a millisecond each, so of the ranks that share it only one asks.
  if (!job_.placement.gpus.empty() && !job_.placement.guest) nvml_.emplace();
}

ExitStatus Campaign::run() {
  announce();
  progress_ = Progress(job_.world.is_root());  // its estimate leaves the announcing out
  job_.printer.begin(job_.world, job_.placement);
  const bool finished = run_cycles();
  progress_.hide();
  return finish(finished || (soak_over_ && cycle_ > 0));
}

void Campaign::announce() {
  job_.guard.step("set-up");
  const std::span<const plan::Point> points = job_.agenda.points();
  const std::vector<std::string> refusals = job_.executor.expect(points);
  if (!job_.world.is_root()) return;
  constexpr int most_named = 5;
  int refused = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (refusals[i].empty() || ++refused > most_named) continue;
    say(fmt::format("{} will be unsupported: {}", point_name(points[i]), refusals[i]));
  }
  if (refused > most_named)
    say(fmt::format("{} will not fit in memory either", count_of(refused - most_named, "more point")));
}

bool Campaign::run_cycles() {
  for (;; ++cycle_) {
    for (std::size_t i = 0; i < job_.agenda.scenarios().size(); ++i) {
      if (!run_scenario(i, history_.done[job_.agenda.rows()[i].name])) return false;
    }
    history_.done.clear();
    if (!job_.options.soak || soak_over_ || tally_.measured() == 0) return true;
  }
}

bool Campaign::run_scenario(std::size_t index, History::Done done) {
  if (!run_points(after_first(job_.agenda.points_of(index), done.sweep), false)) return false;
  const scenario::Scenario& scenario = job_.agenda.scenarios()[index];
  const std::string& name = scenario.source.name;
  if (scenario.verdicts.empty() || cycle_ > 0) return true;
  progress_.hide();
  if (std::ssize(job_.folder.companions()) < job_.world.size()) {
    if (job_.world.is_root()) {
      say(
          fmt::format("no verdicts for '{}', because the nodes do not share the output folder. Copy all rank "
                      "files into one for 'crosstalk summary'.",
                      name));
    }
    return true;
  }
  synchronise_clocks();
  publish();
  const std::vector<std::string> wanted = conclusions_.follow_ups(name);
  std::vector<plan::Point> points;
  job_.guard.together(job_.world, "set-up", [&] {
    for (const std::string& params : wanted)
      points.push_back(plan::plan_point(scenario, params, job_.world.size()));
  });
  if (points.size() > done.follow_ups) {
    if (job_.world.is_root())
      say(fmt::format("measuring {} afresh to confirm", count_of(points.size() - done.follow_ups, "point")));
    if (!run_points(after_first(points, done.follow_ups), true)) return false;
    progress_.hide();
    synchronise_clocks();
    publish();
  }
  conclusions_.print_verdicts(name);
  return true;
}

bool Campaign::run_points(std::span<const plan::Point> points, bool follow_up) {
  if (points.empty()) return true;
  job_.printer.expect(points);
  for (const plan::Point& point : points) {
    if (!checkpoint() || !run_point(point, follow_up)) return false;
  }
  return true;
}

bool Campaign::checkpoint() {
  enum : unsigned { stop = 1, soak_over = 2, synchronise = 4, save = 8 };
  const std::optional<Duration>& soak = job_.options.soak;
  // One reduction settles all four, so that ranks act together and no write falls into another's timing.
  unsigned wishes = 0;
  if (!job_.guard.stop_reason().empty()) wishes |= stop;
  if (soak && history_.elapsed + since(start_ns_) >= *soak) wishes |= soak_over;
  if (synchronised_ns_ == 0 || since(synchronised_ns_) > synchronise_period) wishes |= synchronise;
  if (job_.recorder.at_risk() > publish_between_points) wishes |= save | synchronise;
  job_.guard.step("set-up");
  CROSSTALK_MPI_CALL(MPI_Allreduce, MPI_IN_PLACE, &wishes, 1, MPI_UNSIGNED, MPI_BOR, job_.world.comm());
  soak_over_ = (wishes & soak_over) != 0;
  if ((wishes & stop) != 0 || (soak_over_ && cycle_ > 0)) return false;
  if ((wishes & synchronise) != 0) synchronise_clocks();
  if ((wishes & save) != 0) publish();
  return true;
}

bool Campaign::run_point(const plan::Point& point, bool follow_up) {
  const std::uint32_t row = job_.recorder.points();
  const std::uint32_t first_op_row = job_.recorder.ops();
  job_.guard.enter_point(row, point, point_name(point));
  show_progress(point);
  const std::span<cluster::Telemetry> meters = meters_for(point);
  for (cluster::Telemetry& meter : meters) meter.begin();
  std::optional<trace::Rows> rows = job_.executor.measure(point, row, first_op_row);
  if (!rows) return false;
  trace::Point& result = rows->points.front();
  if (result.status != "unsupported") {
    for (cluster::Telemetry& meter : meters) meter.end(row, rows->telemetry);
  }
  result.follow_up = follow_up ? 1 : 0;
  result.cycle = cycle_;
  tally_.add(result);
  if (!follow_up) ++sweep_done_;
  // A copy, and before printing, which is collective: the point is safe if another rank hangs from here on.
  job_.recorder.record(*rows);
  const Measured measured{job_.header, point, *rows, first_op_row, job_.placement.shared_gpu};
  if (cycle_ == 0 || result.status == "failed") {
    progress_.hide();
    job_.guard.step("reporting");
    job_.printer.print(job_.world, measured);
  }
  if (job_.options.soak && !follow_up) watch_for_dips(measured);
  job_.guard.leave_point();
  return true;
}

void Campaign::show_progress(const plan::Point& point) {
  if (!job_.world.is_root()) return;
  if (const std::optional<Duration>& soak = job_.options.soak) {
    const std::chrono::duration<double> left = std::max<Duration>(*soak - history_.elapsed, Duration(1));
    progress_.show(since(start_ns_) / left, fmt::format("cycle {}, {}", cycle_, point_name(point)));
  } else {
    progress_.show(
        static_cast<double>(sweep_done_) / static_cast<double>(std::max<std::size_t>(sweep_left_, 1)),
        point_name(point));
  }
}

void Campaign::watch_for_dips(const Measured& measured) {
  job_.guard.step("reporting");
  const auto index = static_cast<std::size_t>(&measured.point - job_.agenda.points().data());
  const std::string news = dip_watch_.observe(index, measured);
  if (news.empty()) return;
  progress_.hide();
  say(fmt::format("{}, {:.1f} s into the run, in cycle {} of {}: {}", utc_now(),
                  std::chrono::duration<double>(history_.elapsed + since(start_ns_)).count(), cycle_,
                  point_name(measured.point), news));
}

std::span<cluster::Telemetry> Campaign::meters_for(const plan::Point& point) {
  if (!nvml_) return {};
  const std::vector<device::Gpu>& gpus = job_.placement.gpus;
  const int devices = point.settings.devices;
  const int used = devices <= std::ssize(gpus) ? devices : 1;  // otherwise they are partitions of the first
  for (auto i = static_cast<int>(meters_.size()); i < used; ++i)
    meters_.emplace_back(*nvml_, gpus[i].uuid, i);
  return std::span(meters_).first(used);
}

void Campaign::synchronise_clocks() {
  job_.guard.step("synchronising clocks");
  const cluster::ClockReading reading = clock_.measure();
  job_.recorder.record({.clock = {{reading.local_ns, reading.offset_ns, reading.error_ns}}});
  synchronised_ns_ = now_ns();
}

void Campaign::publish() {
  job_.guard.together(job_.world, "saving", [&] { job_.recorder.publish(); });
}

ExitStatus Campaign::finish(bool complete) {
  const cluster::World& world = job_.world;
  synchronise_clocks();
  const bool interrupted = !complete && world.any(job_.guard.interrupted());
  const std::string reason = world.first(job_.guard.stop_reason());
  // Either every rank records the stop or none does: a rank without the record passes for dead.
  if (world.any(job_.guard.take_over_stop()) || !complete) {
    trace::Stall stall = job_.guard.stall("stopped", "stopped by " + reason);
    stall.phase = stall.point < 0 ? "set-up" : "measuring";
    job_.recorder.record({.stalls = {stall}});
  }
  job_.guard.leave_point();
  job_.recorder.set_complete(complete);
  publish();
  job_.printer.end(world);

  if (world.is_root()) sum_up(complete, reason);
  if (tally_.measured() == 0 || interrupted) return ExitStatus::failure;
  return std::max(tally_.failed > 0 ? ExitStatus::finding : ExitStatus::fine, conclusions_.status());
}

void Campaign::sum_up(bool complete, const std::string& reason) const {
  const std::string folder = job_.folder.path().string();
  if (!complete) {
    say(fmt::format(
        "stopped by {}{}", reason,
        job_.options.resumable ? "; to continue, repeat the command with --resume -o " + folder : ""));
  }
  if (tally_.measured() == 0)
    say(complete ? "nothing could be measured"
                 : "nothing was measured: the stop came before the first point ended");
  if (dip_watch_.dips() > 0) {
    say(fmt::format("{} during the soak; 'crosstalk diagnose' weighs all cycles and gives the evidence",
                    count_of(dip_watch_.dips(), "dip")));
  }
  say(fmt::format("{} in {:.1f} s; the trace is in {}", describe_tally(tally_),
                  std::chrono::duration<double>(since(start_ns_)).count(), folder));
}

}  // namespace crosstalk::job
