#include "tests/support/run_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/error.hpp"
#include "trace/writer.hpp"

namespace crosstalk::support {
namespace {

constexpr std::int64_t run_begin_ns = 50'000'000'000'000;
constexpr std::int64_t pause_ns = 100'000;  // between batches, and around points

std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
  return x ^ (x >> 31U);
}

}  // namespace

Timing constant(std::int64_t ns) {
  return [ns](At) { return ns; };
}

double noise(At at, std::uint64_t seed) {
  const std::uint64_t where = (static_cast<std::uint64_t>(at.rank) << 34U) +
                              (static_cast<std::uint64_t>(at.iteration) << 2U) + (at.alone ? 2 : 0) +
                              (at.traced ? 1 : 0);
  return static_cast<double>(mix(mix(seed + 1) + where) >> 11U) * 0x1p-53;
}

OpSpec compute(std::string name, Timing duration) {
  return {.op = {.name = std::move(name),
                 .kind = "spin",
                 .lane = "compute",
                 .role = "compute",
                 .timer = "stamps",
                 .args = "{}",
                 .after = "[]",
                 .group_size = 0,
                 .detail = "{}"},
          .duration = std::move(duration)};
}

OpSpec compute(std::string name, std::int64_t ns) { return compute(std::move(name), constant(ns)); }

OpSpec collective(std::string name, std::int64_t bytes, Timing duration) {
  return {.op = {.name = std::move(name),
                 .kind = "all_reduce",
                 .lane = "comm",
                 .role = "communication",
                 .via = "mpi",
                 .timer = "events",
                 .args = fmt::format(R"({{"size":{}}})", bytes),
                 .after = "[]",
                 .bytes = bytes,
                 .count = bytes / 4,
                 .alg_bytes = static_cast<double>(bytes),
                 .bus_factor = 1,
                 .group_size = 0,
                 .detail = "{}"},
          .duration = std::move(duration)};
}

OpSpec collective(std::string name, std::int64_t bytes, std::int64_t ns) {
  return collective(std::move(name), bytes, constant(ns));
}

/// One point. It keeps only what ranks have in common, so that a large run is made one rank at a time.
class RunBuilder::Simulation {
 public:
  Simulation(PointSpec spec, int ranks, std::int64_t begin_ns)
      : spec_(std::move(spec)), ranks_(ranks), begin_ns_(begin_ns), end_ns_(begin_ns + pause_ns) {
    for (const OpSpec& op : spec_.ops) {
      if (!std::ranges::contains(lanes_, op.op.lane)) lanes_.push_back(op.op.lane);
      lane_of_.push_back(static_cast<std::size_t>(std::ranges::find(lanes_, op.op.lane) - lanes_.begin()));
      std::map<int, std::size_t> numbers;
      auto& meetings = meeting_of_.emplace_back();
      for (int rank = 0; rank < ranks; ++rank) {
        const int name = op.meeting ? op.meeting(rank) : row(op, rank).group;
        meetings.push_back(numbers.emplace(name, meetings_ + numbers.size()).first->second);
      }
      meetings_ += numbers.size();
    }
    if (spec_.isolate) variants_.insert(variants_.end(), lanes_.begin(), lanes_.end());
    for (int batch = 0; spec_.status != "unsupported" && batch < spec_.batches; ++batch) {
      for (std::size_t variant = 0; variant < variants_.size(); ++variant) {
        add_batch(variant, batch, false);
        add_batch(variant, batch, true);
      }
    }
  }

  [[nodiscard]] const PointSpec& spec() const { return spec_; }
  [[nodiscard]] std::int64_t end_ns() const { return end_ns_; }

  void add_rows(trace::Rows& rows, int rank, std::int64_t offset_ns) const {
    const auto point = static_cast<std::uint32_t>(rows.points.size());
    rows.points.push_back({.scenario = spec_.scenario,
                           .params = spec_.params,
                           .label = spec_.label,
                           .status = spec_.status,
                           .reason = spec_.reason,
                           .settings = spec_.settings,
                           .stop = steps_.empty() ? "" : "iterations",
                           .begin_ns = begin_ns_ - offset_ns,
                           .end_ns = end_ns_ - offset_ns});
    std::vector<std::vector<std::uint32_t>> row_of(variants_.size());
    for (std::size_t variant = 0; variant < variants_.size(); ++variant) {
      for (std::size_t op = 0; op < spec_.ops.size(); ++op) {
        row_of[variant].push_back(static_cast<std::uint32_t>(rows.ops.size()));
        if (!runs(op, variant)) continue;
        rows.ops.push_back(row(spec_.ops[op], rank));
        rows.ops.back().point = point;
        rows.ops.back().variant = variants_[variant];
      }
    }
    for (const Step& step : steps_) {
      const auto iteration = static_cast<std::uint32_t>(step.at.iteration);
      if (step.at.iteration % spec_.iterations == 0) {
        rows.batches.push_back({point, variants_[step.variant], step.at.traced ? 1 : 0,
                                step.at.traced ? iteration : 0, static_cast<std::uint32_t>(spec_.iterations),
                                step.begin_ns - offset_ns, 0});
      }
      replay(step, rank, [&](std::size_t op, std::int64_t start, std::int64_t end) {
        trace::Batch& batch = rows.batches.back();
        batch.duration_ns = std::max(batch.duration_ns, end - offset_ns - batch.start_ns);
        if (!step.at.traced) return;
        rows.events.push_back({row_of[step.variant][op], iteration, start - offset_ns, end - start,
                               start - offset_ns - 5000, 2000});
      });
    }
  }

 private:
  /// One iteration.
  struct Step {
    std::size_t variant = 0;
    At at;
    std::int64_t begin_ns = 0;
    std::vector<std::int64_t> last_start_ns;  // by meeting
  };

  [[nodiscard]] trace::Op row(const OpSpec& spec, int rank) const {
    trace::Op op = spec.op;
    if (op.group_size == 0) op.group_size = ranks_;
    if (spec.on_rank) spec.on_rank(rank, op);
    return op;
  }

  [[nodiscard]] bool runs(std::size_t op, std::size_t variant) const {
    return variant == 0 || lane_of_[op] == variant - 1;
  }

  [[nodiscard]] std::int64_t ready_ns(const Step& step, std::size_t op, int rank, std::int64_t start) const {
    if (spec_.ops[op].op.role != "communication") return start;
    return step.last_start_ns[meeting_of_[op][static_cast<std::size_t>(rank)]];
  }

  void add_batch(std::size_t variant, int batch, bool traced) {
    for (int i = 0; i < spec_.iterations; ++i) {
      Step step{variant,
                {0, (batch * spec_.iterations) + i, variant != 0, traced},
                end_ns_,
                std::vector<std::int64_t>(meetings_)};
      std::vector lane_ns(lanes_.size(), std::vector(static_cast<std::size_t>(ranks_), step.begin_ns));
      for (std::size_t op = 0; op < spec_.ops.size(); ++op) {
        if (runs(op, variant)) advance(step, op, lane_ns[lane_of_[op]]);
      }
      for (const auto& lane : lane_ns) end_ns_ = std::max(end_ns_, std::ranges::max(lane));
      steps_.push_back(std::move(step));
    }
    end_ns_ += pause_ns;
  }

  /// Runs one op on all ranks, whose lanes are free at `free_ns`.
  void advance(Step& step, std::size_t op, std::vector<std::int64_t>& free_ns) const {
    std::vector<std::int64_t> durations(free_ns.size());
    At at = step.at;
    for (std::size_t rank = 0; rank < free_ns.size(); ++rank) {
      at.rank = static_cast<int>(rank);
      durations[rank] = spec_.ops[op].duration(at);
      if (durations[rank] < 0) continue;
      free_ns[rank] += spec_.ops[op].delay(at);
      std::int64_t& last = step.last_start_ns[meeting_of_[op][rank]];
      last = std::max(last, free_ns[rank]);
    }
    for (std::size_t rank = 0; rank < free_ns.size(); ++rank) {
      if (durations[rank] < 0) continue;
      free_ns[rank] = ready_ns(step, op, static_cast<int>(rank), free_ns[rank]) + durations[rank];
    }
  }

  /// Calls `ran(op, start, end)` for one rank's part of an iteration.
  template <class Ran>
  void replay(const Step& step, int rank, Ran ran) const {
    At at = step.at;
    at.rank = rank;
    std::vector free_ns(lanes_.size(), step.begin_ns);
    for (std::size_t op = 0; op < spec_.ops.size(); ++op) {
      const std::int64_t duration = runs(op, step.variant) ? spec_.ops[op].duration(at) : -1;
      if (duration < 0) continue;
      const std::int64_t start = free_ns[lane_of_[op]] + spec_.ops[op].delay(at);
      free_ns[lane_of_[op]] = ready_ns(step, op, rank, start) + duration;
      ran(op, start, free_ns[lane_of_[op]]);
    }
  }

  PointSpec spec_;
  int ranks_;
  std::int64_t begin_ns_;
  std::int64_t end_ns_;
  std::vector<std::string> lanes_;
  std::vector<std::string> variants_{""};
  std::vector<std::size_t> lane_of_;                  // by op
  std::vector<std::vector<std::size_t>> meeting_of_;  // by op and rank
  std::size_t meetings_ = 0;
  std::vector<Step> steps_;
};

RunBuilder::RunBuilder(int ranks) : ranks_(ranks) {}

RunBuilder& RunBuilder::add(PointSpec point) {
  const std::int64_t begin_ns = points_.empty() ? run_begin_ns : points_.back()->end_ns() + pause_ns;
  points_.push_back(std::make_shared<Simulation>(std::move(point), ranks_, begin_ns));
  return *this;
}

trace::Header RunBuilder::header(int rank) const {
  return {run_id, rank, ranks_, fmt::format("node{}", rank / ranks_per_host), backend, true};
}

trace::Rows RunBuilder::rows(int rank) const {
  const std::int64_t offset_ns = rank * clock_step_ns;
  const std::int64_t error_ns = rank == 0 ? 0 : clock_error_ns;
  trace::Rows rows{.scenarios = scenarios};
  rows.launches.push_back(
      {header(rank).host, "2026-01-01T00:00:00Z",
       R"({"command":"crosstalk run test","versions":{},"placement":{"shared_gpu":false},)"
       R"("topology":{},"environment":{},"faults":[]})"});
  rows.clock.push_back({run_begin_ns - offset_ns, offset_ns, error_ns, 0});
  for (const auto& point : points_) {
    const std::string& name = point->spec().scenario;
    if (!std::ranges::contains(rows.scenarios, name, &trace::Scenario::name)) {
      rows.scenarios.push_back({name, name, "", R"({"axes":[],"params":{},"verdicts":[]})"});
    }
    point->add_rows(rows, rank, offset_ns);
    rows.clock.push_back({point->end_ns() - offset_ns, offset_ns, error_ns, 0});
  }
  return rows;
}

void RunBuilder::write(const std::filesystem::path& folder,
                       const std::function<void(trace::Header&, trace::Rows&)>& edit) const {
  for (int rank = 0; rank < ranks_; ++rank) {
    trace::Header own_header = header(rank);
    trace::Rows own_rows = rows(rank);
    if (edit) edit(own_header, own_rows);
    write_trace(folder, own_header, std::move(own_rows));
  }
}

void write_trace(const std::filesystem::path& folder, const trace::Header& header, trace::Rows rows) {
  std::filesystem::create_directories(folder);
  trace::Writer writer(folder, header);
  writer.append(std::move(rows));
  writer.publish(header.complete);
}

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "crosstalk-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw RunError("cannot create " + name);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace crosstalk::support
