#include "analysis/summary/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/summary/json_fields.hpp"
#include "core/error.hpp"

namespace crosstalk::analysis {
namespace {

template <class Row>
std::span<const Row> rows_of_point(std::span<const Row> rows, std::uint32_t point) {
  return std::ranges::equal_range(rows, point, {}, &Row::point);
}

[[noreturn]] void disagree(const trace::Reader& file, const Run& run, std::uint32_t point,
                           std::string_view what) {
  throw InputError(fmt::format("{}: damaged trace (its {} of point {} do not fit those of {})",
                               file.path().string(), what, point, run.lead().path.filename().string()));
}

/// The file's own rows for a point's ops, which must be the same rows as in every other file.
std::span<const trace::Op> own_ops(const trace::Reader& file, const trace::Part& rows, const Run& run,
                                   const Window::Point& point) {
  const auto ops = rows_of_point<trace::Op>(rows.ops, point.row);
  if (ops.size() != point.ops.size() || rows.first_op + (ops.data() - rows.ops.data()) != point.first_op) {
    disagree(file, run, point.row, "ops");
  }
  return ops;
}

std::int64_t job_device(const trace::Reader& file, const Window::Point& point, std::size_t op) {
  return (std::int64_t{file.header().rank} * point.devices) + point.ops[op].device;
}

std::int64_t job_devices(const PointLayout& point, int world_size) {
  return std::int64_t{world_size} * point.devices;
}

bool is_communication(const trace::Op& op) { return op.role == "communication"; }

void merge_largest(std::vector<std::int64_t>& kept, const std::vector<std::int64_t>& more) {
  if (kept.size() < more.size()) kept.resize(more.size(), no_time);
  for (std::size_t i = 0; i < more.size(); ++i) kept[i] = std::max(kept[i], more[i]);
}

void merge_work(SetTotals& set, const trace::Op& op, int rank) {
  work_columns([&](auto member) { set.work.*member = std::max(set.work.*member, op.*member); });
  if (rank < set.detail_rank && !op.detail.empty() && op.detail != "{}") {
    set.detail_rank = rank;
    set.work.detail = op.detail;
  }
}

void merge_facts(PointSamples& kept, const PointSamples& more) {
  kept.ranks += more.ranks;
  kept.throttled = kept.throttled || more.throttled;
  kept.shared_gpu = kept.shared_gpu || more.shared_gpu;
  kept.clock_error_ns = std::max(kept.clock_error_ns, more.clock_error_ns);
}

void merge_extremes(Extremes& kept, const Extremes& more) {
  kept.duration_ns = std::max(kept.duration_ns, more.duration_ns);
  kept.first_start_ns = std::min(kept.first_start_ns, more.first_start_ns);
  kept.last_start_ns = std::max(kept.last_start_ns, more.last_start_ns);
  kept.last_end_ns = std::max(kept.last_end_ns, more.last_end_ns);
}

/// Where the events of one op row of one file go.
struct Target {
  SetTotals* set = nullptr;
  PointTotals* point = nullptr;
  const ClockMap* clock = nullptr;               // null unless its starts and ends are wanted
  ClockMap::Segment segment{.end_ns = no_time};  // holds nothing at first
  bool seen = false;
};

/// Makes room for an iteration. `allowance` keeps a wild number from taking all memory.
void grow(const trace::Reader& file, std::vector<Extremes>& iterations, std::uint32_t op,
          std::uint32_t iteration, std::uint64_t& allowance) {
  const std::uint64_t more = std::uint64_t{iteration} + 1 - iterations.size();
  if (more > allowance) {
    throw InputError(
        fmt::format("{}: damaged trace (op {} has an event in iteration {}, but far fewer events)",
                    file.path().string(), op, iteration));
  }
  allowance -= more;
  iterations.resize(std::size_t{iteration} + 1);
}

void merge_events(trace::Reader& file, trace::Range points, std::uint32_t first_op,
                  std::span<Target> targets) {
  trace::Selection selection{{"events/iteration", "events/duration_ns"}, points};
  if (std::ranges::any_of(targets, [](const Target& target) { return target.clock != nullptr; })) {
    selection.tables.emplace_back("events/start_ns");
  }
  std::uint64_t allowance = (2 * file.size("events")) + (1 << 16);
  constexpr std::size_t ahead = 32;  // iterations; those of all ops outgrow the second-level cache
  // Captures and columns are copied, so that the compiler can keep them in registers.
  file.scan_events(selection, [&file, &allowance, targets, first_op](const trace::EventColumns events) {
    for (std::size_t row = 0; row < events.op.size(); ++row) {
      Target& target = targets[events.op[row] - first_op];
      if (target.set == nullptr) continue;
      target.seen = true;
      std::vector<Extremes>& iterations = target.set->iterations;
      const std::uint32_t iteration = events.iteration[row];
      if (iteration >= iterations.size()) grow(file, iterations, events.op[row], iteration, allowance);
      Extremes& kept = iterations[iteration];
      __builtin_prefetch(&iterations[std::min(iteration + ahead, iterations.size() - 1)], 1);
      const std::int64_t duration_ns = events.duration_ns[row];
      if (target.clock == nullptr) {
        kept.duration_ns = std::max(kept.duration_ns, duration_ns);
        continue;
      }
      const std::int64_t local_ns = events.start_ns[row];
      if (!target.segment.holds(local_ns)) {
        target.segment = target.clock->segment(local_ns);
        merge_facts(target.point->facts, {.clock_error_ns = target.segment.error_ns});
      }
      const std::int64_t start_ns = target.segment.common_ns(local_ns);
      merge_extremes(kept, {duration_ns, start_ns, start_ns, start_ns + duration_ns});
    }
  });
  for (const Target& target : targets) {
    if (target.seen) ++target.set->devices;
  }
}

/// What a file says of one launch.
struct LaunchFacts {
  LaunchFacts(const trace::Header& header, const trace::Part& rows, std::int32_t launch)
      : clock(header.rank == 0 ? ClockMap(std::vector{trace::Clock{}}, 0) : ClockMap(rows.clock, launch)),
        took_part(static_cast<std::size_t>(launch) < rows.launches.size()),
        shared_gpu(took_part && json_fields(rows.launches[static_cast<std::size_t>(launch)].info,
                                            "placement")["shared_gpu"] == "true") {}

  ClockMap clock;
  bool took_part;
  bool shared_gpu;
};

std::vector<double> recorded(const std::vector<std::int64_t>& times_ns) {
  std::vector<double> values;
  for (const std::int64_t ns : times_ns) {
    if (ns != no_time) values.push_back(static_cast<double>(ns));
  }
  return values;
}

/// Fills in `op` from the sets of one group, and returns the group's batch times if it has its own.
std::vector<std::int64_t> fill_group(OpSamples& op, std::span<const SetTotals> sets, bool clocks_known) {
  SetTotals all;
  std::vector<std::int64_t> slowest;
  std::vector<std::int64_t> wait;
  std::vector<std::int64_t> transfer;
  for (const SetTotals& set : sets) {
    merge_work(all, set.work, set.detail_rank);
    merge_largest(all.batch_ns, set.batch_ns);
    const std::size_t count = std::max(slowest.size(), set.iterations.size());
    for (auto* times : {&slowest, &wait, &transfer}) times->resize(count, no_time);
    for (std::size_t i = 0; i < set.iterations.size(); ++i) {
      const Extremes& iteration = set.iterations[i];
      slowest[i] = std::max(slowest[i], iteration.duration_ns);
      if (!clocks_known || set.devices < 2 || iteration.last_start_ns == no_time) continue;
      wait[i] = std::max(wait[i], iteration.last_start_ns - iteration.first_start_ns);
      transfer[i] = std::max(transfer[i], iteration.last_end_ns - iteration.last_start_ns);
    }
  }
  work_columns([&](auto member) { op.op.*member = all.work.*member; });
  if (!all.work.detail.empty()) op.op.detail = all.work.detail;
  op.slowest_ns = recorded(slowest);
  op.wait_ns = recorded(wait);
  op.transfer_ns = recorded(transfer);
  return std::move(all.batch_ns);
}

}  // namespace

Window::Window(const Run& of, trace::Range rows, std::span<const trace::Batch> batches)
    : run(&of), range(rows) {
  for (std::uint32_t row = range.begin; row < range.end; ++row) {
    Point& point = points.emplace_back(run->ops_of(row), rows_of_point(batches, row));
    point.row = row;
    point.first_op = run->op_rows(row).begin;
    point.meetings.resize(point.slots.size());
  }
}

bool Window::needs_members() const {
  return std::ranges::any_of(points, [this](const Point& point) {
    return std::ranges::any_of(point.ops, [&](const trace::Op& op) {
      return !Meetings::all_meet(op, job_devices(point, run->world_size()));
    });
  });
}

trace::Selection Window::member_columns() const {
  return {{"ops/group", "ops/sends_to", "ops/receives_from"}, range};
}

void Window::add_members(const trace::Reader& file, const trace::Part& rows) {
  const std::uint32_t held = run->file(file.header().rank).points;
  for (Point& point : points) {
    if (point.row >= held) break;
    const std::int64_t devices = job_devices(point, run->world_size());
    const auto ops = own_ops(file, rows, *run, point);
    for (std::size_t op = 0; op < ops.size(); ++op) {
      const std::size_t slot = point.slot_of[op];
      if (Meetings::all_meet(point.ops[point.slots[slot].op], devices)) continue;
      const Peers peers(ops[op], file.header().rank);
      if (!point.meetings[slot].add(job_device(file, point, op), ops[op], peers, devices)) {
        disagree(file, *run, point.row, "peers");
      }
    }
  }
}

void Window::close() {
  for (Point& point : points) std::ranges::for_each(point.meetings, &Meetings::close);
}

std::uint64_t merge_cost(const PointLayout& point, int world_size) {
  const std::int64_t devices = job_devices(point, world_size);
  std::uint64_t bytes = 0;
  for (const PointLayout::Slot& slot : point.slots) {
    const auto sets =
        static_cast<std::uint64_t>(Meetings::all_meet(point.ops[slot.op], devices) ? 1 : devices);
    bytes += sets * (sizeof(SetTotals) + (slot.iterations * sizeof(Extremes)));
  }
  return bytes;
}

Merge::Merge(const Window& window) : window_(&window) {
  for (const Window::Point& point : window.points) {
    PointTotals& totals = points_.emplace_back();
    totals.facts.point = point.row;
    totals.batch_ns.resize(point.batches.size(), no_time);
    for (const Meetings& meetings : point.meetings) totals.sets.emplace_back(meetings.count());
  }
}

void Merge::add(trace::Reader& file) {
  const Run& run = *window_->run;
  const int rank = file.header().rank;
  const trace::Range range{window_->range.begin, std::min(window_->range.end, run.file(rank).points)};
  if (range.begin >= range.end) return;
  const trace::Selection facts{
      {"launches/info", "clock", "ops/bytes", "ops/count", "ops/flops", "ops/alg_bytes", "ops/bus_factor",
       "ops/group_size", "ops/detail", "batches/duration_ns", "telemetry/counter", "telemetry/value"},
      range};
  trace::Selection with_events = facts;
  with_events.tables.append_range(std::array{"events/iteration", "events/duration_ns", "events/start_ns"});
  file.prepare(with_events);
  const trace::Part rows = file.read(facts);
  std::map<std::int32_t, LaunchFacts> launches;
  std::vector<Target> targets(rows.ops.size());
  for (std::size_t index = 0; index < range.end - range.begin; ++index) {
    const Window::Point& point = window_->points[index];
    PointTotals& totals = points_[index];
    const std::int32_t number = run.points()[point.row].launch;
    const LaunchFacts& launch = launches.try_emplace(number, file.header(), rows, number).first->second;
    // A rank killed before it saved a resumed launch still holds an earlier attempt at the point.
    if (!launch.took_part && static_cast<std::size_t>(number) < run.launches().size()) continue;
    merge_facts(totals.facts, {.ranks = 1, .shared_gpu = launch.shared_gpu});
    totals.clocks_known = totals.clocks_known && launch.clock.known();

    std::vector<std::int64_t> batch_ns;
    for (const auto& batch : rows_of_point<trace::Batch>(rows.batches, point.row)) {
      batch_ns.push_back(batch.duration_ns);
    }
    if (batch_ns.size() != point.batches.size()) disagree(file, run, point.row, "batches");
    merge_largest(totals.batch_ns, batch_ns);

    const auto ops = own_ops(file, rows, run, point);
    for (std::size_t op = 0; op < ops.size(); ++op) {
      std::vector<SetTotals>& sets = totals.sets[point.slot_of[op]];
      SetTotals& set = sets[point.meetings[point.slot_of[op]].set_of(job_device(file, point, op))];
      merge_work(set, ops[op], rank);
      if (sets.size() > 1) merge_largest(set.batch_ns, batch_ns);
      const bool timed = is_communication(point.ops[op]) && launch.clock.known();
      targets[point.first_op + op - rows.first_op] = {&set, &totals, timed ? &launch.clock : nullptr};
    }
  }
  for (const trace::Telemetry& reading : rows.telemetry) {
    if (says_throttled(reading)) points_[reading.point - range.begin].facts.throttled = true;
  }
  merge_events(file, range, rows.first_op, targets);
}

void Merge::add(Merge other) {
  for (std::size_t index = 0; index < points_.size(); ++index) {
    PointTotals& kept = points_[index];
    const PointTotals& more = other.points_[index];
    merge_facts(kept.facts, more.facts);
    kept.clocks_known = kept.clocks_known && more.clocks_known;
    merge_largest(kept.batch_ns, more.batch_ns);
    for (std::size_t slot = 0; slot < kept.sets.size(); ++slot) {
      for (std::size_t number = 0; number < kept.sets[slot].size(); ++number) {
        SetTotals& set = kept.sets[slot][number];
        const SetTotals& twin = more.sets[slot][number];
        set.devices += twin.devices;
        merge_work(set, twin.work, twin.detail_rank);
        merge_largest(set.batch_ns, twin.batch_ns);
        set.iterations.resize(std::max(set.iterations.size(), twin.iterations.size()));
        for (std::size_t i = 0; i < twin.iterations.size(); ++i)
          merge_extremes(set.iterations[i], twin.iterations[i]);
      }
    }
  }
}

PointSamples Merge::samples(std::size_t index) const {
  const Window::Point& point = window_->points[index];
  const PointTotals& totals = points_[index];
  PointSamples samples = totals.facts;
  samples.variants = point.variants(totals.batch_ns);
  for (std::size_t slot = 0; slot < point.slots.size(); ++slot) {
    const Meetings& meetings = point.meetings[slot];
    const std::size_t row = point.slots[slot].op;
    for (std::size_t begin = 0, end = 0; begin < meetings.count(); begin = end) {
      while (end < meetings.count() && meetings.group_of(end) == meetings.group_of(begin)) ++end;
      OpSamples op{.row = static_cast<std::uint32_t>(point.first_op + row), .op = point.ops[row]};
      op.op.group = meetings.group_of(begin);
      const auto batch_ns =
          fill_group(op, std::span(totals.sets[slot]).subspan(begin, end - begin), totals.clocks_known);
      op.split = end - begin < meetings.count() ||
                 (op.op.group_size > 1 && op.op.group_size < job_devices(point, window_->run->world_size()));
      const PointSamples own{.variants = point.variants(batch_ns.empty() ? totals.batch_ns : batch_ns)};
      if (const VariantSamples* variant = own.variant(op.op.variant)) op.quiet_ns = variant->quiet_ns;
      samples.ops.push_back(std::move(op));
    }
  }
  return samples;
}

}  // namespace crosstalk::analysis
