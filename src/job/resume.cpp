#include "job/resume.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/summary/json_fields.hpp"
#include "core/plural.hpp"
#include "core/units.hpp"
#include "core/version.hpp"
#include "job/messages.hpp"
#include "trace/reader.hpp"

namespace crosstalk::job {
namespace {

/// What one rank's file holds.
struct Earlier {
  std::string run_id;  // "" without a file, or for one of a job that never got through start-up
  int launches = 0;
  std::vector<trace::Point> points;
  std::vector<trace::Op> ops;
};

std::string scenario_names(std::span<const trace::Scenario> scenarios) {
  std::vector<std::string> names(scenarios.size());
  std::ranges::transform(scenarios, names.begin(), &trace::Scenario::name);
  return fmt::format("'{}'", fmt::join(names, "', '"));
}

/// A fingerprint covers every key with its default, and versions differ in their keys. Across versions, the
/// text and the values of the parameters must do.
bool same_text(const trace::Scenario& then, const trace::Scenario& now) {
  using analysis::json_fields;
  return then.text == now.text && json_fields(then.resolved, "params") == json_fields(now.resolved, "params");
}

/// Why the scenarios cannot continue those of the trace, or "".
std::string scenario_change(const trace::Part& then, std::span<const trace::Scenario> now) {
  using analysis::json_fields;
  const std::string began =
      then.launches.empty() ? "" : json_fields(then.launches.front().info, "versions")["crosstalk"];
  const bool same_version = began.empty() || began.starts_with(fmt::format("{} ", version()));
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (same_version ? then.scenarios[i].resolved == now[i].resolved : same_text(then.scenarios[i], now[i]))
      continue;
    return fmt::format("the scenario '{}' or its --set values have changed{}", now[i].name,
                       same_version ? "" : fmt::format(" since Crosstalk {} began the run", began));
  }
  const auto has_matrix = [](const trace::Op& op) {
    return json_fields(op.args)["matrix"].starts_with("[[");
  };
  if (same_version || std::ranges::none_of(then.ops, has_matrix)) return "";
  return fmt::format("only Crosstalk {}, which began the run, can tell whether its matrix file has changed",
                     began);
}

Earlier read_earlier(const std::filesystem::path& folder, const trace::Header& now,
                     std::span<const trace::Scenario> scenarios) {
  const std::filesystem::path path = trace::rank_path(folder, now.rank);
  if (!std::filesystem::exists(path)) return {};
  trace::Reader reader(path);
  const auto refuse = [&](const std::string& why) {
    throw InputError(
        fmt::format("cannot resume {}: {}. Repeat the first command, or start a new run in another folder.",
                    folder.string(), why));
  };
  const trace::Header& then = reader.header();
  if (then.world_size != now.world_size) {
    refuse(fmt::format("that run had {}, and this one has {}", count_of(then.world_size, "rank"),
                       now.world_size));
  }
  if (then.rank != now.rank) refuse(fmt::format("{} is the file of rank {}", path.string(), then.rank));
  trace::Part part = reader.read({.tables = {"launches", "scenarios", "points", "ops"}});
  if (part.scenarios.empty() && part.points.empty()) return {};
  if (then.backend != now.backend) {
    refuse(fmt::format("that run's back end was {}, and this one's is {}", then.backend, now.backend));
  }
  if (scenario_names(part.scenarios) != scenario_names(scenarios)) {
    refuse(fmt::format("that run measured the scenario {}, not {}", scenario_names(part.scenarios),
                       scenario_names(scenarios)));
  }
  if (const std::string change = scenario_change(part, scenarios); !change.empty()) refuse(change);
  return {then.run_id, static_cast<int>(reader.size("launches")), std::move(part.points),
          std::move(part.ops)};
}

}  // namespace

void Tally::add(const trace::Point& point) {
  ++(point.status == "ok" ? ok : point.status == "unsupported" ? unsupported : failed);
}

History history_of(std::span<const trace::Point> points) {
  History history;
  const trace::Point* previous = nullptr;
  for (const trace::Point& point : points) {
    if (point.cycle != history.cycle) history.done.clear();
    history.cycle = point.cycle;
    History::Done& done = history.done[point.scenario];
    ++(point.follow_up != 0 ? done.follow_ups : done.sweep);
    history.tally.add(point);
    // Each launch has a clock of its own.
    const bool continues = previous != nullptr && previous->launch == point.launch;
    history.elapsed += Duration(point.end_ns - (continues ? previous->end_ns : point.begin_ns));
    previous = &point;
  }
  return history;
}

Resumption find_resumption(const cluster::World& world, Guard& guard, const std::filesystem::path& folder,
                           const trace::Header& header, std::span<const trace::Scenario> scenarios) {
  Earlier own;
  guard.together(world, "start-up", [&] { own = read_earlier(folder, header, scenarios); });
  // All ranks publish before any measures, so files can rightly be missing only while there is no point.
  if (!world.any(!own.points.empty())) return {};
  const std::string missing =
      world.first(own.run_id.empty() ? trace::rank_path(folder, world.rank()).string() : "");
  if (!missing.empty()) {
    throw cluster::JobError(
        ExitStatus::usage,
        fmt::format("cannot resume: {} is missing. Every rank needs its own file of the run.", missing));
  }
  world.require_same("runs in their files", own.run_id, "Keep one run in a folder.");
  const auto points = static_cast<std::uint32_t>(world.min(std::ssize(own.points)));
  History history = history_of(std::span(own.points).first(points));
  for (const trace::Op& op : own.ops) {
    if (op.point >= points || own.points[op.point].status == "unsupported") continue;
    const trace::Point& point = own.points[op.point];
    if (const std::string passes = analysis::json_fields(op.detail)["passes"]; !passes.empty())
      history.passes[{point.scenario, point.params}][op.name] = parse_integer(passes);
  }
  return {own.run_id, {points, own.launches, static_cast<int>(world.max(own.launches))}, std::move(history)};
}

}  // namespace crosstalk::job
