#include "run/recording.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "run/matching.hpp"

namespace crosstalk::run {
namespace {

template <class Enum, std::size_t Count>
const char* name_in(const std::array<const char*, Count>& names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

constexpr std::array role_names{"compute", "communication", "copy", "host"};
constexpr std::array timer_names{"stamps", "events", "host", "cupti"};
constexpr std::array edge_names{"event", "host", "join"};

}  // namespace

Recording::Recording(Stage& stage, std::span<const Program> programs, std::uint32_t point_row,
                     std::uint32_t first_op_row)
    : stage_(stage), programs_(programs), point_row_(point_row), traced_(programs.size()) {
  for (const Program& program : programs) {
    first_rows_.push_back(first_op_row);
    first_op_row += static_cast<std::uint32_t>(program.instructions.size() * stage.posts().size());
  }
}

std::uint32_t Recording::row(int variant, int instruction, int local) const {
  return first_rows_[variant] + static_cast<std::uint32_t>((instruction * stage_.posts().size()) + local);
}

void Recording::add_quiet(int variant, int iterations, Batch::Time time) {
  rows_.batches.push_back({point_row_, programs_[variant].variant, 0, 0,
                           static_cast<std::uint32_t>(iterations), time.start_ns, time.duration_ns});
}

void Recording::drop_quiet(int variant) {
  std::erase_if(rows_.batches, [&](const trace::Batch& batch) {
    return batch.traced == 0 && batch.variant == programs_[variant].variant;
  });
}

void Recording::add_traced(int variant, Batch& batch, Batch::Time time) {
  const Program& program = programs_[variant];
  const std::uint32_t first = traced_[variant];
  const auto iterations = static_cast<std::uint32_t>(batch.iterations());
  traced_[variant] += iterations;
  rows_.batches.push_back(
      {point_row_, program.variant, 1, first, iterations, time.start_ns, time.duration_ns});
  add_threads(variant, batch);
  std::vector<ops::HostStep> host_steps;
  for (Observation& seen : batch.observations()) {
    const std::uint32_t op = seen.event.op = row(variant, seen.instruction, seen.local);
    const std::uint32_t iteration = seen.event.iteration = first + seen.iteration;
    rows_.events.push_back(seen.event);
    if (stage_.point().settings.probe)
      rows_.calls.push_back({op, iteration, seen.thread, seen.cpu_ns, seen.runqueue_ns});
    if (seen.iteration == 0)
      host_steps =
          stage_.posts()[seen.local].units[program.instructions[seen.instruction].op].op->take_host_steps();
    if (seen.iteration < std::ssize(host_steps)) {
      const ops::HostStep& step = host_steps[seen.iteration];
      rows_.handoffs.push_back({op, iteration, step.start_ns, step.end_ns, step.runqueue_ns});
    }
    for (int sm = 0; first == 0 && sm < std::ssize(seen.by_sm); ++sm) {
      const device::Stamp& stamp = seen.by_sm[sm];
      if (stamp.end != 0)
        rows_.residency.push_back({op, iteration, sm, stamp.start_ns(), stamp.end_ns() - stamp.start_ns()});
    }
  }
}

void Recording::add_threads(int variant, const Batch& batch) {
  const std::string& name = programs_[variant].variant;
  std::int32_t number = 0;
  for (const trace::Thread& account : batch.threads()) {
    auto total = std::ranges::find_if(
        rows_.threads, [&](const trace::Thread& row) { return row.variant == name && row.thread == number; });
    if (total == rows_.threads.end()) total = rows_.threads.insert(total, {point_row_, name, number});
    using Row = trace::Thread;
    for (const auto column :
         {&Row::wall_ns, &Row::cpu_ns, &Row::work_cpu_ns, &Row::wait_cpu_ns, &Row::wait_ns}) {
      (*total).*column += account.*column;
    }
    total->runqueue_ns = account.runqueue_ns < 0 ? -1 : total->runqueue_ns + account.runqueue_ns;
    ++number;
  }
}

trace::Op Recording::op_row(int variant, int instruction, int local) const {
  const Instruction& step = programs_[variant].instructions[instruction];
  const plan::Op& planned = stage_.point().ops[step.op];
  const Unit& unit = stage_.posts()[local].units[step.op];
  const ops::Description& about = unit.description;
  auto after = nlohmann::json::array();
  for (const Dependency& edge : step.after) {
    after.push_back({{"op", row(variant, edge.instruction, local)},
                     {"back", edge.back},
                     {"edge", name_in(edge_names, edge.kind)}});
  }
  transport::Detail detail = unit.op ? unit.op->detail() : transport::Detail{};
  if (stage_.partitioned()) detail["device"] = "partition";
  if (unit.place.info.sms != stage_.posts()[local].station->device().info().sms)
    detail["sms"] = std::to_string(unit.place.info.sms);
  if (matched_op(stage_.point(), step.op) >= 0)
    detail["passes"] = std::to_string(planned.args.integer("passes"));
  const auto list = [&](const std::vector<int>& peers) {
    return about.lists_peers ? nlohmann::json(peers).dump() : "";
  };
  return {.point = point_row_,
          .name = planned.name,
          .kind = planned.kind,
          .lane = stage_.point().lanes[planned.lane].name,
          .variant = programs_[variant].variant,
          .device = local,
          .role = name_in(role_names, about.role),
          .via = about.via,
          .timer = name_in(timer_names, unit.timer),
          .args = plan::args_json(planned.args),
          .after = after.dump(),
          .bytes = about.bytes,
          .count = about.count,
          .flops = about.flops,
          .alg_bytes = about.alg_bytes,
          .bus_factor = about.bus_factor,
          .group = about.group,
          .group_size = about.group_size > 0 ? about.group_size : unit.place.devices(),
          .sends_to = list(about.sends_to),
          .receives_from = list(about.receives_from),
          .detail = nlohmann::json(detail).dump()};
}

void Recording::move_to_host_clock() {
  const auto op_of = [&](std::uint32_t op) -> const trace::Op& {
    return rows_.ops[op - first_rows_.front()];
  };
  const auto station_of = [&](std::uint32_t op) -> const Station& {
    return *stage_.posts()[op_of(op).device].station;
  };
  std::vector<std::int64_t> errors;
  for (int local = 0; local < std::ssize(stage_.posts()); ++local) {
    const Post& post = stage_.posts()[local];
    const bool by_events = std::ranges::contains(post.units, Timer::events, &Unit::timer);
    errors.push_back(post.station->clock_error_ns(by_events));
    rows_.telemetry.push_back(
        {point_row_, local, "device_clock_error_ns", static_cast<double>(errors.back())});
  }
  for (trace::Event& event : rows_.events) {
    const trace::Op& op = op_of(event.op);
    const bool by_events = op.timer == name_in(timer_names, Timer::events);
    if (!by_events && op.timer != name_in(timer_names, Timer::stamps)) continue;
    event.start_ns = station_of(event.op).to_host(event.start_ns);
    // An op that starts at its neighbour's event seems to start when that ended, though it was issued later.
    const std::int64_t early =
        std::min(event.issue_ns - errors[op.device] - event.start_ns, event.duration_ns);
    if (!by_events || early <= 0) continue;
    event.start_ns += early;
    event.duration_ns -= early;
  }
  for (trace::Residency& residency : rows_.residency)
    residency.start_ns = station_of(residency.op).to_host(residency.start_ns);
}

trace::Rows Recording::finish(trace::Point point) {
  for (int variant = 0; variant < std::ssize(programs_); ++variant) {
    for (int instruction = 0; instruction < std::ssize(programs_[variant].instructions); ++instruction) {
      for (int local = 0; local < std::ssize(stage_.posts()); ++local)
        rows_.ops.push_back(op_row(variant, instruction, local));
    }
  }
  if (point.status == "unsupported") {
    rows_ = {.ops = std::move(rows_.ops)};
  } else {
    move_to_host_clock();
  }
  point.scenario = stage_.point().scenario;
  point.params = stage_.point().params;
  point.label = stage_.point().label;
  point.settings = plan::settings_json(stage_.point());
  point.begin_ns = begin_ns_;
  point.end_ns = now_ns();
  rows_.points.push_back(std::move(point));
  return std::move(rows_);
}

}  // namespace crosstalk::run
