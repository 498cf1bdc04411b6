#include "analysis/diagnose/read_survey.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/diagnose/surveyor.hpp"
#include "analysis/summary/peers.hpp"
#include "core/error.hpp"

namespace crosstalk::analysis {
namespace {

using nlohmann::json;

constexpr std::uint64_t events_in_memory = 16'000'000;
constexpr std::size_t most_iterations = 1024;
constexpr std::size_t kept_in_a_row = 16;  // lateness needs consecutive iterations

json parse_or_null(const std::string& text) { return text.empty() ? json() : json::parse(text); }

template <class T>
T found_at(const json& object, const char* pointer, const T& fallback) {
  const json::json_pointer path(pointer);
  return object.contains(path) ? object[path].get<T>() : fallback;
}

/// Settings and ops differ in their keys from version to version. With the value that its absence implies, a
/// key is left out, so that the same work reads the same in every version.
std::string comparable_text(json keys) {
  static const json implied{
      {"batch_limit", 0}, {"devices_per_thread", 1}, {"reconnect", false}, {"visits", 1}};
  for (const auto& [name, value] : implied.items()) {
    if (keys.contains(name) && keys[name] == value) keys.erase(name);
  }
  if (keys.contains("gpus_crc")) keys.erase("gpus_crc");  // who did the work
  return keys.dump();
}

std::string name_of(const trace::Point& point) { return point.label.empty() ? point.scenario : point.label; }

/// Keeps stretches of iterations, evenly spread.
void thin_out(std::vector<double>& series) {
  const std::size_t stride = (series.size() + most_iterations - 1) / most_iterations;
  if (stride <= 1) return;
  std::vector<double> kept;
  for (std::size_t i = 0; i < series.size(); ++i) {
    if (i / kept_in_a_row % stride == 0) kept.push_back(series[i]);
  }
  series = std::move(kept);
}

/// Where the events of one op of one rank go, if anywhere.
struct Filling {
  std::size_t events = 0;
  Trail* track = nullptr;
  const ClockMap* clock = nullptr;
  std::int64_t begin_ns = 0;  // of the point

  void add(const trace::Event& event) const {
    if (track == nullptr) return;
    if (track->start_ns.empty()) track->clock_error_ns = static_cast<double>(clock->error_ns(event.start_ns));
    track->start_ns.push_back(static_cast<double>(clock->common_ns(event.start_ns) - begin_ns));
    track->duration_ns.push_back(static_cast<double>(event.duration_ns));
  }
};

/// Reads one run into a survey.
class RunSurvey {
 public:
  RunSurvey(const Run& run, std::size_t number, Survey& survey, Surveyor& surveyor)
      : run_(&run), number_(number), survey_(&survey), surveyor_(&surveyor) {}

  void read(std::string_view scenario) {
    const std::uint64_t events_a_rank = std::max<std::uint64_t>(events_in_memory / run_->ranks().size(), 1);
    for (const trace::Range window : run_->windows(events_a_rank)) {
      for (std::uint32_t point = window.begin; point < window.end && point < run_->points().size(); ++point) {
        const trace::Point& row = run_->points()[point];
        if (point > 0 && row.launch == run_->points()[point - 1].launch) {
          elapsed_s_ += static_cast<double>(row.begin_ns - run_->points()[point - 1].begin_ns) / 1e9;
        }
        if (!scenario.empty() && row.scenario != scenario) continue;
        if (row.status == "ok") prepare(point);
        if (row.status == "unsupported") leave_out(point, "unsupported", ": " + row.reason);
      }
      if (!points_.empty()) read_window(window);
    }
    for (const auto& [key, sum] : counters_) {
      const std::string& name = key.second;
      const bool level = name.ends_with("_MHz") || name.ends_with("_W") || name.ends_with("_C");
      survey_->units[key.first].counters[name] = level ? sum.total / sum.readings : sum.total;
    }
  }

 private:
  struct Place {
    std::size_t point = 0;  // in points_
    std::size_t op = 0;
    int devices = 1;
  };
  struct Sum {
    double total = 0;
    double readings = 0;
  };

  void leave_out(std::uint32_t point, const std::string& reason, const std::string& detail = "") {
    survey_->add_gap(reason, {number_, point}, name_of(run_->points()[point]) + detail);
  }

  /// Lays out the point's variants and ops, from the lead's rows.
  void prepare(std::uint32_t point) {
    const trace::Point& row = run_->points()[point];
    const json settings = parse_or_null(row.settings);
    const int devices = found_at(settings, "/devices", 1);
    const auto partitioned = [](const trace::Op& op) { return op.detail.contains("partition"); };
    if (found_at(settings, "/load", 0) > 0 || found_at(settings, "/cpus", 0) > 0 ||
        (devices > 1 && std::ranges::any_of(run_->ops_of(point), partitioned))) {
      leave_out(point, "disturbed on purpose, by load, cpus or partitions of a GPU");
      return;
    }
    if (!found_at(settings, "/hosts_known", true)) {
      leave_out(point, "from logs that do not name all their hosts");
      return;
    }
    if (found_at(settings, "/hosts_apart", false)) {
      leave_out(point, "from logs with one time for groups that each stayed on their own host");
      return;
    }

    std::map<std::string_view, std::size_t> variants;
    std::map<std::pair<std::size_t, std::string_view>, std::size_t> ops;
    std::uint32_t op_row = run_->op_rows(point).begin;
    for (const trace::Op& op : run_->ops_of(point)) {
      const auto [variant, new_variant] = variants.try_emplace(op.variant, points_.size());
      if (new_variant) {
        points_.push_back({.moment = {number_, point, row.cycle, elapsed_s_},
                           .backend = run_->backend(),
                           .conditions = row.scenario + comparable_text(settings) + op.variant,
                           .follow_up = row.follow_up != 0});
      }
      TrackedPoint& tracked = points_[variant->second];
      const auto [entry, new_op] = ops.try_emplace({variant->second, op.name}, tracked.ops.size());
      if (new_op) add_op(tracked, op);
      places_[op_row++] = {variant->second, entry->second, devices};
    }
  }

  static void add_op(TrackedPoint& point, const trace::Op& op) {
    json args = parse_or_null(op.args);
    if (op.kind == "exchange" && args.is_object()) {
      for (const char* key : {"from", "to", "round"}) args.erase(key);
    }
    point.conditions += fmt::format("|{} {} {}", op.kind, op.lane, comparable_text(args));
    const auto memory = [&](const char* key) { return found_at<std::string>(args, key, "device"); };
    point.ops.push_back(
        {.op = op,
         .work = op.kind == "copy" ? fmt::format("{} to {} copy", memory("/from"), memory("/to")) : op.kind,
         .one_by_one = found_at<std::string>(args, "/pattern", "").starts_with("fan-")});
  }

  void read_window(trace::Range window) {
    trace::Selection selection{{"launches", "ops/device", "ops/group", "ops/bytes", "ops/flops",
                                "ops/sends_to", "ops/receives_from", "batches"},
                               window};
    if (run_->backend() == "imported") {
      selection.only_own_ops = true;
      run_->visit(selection, [&](RankTrace& rank) { add_means(rank); });
    } else {
      selection.tables.append_range(
          std::array{"points/launch", "clock", "telemetry", "events/start_ns", "events/duration_ns"});
      run_->visit(selection, [&](RankTrace& rank) { add_rank(rank); });
    }
    for (TrackedPoint& point : points_) {
      std::erase_if(point.ops, [](const TrackedOp& op) { return op.tracks.empty(); });
      for (TrackedOp& op : point.ops) {
        const std::size_t common = std::ranges::min_element(op.tracks, {}, [](const Trail& t) {
                                     return t.start_ns.size();
                                   })->start_ns.size();
        for (Trail& track : op.tracks) {
          track.start_ns.resize(common);
          track.duration_ns.resize(common);
        }
      }
      surveyor_->add(point);
    }
    points_.clear();
    places_.clear();
  }

  /// An imported point has one op, and its mean as one batch.
  void add_means(const RankTrace& rank) {
    for (const trace::Op& op : rank.ops) {
      const std::uint32_t row = run_->op_rows(op.point).begin;
      const auto batches = std::ranges::equal_range(rank.batches, op.point, {}, &trace::Batch::point);
      if (!places_.contains(row) || batches.empty() || batches.front().iterations == 0) continue;
      add_track(rank, op, row, {.start_ns = {0}, .duration_ns = {batches.front().mean_ns()}});
    }
  }

  void add_rank(const RankTrace& rank) {
    std::map<int, ClockMap> clocks;
    const auto clock_of = [&](std::uint32_t op) -> const ClockMap& {
      const int launch = run_->points().at(rank.op(op).point).launch;
      return clocks.try_emplace(launch, rank.clock, launch).first->second;
    };
    // Counted from the point's beginning, a double keeps every nanosecond.
    const auto time_in_point = [&](std::uint32_t op, std::int64_t local_ns) {
      return static_cast<double>(clock_of(op).common_ns(local_ns) -
                                 run_->points().at(rank.op(op).point).begin_ns);
    };
    std::map<std::uint32_t, Trail> tracks;
    std::vector<Filling> by_op(rank.ops.size());
    for (const trace::Event& event : rank.events) ++by_op[event.op - rank.first_op].events;
    for (std::uint32_t op = rank.first_op; Filling& to : by_op) {
      if (to.events > 0 && places_.contains(op) && run_->measured_by(rank, rank.op(op).point)) {
        to = {to.events, &tracks[op], &clock_of(op), run_->points().at(rank.op(op).point).begin_ns};
        to.track->start_ns.reserve(to.events);
        to.track->duration_ns.reserve(to.events);
      }
      ++op;
    }
    for (const trace::Event& event : rank.events) by_op[event.op - rank.first_op].add(event);
    std::map<std::pair<std::uint32_t, std::string_view>, std::vector<double>> batch_starts;
    for (const trace::Batch& batch : rank.batches) {
      const std::uint32_t op = run_->op_rows(batch.point).begin;
      if (places_.contains(op) && batch.iterations != 0 && batch.traced != 0)
        batch_starts[{batch.point, batch.variant}].push_back(time_in_point(op, batch.start_ns));
    }
    for (auto& [op, track] : tracks) {
      track.batch_start_ns = batch_starts[{rank.op(op).point, run_->ops().at(op).variant}];
      add_track(rank, rank.op(op), op, std::move(track));
    }
    for (const trace::Telemetry& row : rank.telemetry) {
      if (std::isnan(row.value) || !run_->measured_by(rank, row.point)) continue;
      Sum& sum = counters_[{unit_of(rank, row.point, row.device), row.counter}];
      sum.total += row.value;
      ++sum.readings;
    }
  }

  void add_track(const RankTrace& rank, const trace::Op& op, std::uint32_t op_row, Trail track) {
    const Place& place = places_.at(op_row);
    track.unit = unit_of(rank, op.point, op.device);
    track.job_device = (rank.header.rank * place.devices) + op.device;
    track.group = op.group;
    track.bytes = op.bytes;
    track.flops = op.flops;
    const Peers peers(op, rank.header.rank);
    track.sends_to = peers.sends_to;
    track.partners = peers.all();
    // An exchange's device without a partner is no part of it.
    if (track.partners.empty() && !op.sends_to.empty()) return;
    thin_out(track.start_ns);
    thin_out(track.duration_ns);
    points_[place.point].ops[place.op].tracks.push_back(std::move(track));
  }

  std::size_t unit_of(const RankTrace& rank, std::uint32_t point, int device) {
    const auto launch = static_cast<std::size_t>(run_->points().at(point).launch);
    const trace::Launch none{.host = rank.header.host};
    const trace::Launch& start = launch < rank.launches.size() ? rank.launches[launch] : none;
    const auto [entry, added] =
        units_.try_emplace({rank.header.rank, device, start.host}, survey_->units.size());
    if (!added) return entry->second;
    const json info = parse_or_null(start.info);
    const bool cpu = run_->backend() == "cpu";
    const std::string model = found_at<std::string>(info, cpu ? "/topology/cpu_model" : "/placement/gpu_name",
                                                    found_at<std::string>(info, "/placement/gpu/name", ""));
    Unit unit{.run = number_,
              .rank = rank.header.rank,
              .device = device,
              .host = start.host,
              .model = model.empty() ? run_->backend() : model,
              .contended = cpu || found_at(info, "/placement/shared_gpu", false)};
    if (device == 0) {
      unit.uuid = found_at<std::string>(info, "/placement/gpu_uuid", "");
      unit.paths = found_at(info, "/topology/paths", unit.paths);
      for (const char* key : {"pcie_width", "pcie_slot_generation", "nvlinks_active", "power_limit_W"}) {
        const double value = found_at<double>(info, fmt::format("/topology/{}", key).c_str(), NAN);
        if (!std::isnan(value)) unit.counters[key] = value;
      }
    }
    survey_->units.push_back(std::move(unit));
    return entry->second;
  }

  const Run* run_;
  std::size_t number_;
  Survey* survey_;
  Surveyor* surveyor_;
  double elapsed_s_ = 0;
  std::map<std::tuple<int, int, std::string>, std::size_t> units_;
  std::map<std::pair<std::size_t, std::string>, Sum> counters_;
  // Of the window being read.
  std::vector<TrackedPoint> points_;
  std::map<std::uint32_t, Place> places_;  // by row of /ops
};

/// Several folders are given to be compared with each other, so it must show where they were not.
void note_lone_points(std::span<const Run* const> runs, Survey& survey) {
  std::vector<std::set<std::size_t>> runs_in(survey.panels.size());
  for (const Reading& reading : survey.readings)
    runs_in[reading.panel].insert(survey.moments[reading.moment].run);
  std::map<std::pair<std::size_t, std::uint32_t>, bool> compared;  // by run and point
  for (const Reading& reading : survey.readings) {
    const Moment& moment = survey.moments[reading.moment];
    bool& known = compared[{moment.run, moment.point}];
    known = known || runs_in[reading.panel].size() > 1;
  }
  for (const auto& [place, with_others] : compared) {
    const Run& run = *runs[place.first];
    const trace::Point& point = run.points()[place.second];
    if (with_others || point.follow_up != 0) continue;
    survey.add_gap("with no like in another folder", {place.first, place.second},
                   fmt::format("{} in {}", name_of(point), run.folder().string()));
  }
}

}  // namespace

Survey read_survey(std::span<const Run* const> runs, std::string_view scenario) {
  Survey survey;
  Surveyor surveyor(survey);
  for (std::size_t number = 0; number < runs.size(); ++number) {
    try {
      RunSurvey(*runs[number], number, survey, surveyor).read(scenario);
    } catch (const json::exception& error) {
      throw InputError(
          fmt::format("{}: the trace holds damaged JSON: {}", runs[number]->folder().string(), error.what()));
    }
  }
  surveyor.allow_for_stalls();
  if (runs.size() > 1) note_lone_points(runs, survey);
  return survey;
}

}  // namespace crosstalk::analysis
