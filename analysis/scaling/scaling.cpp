#include "analysis/scaling/scaling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/compare/headline.hpp"
#include "analysis/compare/launches.hpp"
#include "analysis/compare/parameters.hpp"
#include "analysis/scaling/setup.hpp"
#include "analysis/summary/json_fields.hpp"
#include "analysis/summary/summary.hpp"
#include "analysis/verdict/critical_path.hpp"
#include "core/error.hpp"

namespace crosstalk::scaling {
namespace {

using analysis::Run;
using analysis::SummaryRow;
using compare::Headline;
using nlohmann::json;

/// Enough for a share to the percent. More only cost time.
constexpr std::uint32_t iterations_for_share = 100;

/// Values by key, in the order in which the keys first came.
template <class Value>
class FirstSeen {
 public:
  Value& at(const std::string& key, Value fresh) {
    const auto [entry, added] = index_.try_emplace(key, values_.size());
    return added ? values_.emplace_back(std::move(fresh)) : values_[entry->second];
  }
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }

 private:
  std::map<std::string, std::size_t> index_;
  std::vector<Value> values_;
};

struct Sighting {
  const Run* run;
  const Headline* headline;
  int hosts;
  std::string log;  // each imported one is a launch
  double time_us;

  /// Times at one number of ranks are launches of one thing only if this is the same.
  [[nodiscard]] auto placement() const { return std::pair(hosts, headline->rows[0].shared_gpu); }
};
/// By ranks or by bytes.
using Sightings = std::map<std::int64_t, std::vector<Sighting>>;

/// Repeats within a launch, such as the cycles of a soak, count as their median.
std::vector<double> launch_times(const std::vector<Sighting>& sightings) {
  std::map<std::pair<const Run*, std::string_view>, std::vector<double>> repeats;
  for (const Sighting& each : sightings) repeats[{each.run, each.log}].push_back(each.time_us);
  std::vector<double> times;
  times.reserve(repeats.size());
  for (const auto& [launch, values] : repeats) times.push_back(median(values));
  return times;
}

struct CurveData {
  Curve curve;
  Sightings by_ranks;
  std::set<std::string> passes;  // of its sightings; several mean different work

  [[nodiscard]] bool placed_alike() const {
    return std::ranges::all_of(by_ranks, [](const auto& step) {
      const std::vector<Sighting>& launches = step.second;
      return std::ranges::count(launches, launches[0].placement(), &Sighting::placement) ==
             std::ssize(launches);
    });
  }
};
struct SweepData {
  Sweep sweep;
  Sightings by_bytes;
};

/// `label` without the word "name=value". Only the name of a log, which comes before `kind`, can hold spaces.
std::string without_param(const std::string& label, const std::string& name) {
  const std::string padded = " " + label + " ";
  const std::size_t begin = padded.find(" " + name + "=");
  if (begin == std::string::npos) return label;
  const std::size_t end = name == "log" ? padded.rfind(" kind=") : padded.find(' ', begin + 1);
  if (end == std::string::npos) return label;
  const std::string rest = padded.substr(0, begin) + padded.substr(end);
  return rest.size() < 2 ? "" : rest.substr(1, rest.size() - 2);
}

bool communicates(const SummaryRow& row) { return row.role == "communication"; }

/// Compute decides where there is any: a gradient of fixed size does not make strong scaling weak.
Mode mode_of(std::span<const trace::Op> ops) {
  const bool computes = std::ranges::contains(ops, "compute", &trace::Op::role);
  const bool strong = std::ranges::any_of(ops, [&](const trace::Op& op) {
    return (!computes || op.role == "compute") && json::parse(op.args).value("scaling", "") == "strong";
  });
  return strong ? Mode::strong : Mode::weak;
}

std::optional<double> share_of_path(const std::optional<analysis::CriticalPath>& path,
                                    const std::vector<SummaryRow>& rows) {
  if (!path || path->total_ns <= 0) return {};
  // Its transfers include copies within a device or with the host, which are not communication.
  double ns = path->waiting_ns + path->transfer_ns;
  for (const auto& step : path->steps) {
    const auto is_copy = [&](const SummaryRow& row) {
      return row.role == "copy" && analysis::copy_stem(row.op) == step.op;
    };
    if (std::ranges::any_of(rows, is_copy)) ns -= step.ns;
  }
  return std::clamp(ns / path->total_ns, 0.0, 1.0);
}

using Shares = std::map<const Headline*, std::optional<double>>;

/// Only points that both communicate and do something else need their events, which are read a run at a time.
Shares communication_shares(const std::vector<const CurveData*>& curves) {
  Shares shares;
  std::map<const Run*, std::map<std::uint32_t, const Headline*>> mixed;
  const auto add = [&](const Sighting& sighting) {
    const auto& rows = sighting.headline->rows;
    const auto count = std::ranges::count_if(rows, communicates);
    if (count == 0 || count == std::ssize(rows)) {
      shares[sighting.headline] = count == 0 ? 0 : 1;
    } else {
      mixed[sighting.run][rows[0].point] = sighting.headline;
    }
  };
  for (const CurveData* data : curves) {
    for (const auto& [ranks, sightings] : data->by_ranks) std::ranges::for_each(sightings, add);
  }
  for (const auto& [run, headlines] : mixed) {
    std::vector<std::uint32_t> points;
    points.reserve(headlines.size());
    for (const auto& [point, headline] : headlines) points.push_back(point);
    const auto paths = analysis::critical_paths(*run, points, iterations_for_share);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Headline* headline = headlines.at(points[i]);
      shares[headline] = share_of_path(paths[i], headline->rows);
    }
  }
  return shares;
}

Step step_at(int ranks, double time_us, Mode mode, int base_ranks, double base_us) {
  const double growth = static_cast<double>(ranks) / base_ranks;
  const double speedup = base_us / time_us * (mode == Mode::weak ? growth : 1);
  return {.ranks = ranks, .time_us = time_us, .speedup = speedup, .efficiency = speedup / growth};
}

Curve finish_curve(const CurveData& data, const Shares& known_shares, const Options& options) {
  Curve curve = data.curve;
  std::vector<Observation> observed;
  for (const auto& [ranks, sightings] : data.by_ranks) {
    const std::vector<double> times = launch_times(sightings);
    std::vector<double> shares;
    for (const Sighting& sighting : sightings) {
      if (const auto share = known_shares.at(sighting.headline)) shares.push_back(*share);
    }
    observed.push_back({ranks, median(times)});
    Step step = step_at(static_cast<int>(ranks), observed.back().time_us, curve.mode,
                        static_cast<int>(observed[0].at), observed[0].time_us);
    step.launches = static_cast<int>(times.size());
    step.hosts = sightings[0].hosts;
    if (!shares.empty()) step.communication = median(shares);
    curve.measured.push_back(step);
  }
  const int largest = curve.measured.back().ranks;
  std::set<int> wanted(options.predict.begin(), options.predict.end());
  if (wanted.empty()) wanted = {2 * largest, 4 * largest, 8 * largest};
  const std::vector<int> targets(wanted.upper_bound(largest), wanted.end());
  if (const auto found = forecast(observed, curve.mode, targets)) {
    for (const auto& [ranks, time_us] : found->predicted) {
      curve.predicted.push_back(step_at(static_cast<int>(ranks), time_us, curve.mode, curve.measured[0].ranks,
                                        observed[0].time_us));
    }
    curve.model = found->model;
    curve.holdout_error = found->holdout_error;
  }
  return curve;
}

/// A sentence for each run that differs from the base of a curve or fit in more than its size.
std::vector<std::string> differences_within(const std::vector<const Sightings*>& series) {
  std::set<std::pair<const Run*, const Run*>> pairs;
  for (const Sightings* each : series) {
    const Run* base = each->begin()->second.front().run;
    for (const auto& [size, sightings] : *each) {
      for (const Sighting& sighting : sightings) {
        if (sighting.run != base) pairs.emplace(base, sighting.run);
      }
    }
  }
  std::vector<std::string> sentences;
  for (const auto& [base, other] : pairs) {
    const std::vector<std::string> differences = other_differences(*base, *other);
    if (differences.empty()) continue;
    sentences.push_back(fmt::format("{} and {} share a curve or fit, but differ in more than size: {}.",
                                    base->folder().string(), other->folder().string(),
                                    fmt::join(differences, "; ")));
  }
  return sentences;
}

class Collector {
 public:
  Collector(std::span<const Run> runs, const Options& options) : options_(options), parameters_(runs) {}

  /// The first two must outlive the collector.
  void add(const Run& run, const Headline& headline, const Setup& setup) {
    const auto& rows = headline.rows;
    shared_gpu_ = shared_gpu_ || rows[0].shared_gpu;
    if (!headline.timing) {
      ++not_ok_;
      return;
    }
    if (std::ranges::all_of(rows,
                            [](const SummaryRow& row) { return communicates(row) && row.group_size == 1; })) {
      ++alone_;
      return;
    }
    matched_ = matched_ || !headline.lane_alone.empty();
    compare::Parameters params = parameters_.of(*headline.point);
    std::string label = headline.name();
    Sighting sighting{&run, &headline, setup.hosts, "", headline.timing->time};
    if (run.backend() == "imported" && params.contains("log")) {
      sighting.log = params.extract("log").mapped();
      label = without_param(label, "log");
    }
    const Mode mode = options_.mode.value_or(mode_of(run.ops_of(rows[0].point)));
    const std::string key = fmt::format("{} {} {} {} {}", run.backend(), setup.name, rows[0].scenario, params,
                                        headline.lane_alone);
    CurveData& data = curves_.at(key, {{rows[0].scenario, label, setup.name, mode}});
    data.passes.insert(headline.passes);
    data.by_ranks[headline.ranks].push_back(sighting);
    setups_.insert(setup.name);
    add_size(sighting, setup, params, label);
  }

  [[nodiscard]] Study finish() const {
    Study study;
    std::size_t unmatched = 0;
    std::size_t unequal = 0;
    std::size_t misplaced = 0;
    std::vector<const CurveData*> drawn;
    for (const CurveData& data : curves_.values()) {
      if (data.passes.size() > 1) {
        ++unequal;
      } else if (data.by_ranks.size() < 2) {
        ++unmatched;
      } else if (!data.placed_alike()) {
        ++misplaced;
      } else {
        drawn.push_back(&data);
      }
    }
    const Shares shares = communication_shares(drawn);
    std::vector<const Sightings*> used;
    for (const CurveData* data : drawn) {
      study.curves.push_back(finish_curve(*data, shares, options_));
      used.push_back(&data->by_ranks);
    }
    for (const SweepData& data : sweeps_.values()) {
      std::vector<Observation> sizes;
      sizes.reserve(data.by_bytes.size());
      for (const auto& [bytes, sightings] : data.by_bytes)
        sizes.push_back({bytes, median(launch_times(sightings))});
      if (auto fit = fit_latency_bandwidth(sizes)) {
        study.sweeps.emplace_back(data.sweep).fit = *std::move(fit);
        used.push_back(&data.by_bytes);
      }
    }
    study.notes = differences_within(used);
    study.notes.insert(study.notes.end(), parameters_.notes().begin(), parameters_.notes().end());
    if (setups_.size() > 1) {
      study.notes.push_back(
          fmt::format("Different devices or methods share no curve: {}.", fmt::join(setups_, "; ")));
    }
    const auto left_out = [&](std::size_t count, std::string_view which) {
      if (count > 0) study.notes.push_back(fmt::format("{}: {}.", which, count));
    };
    left_out(not_ok_, "Points left out because they failed or are unsupported");
    left_out(alone_, "Points left out because one device communicates nothing");
    left_out(unequal, "Points without a speed-up, since the runs did different work");
    left_out(misplaced,
             "Points without a speed-up, since runs of one size spread their ranks differently over hosts or "
             "GPUs");
    left_out(unmatched, "Points without a speed-up, since only one number of ranks has their parameters");
    if (std::ranges::any_of(study.curves, [](const Curve& curve) { return !curve.holdout_error; })) {
      study.notes.push_back(fmt::format("Predictions need {} numbers of ranks.", counts_for_forecast));
    }
    const auto passes_over = [&](const Curve& curve) {
      return !options_.predict.empty() && std::ranges::min(options_.predict) <= curve.measured.back().ranks;
    };
    if (std::ranges::any_of(study.curves, passes_over))
      study.notes.emplace_back("Only numbers of ranks above the largest that was measured are predicted.");
    if (unequal > 0 || (matched_ && !study.curves.empty())) study.notes.emplace_back(compare::match_advice);
    if (shared_gpu_)
      study.notes.emplace_back("Ranks shared a GPU, so more ranks did not bring more hardware.");
    return study;
  }

 private:
  /// Notes the point in a sweep of sizes if just one of its ops moves data.
  void add_size(Sighting sighting, const Setup& setup, compare::Parameters params, std::string label) {
    const Run& run = *sighting.run;
    const Headline& headline = *sighting.headline;
    const SummaryRow* mover = nullptr;
    for (const SummaryRow& row : headline.rows) {
      if (!communicates(row) && row.role != "copy") continue;
      if (mover != nullptr && mover->op != row.op) return;
      if (mover == nullptr || row.time_us > mover->time_us) mover = &row;
    }
    if (mover == nullptr || mover->bytes <= 0 || !mover->time_us || *mover->time_us <= 0) return;
    const auto ops = run.ops_of(mover->point);
    const std::string size =
        analysis::json_fields(std::ranges::find(ops, mover->op, &trace::Op::name)->args)["size"];
    std::string axis = "size";
    for (const auto& [name, value] : params) {
      if (value == size && !params.contains("size")) axis = name;
    }
    if (params.erase(axis) == 0) return;
    label = without_param(label, axis);
    if (!headline.single_op) label += fmt::format("{}op={}", label.empty() ? "" : " ", mover->op);
    const std::string key = fmt::format("{} {} {} {} {} {} {}", run.backend(), setup.name, mover->scenario,
                                        params, headline.ranks, setup.hosts, mover->shared_gpu);
    sighting.time_us = *mover->time_us / mover->calls / (mover->kind == "pingpong" ? 2 : 1);  // one way
    sweeps_.at(key, {{mover->scenario, label, setup.name, headline.ranks, setup.hosts}})
        .by_bytes[mover->bytes]
        .push_back(std::move(sighting));
  }

  Options options_;
  compare::SharedParameters parameters_;
  FirstSeen<CurveData> curves_;
  FirstSeen<SweepData> sweeps_;
  std::set<std::string> setups_;
  std::size_t not_ok_ = 0;
  std::size_t alone_ = 0;
  bool shared_gpu_ = false;
  bool matched_ = false;
};

}  // namespace

Study study(std::span<const Run> runs, const Options& options) {
  compare::require_distinct(runs);
  Collector collector(runs, options);
  std::vector<std::vector<Headline>> headlines;
  std::vector<std::string> warnings;
  for (const Run& run : runs) {
    for (const std::string& warning : run.warnings())
      warnings.push_back(run.folder().string() + ": " + warning);
    if (const auto mixed = mixed_versions(run); !mixed.empty()) {
      warnings.push_back(fmt::format("The logs of {} differ in {}, which keeps no curves or fits apart.",
                                     run.folder().string(), fmt::join(mixed, " and ")));
    }
    try {
      const std::vector<Headline>& found = headlines.emplace_back(compare::headlines(run));
      const std::vector<Setup> of_points = setups(run);
      for (const Headline& headline : found) collector.add(run, headline, of_points[headline.rows[0].point]);
    } catch (const json::exception& error) {
      throw InputError(fmt::format("{}: a point's JSON is damaged: {}", run.folder().string(), error.what()));
    }
  }
  Study result = collector.finish();
  if (std::ranges::contains(runs, "cpu", &Run::backend))
    result.notes.emplace_back(
        "The ranks of the CPU back end share a node's cores, and say nothing about GPUs.");
  result.notes.insert(result.notes.end(), warnings.begin(), warnings.end());
  return result;
}

}  // namespace crosstalk::scaling
