#include "analysis/diagnose/surveyor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/order_stats.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

constexpr std::int64_t bandwidth_from_bytes = 1 << 20;

// How much healthy peers are taken to differ until there are enough of them to tell. docs/diagnosis.md has
// these.
constexpr double tight_spread = 0.01;
constexpr double copy_spread = 0.02;
constexpr double loose_spread = 0.1;  // latencies, and whatever competes for a GPU or for CPUs
constexpr double gpu_arrival_spread_ns = 3'000;
constexpr double shared_gpu_arrival_spread_ns = 10'000;
constexpr double cpu_arrival_spread_ns = 25'000;
constexpr double gpu_timer_ns = 1'000;
constexpr double cpu_timer_ns = 10'000;
// On a busy machine, one rank's thread can lose its core and its caches before every single op.
constexpr double cpu_switch_ns = 200'000;
constexpr double stalls_in_a_row = 8;
// The worst faults leave time for only a few iterations, and exceed any stall.
constexpr double longest_stall_ns = 100e6;

bool moves_little(const trace::Op& op, std::int64_t bytes) {
  return op.role != "compute" && bytes < bandwidth_from_bytes;
}

bool is_scheduled(const trace::Op& op, std::string_view backend) {
  return backend == "cpu" && op.kind != "spin";
}

Typical typical_of(std::span<const double> samples, bool contended) {
  return contended ? uncontended_value(samples) : typical_value(samples);
}

Aspect aspect_of(const TrackedPoint& point, const TrackedOp& op, const Measure& measure, bool contended) {
  Aspect aspect{.scope = measure.scope, .contended = contended};
  const std::int64_t bytes = op.tracks.front().bytes;
  std::string work = op.work;
  if (op.op.role == "communication")
    work = fmt::format("{} {} via {}", moves_little(op.op, bytes) ? "small" : "large", work, op.op.via);
  if (measure.scope == Aspect::Scope::arrival) {
    aspect.name = "arrival at " + work;
    const double on_gpu = contended ? shared_gpu_arrival_spread_ns : gpu_arrival_spread_ns;
    aspect.spread = aspect.spread_alone = point.backend == "cpu" ? cpu_arrival_spread_ns : on_gpu;
    aspect.allowance_ns = point.backend == "cpu" ? cpu_timer_ns : gpu_timer_ns;
    return aspect;
  }
  if (op.op.role == "copy" && moves_little(op.op, bytes)) work = "small " + work;
  aspect.name =
      fmt::format("{} {}{}", work, measure.scope == Aspect::Scope::device ? "on " : "", measure.peers);
  aspect.allowance_ns = timer_allowance_ns(op.op, point.backend);
  aspect.spread = expected_spread(op.op, bytes, contended);
  // A GPU is free of other ranks while one is measured alone. CPUs never are.
  aspect.spread_alone = expected_spread(op.op, bytes, point.backend == "cpu");
  return aspect;
}

/// The number of `key`, whose entry in `table` is made when it is new.
template <class Key, class Entry>
std::size_t number_of(std::map<Key, std::size_t>& numbers, Key key, std::vector<Entry>& table,
                      const Entry& entry) {
  const auto [found, added] = numbers.try_emplace(std::move(key), table.size());
  if (added) table.push_back(entry);
  return found->second;
}

}  // namespace

double expected_spread(const trace::Op& op, std::int64_t bytes, bool contended) {
  // A spin watches a clock, so it takes as long however little of the hardware it gets.
  const bool disturbed = contended && op.kind != "spin";
  const bool by_cpu = op.kind == "copy" && op.args.contains(R"("pageable")");
  if (disturbed || by_cpu || moves_little(op, bytes)) return loose_spread;
  return op.role == "copy" ? copy_spread : tight_spread;
}

double timer_allowance_ns(const trace::Op& op, std::string_view backend) {
  return is_scheduled(op, backend) ? cpu_switch_ns : backend == "cpu" ? cpu_timer_ns : gpu_timer_ns;
}

Typical typical_duration(std::vector<double> samples_ns, bool contended) {
  for (double& sample : samples_ns) sample = std::log(std::max(sample, 1.0));
  return typical_of(samples_ns, contended);
}

double bias_of(const Typical& duration, double allowance_ns) {
  return duration.value - std::log(std::max(std::exp(duration.value) - allowance_ns, 1.0));
}

void Surveyor::add(const TrackedPoint& point) {
  if (point.ops.empty()) return;
  survey_->moments.push_back(point.moment);
  for (const TrackedOp& op : point.ops) record(point, op, measure_speed(survey_->units, op));
  const auto meeting =
      std::ranges::find(point.ops, "communication", [](const auto& op) { return op.op.role; });
  const TrackedOp& anchor = meeting == point.ops.end() ? point.ops.front() : *meeting;
  record(point, anchor, measure_lateness(survey_->units, point.ops, anchor));
}

void Surveyor::allow_for_stalls() {
  if (scheduled_.empty()) return;
  std::vector<double> stalls_ns(scheduled_.size());
  std::ranges::transform(scheduled_, stalls_ns.begin(), &Scheduled::longest_stall_ns);
  const double stall_ns = quantile(stalls_ns, 0.9);
  for (const Scheduled& work : scheduled_) {
    const double more_ns = stall_ns * std::min(1.0, stalls_in_a_row / static_cast<double>(work.samples));
    Reading& reading = survey_->readings[work.reading];
    reading.bias = bias_of(reading.typical, work.bias_ns + more_ns);
    double& allowance_ns = survey_->aspects[survey_->panels[reading.panel].aspect].allowance_ns;
    allowance_ns = std::max(allowance_ns, cpu_switch_ns + more_ns);
  }
}

void Surveyor::record(const TrackedPoint& point, const TrackedOp& op, std::vector<Measure> measures) {
  const bool alone = measures.size() == 1;
  const std::string circumstances =
      fmt::format("{} {} {} {}", op.op.name, alone, point.follow_up, point.conditions);
  const std::size_t conditions = conditions_.try_emplace(circumstances, conditions_.size()).first->second;
  for (Measure& measure : measures) {
    const bool contended = std::ranges::any_of(
        measure.subject, [&](std::size_t unit) { return survey_->units[unit].contended; });
    const bool delay = measure.scope == Aspect::Scope::arrival;
    if (point.backend != "imported" && measure.samples_ns.size() < fewest_samples) {
      if (delay) continue;
      survey_->add_gap(fmt::format("with under {} traced iterations{}", fewest_samples,
                                   contended ? " on shared hardware"
                                             : ", but for faults over " + format_time(longest_stall_ns)),
                       point.moment, fmt::format("'{}'", op.op.name));
      if (contended) continue;
      measure.samples_ns = {std::ranges::min(measure.samples_ns)};
      measure.bias_ns += longest_stall_ns;
    }
    const Aspect aspect = aspect_of(point, op, measure, contended);
    Panel panel{
        .aspect = number_of(aspects_, {aspect.scope, aspect.name, contended}, survey_->aspects, aspect),
        .work = fmt::format("'{}'", op.op.name),
        .retest = point.follow_up && alone};
    if (op.tracks.front().bytes > 0) panel.work += " of " + format_size(op.tracks.front().bytes);

    const double bias_ns = measure.bias_ns + aspect.allowance_ns;
    if (!delay && is_scheduled(op.op, point.backend)) {
      const auto [fastest, slowest] = std::ranges::minmax(measure.samples_ns);
      scheduled_.push_back({survey_->readings.size(), measure.samples_ns.size(), bias_ns, slowest - fastest});
    }
    const Typical typical = delay ? typical_of(measure.samples_ns, contended)
                                  : typical_duration(std::move(measure.samples_ns), contended);
    survey_->readings.push_back(
        {.subject = number_of(subjects_, measure.subject, survey_->subjects, measure.subject),
         .panel = number_of(panels_, {panel.aspect, conditions, measure.role}, survey_->panels, panel),
         .moment = survey_->moments.size() - 1,
         .typical = typical,
         .bias = delay ? bias_ns : bias_of(typical, bias_ns)});
  }
}

}  // namespace crosstalk::analysis
