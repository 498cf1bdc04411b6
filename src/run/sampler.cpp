#include "run/sampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/order_stats.hpp"

namespace crosstalk::run {
namespace {

using namespace std::chrono_literals;

/// Clocks drift apart by some microseconds a second, and events lose digits as they age.
constexpr Duration clock_reading_period = 200ms;
constexpr std::int64_t most_launches = 2000;  // in a batch whose length we choose

/// Long enough that its two ends, some microseconds, are lost in it.
Duration batch_length(const plan::Settings& settings) {
  return std::clamp<Duration>(settings.budget / 10, 1500us, 4ms);
}

/// A transfer's ends are longer, and grow with its stages: a broadcast among four ranks took 1.7 ms to fill
/// and drain its chain.
double iterations_to_fill(double iteration_ns, std::int64_t stages) {
  constexpr double ns_per_stage = 8e6;
  constexpr std::int64_t most_stages = 8;  // the batches of an interval must fit in the budget's overrun
  constexpr double enough = 20;
  const double filled_ns = static_cast<double>(std::min(stages, most_stages)) * ns_per_stage;
  return std::min(enough, std::ceil(filled_ns / iteration_ns));
}

}  // namespace

Sampler::Sampler(Scene& scene, Recording& recording, std::span<const Program> programs, Duration iteration,
                 std::optional<int> fixed)
    : scene_(scene), recording_(recording), settings_(scene.stage.point().settings), fixed_(fixed) {
  if (scene.stage.point().ops.size() == 1 && scene.stage.description(0).role == ops::Role::communication) {
    stages_ = scene.agreement.max(scene.stage.description(0).stages);  // groups can differ in size
  }
  for (const Program& program : programs) {
    std::int64_t launches = 0;
    int streams = 1;
    for (const Instruction& instruction : program.instructions) {
      launches += scene.stage.description(instruction.op).launches;
      streams = std::max(streams, scene.stage.point().lanes[instruction.lane].streams);
    }
    launches = scene.agreement.max(launches);
    // Lanes that run ahead need a few iterations to fill their pipeline.
    int least = settings_.pacing == plan::Pacing::free ? std::max(8, streams) : 1;
    int most =
        std::max(least, static_cast<int>((settings_.gate ? most_launches / 8 : most_launches) / launches));
    if (settings_.batch_limit > 0) most = std::min(most, settings_.batch_limit);
    least = std::min(least, most);
    if (settings_.batch > 0) least = most = settings_.batch;
    if (settings_.pacing == plan::Pacing::isolated) least = most = 1;
    series_.push_back({.program = &program,
                       .most = most,
                       .quiet = std::make_unique<Batch>(scene, program, least, Batch::Mode::quiet),
                       .iteration = iteration});
  }
}

std::optional<std::string> Sampler::run() {
  for (Series& series : series_) warm_up(series);
  began_ns_ = now_ns();
  for (int round = 0; !stopping_; ++round) {
    for (int variant = 0; variant < std::ssize(series_) && !stopping_; ++variant) {
      sample_quiet(variant);
      if (!stopping_ && (fixed_ || round % settings_.trace_every == 0)) sample_traced(variant);
    }
    if (stopping_) break;
    if (auto reason = reason_to_end(round + 1)) return reason;
  }
  return std::nullopt;
}

void Sampler::warm_up(Series& series) {
  // Each op has had a trial run alone, which for a single op is a whole iteration.
  const int iterations = settings_.warmup - (series.program->instructions.size() == 1 ? 1 : 0);
  if (iterations <= 0) return;
  Batch batch(scene_, *series.program, iterations, Batch::Mode::quiet);
  agree(series, batch, run_batch(series, batch));
}

void Sampler::sample_quiet(int variant) {
  Series& series = series_[variant];
  const auto wanted_ns = static_cast<double>(batch_length(settings_).count());
  while (!stopping_) {
    const int iterations = series.quiet->iterations();
    const Batch::Time time = run_batch(series, *series.quiet);
    const auto slowest = static_cast<double>(agree(series, *series.quiet, time));
    const double each_ns = std::max(slowest, 1.0) / iterations;
    const double filling = iterations_to_fill(each_ns, stages_);
    if ((slowest >= wanted_ns / 2 && 2 * iterations > filling) || iterations >= series.most) {
      series.times.push_back(slowest / iterations);
      recording_.add_quiet(variant, iterations, time);
      return;
    }
    // Too short. This can come late, if a hiccup made the first batch seem long enough.
    const double longer = std::min<double>(series.most, std::max(filling, std::ceil(wanted_ns / each_ns)));
    series.quiet =
        std::make_unique<Batch>(scene_, *series.program, static_cast<int>(longer), Batch::Mode::quiet);
    series.times.clear();
    series.judged = 0;
    series.precise = false;
    recording_.drop_quiet(variant);
  }
}

void Sampler::sample_traced(int variant) {
  Series& series = series_[variant];
  int iterations = std::min(series.quiet->iterations(), Batch::traceable(*series.program));
  if (fixed_)
    iterations = std::min(iterations, *fixed_ - static_cast<int>(recording_.traced_iterations(variant)));
  if (iterations == 0) return;
  if (!series.traced || series.traced->iterations() != iterations) {
    series.traced = std::make_unique<Batch>(scene_, *series.program, iterations, Batch::Mode::traced);
  }
  const Batch::Time time = run_batch(series, *series.traced);
  recording_.add_traced(variant, *series.traced, time);
  agree(series, *series.traced, time);
}

Batch::Time Sampler::run_batch(Series& series, Batch& batch) {
  for (Post& post : scene_.stage.posts()) {
    if (since(post.station->last_reading().host_ns) > clock_reading_period) post.station->read_clock();
  }
  const Batch::Time time = batch.run(series.next, 2 * series.iteration * batch.iterations());
  series.next += batch.iterations();
  return time;
}

std::int64_t Sampler::agree(Series& series, const Batch& batch, Batch::Time time) {
  scene_.supervisor.step(scene_.phase, 2 * series.iteration * batch.iterations());
  const bool stop = scene_.supervisor.between_batches();
  std::array<std::int64_t, 3> figures{time.duration_ns, since(began_ns_).count(), stop ? 1 : 0};
  scene_.agreement.largest(figures);
  series.iteration = Duration(figures[0] / batch.iterations());
  elapsed_ = Duration(figures[1]);
  stopping_ = figures[2] != 0;
  return figures[0];
}

bool Sampler::precise(Series& series) const {
  // Sorting after every one of thousands of batches would take longer than they do.
  if (series.times.size() > series.judged + (series.judged / 8)) {
    series.judged = series.times.size();
    const std::optional<Interval> interval = median_interval(series.times);
    const double centre = median(series.times);
    series.precise =
        interval && std::max(interval->high - centre, centre - interval->low) <= settings_.precision * centre;
  }
  return series.precise;
}

std::optional<std::string> Sampler::reason_to_end(int rounds) {
  bool converged = true;
  bool has_intervals = true;
  std::int64_t traced = INT64_MAX;
  for (int variant = 0; variant < std::ssize(series_); ++variant) {
    converged = precise(series_[variant]) && converged;
    has_intervals = has_intervals && series_[variant].times.size() >= samples_for_interval;
    traced = std::min(traced, recording_.traced_iterations(variant));
  }
  // An interval is worth overrunning the budget for, within reason.
  const bool worth_more = !has_intervals && elapsed_ < std::max<Duration>(10 * settings_.budget, 2s);
  if (fixed_) {
    if (traced < *fixed_ || (worth_more && rounds < *fixed_)) return std::nullopt;
    return "iterations";
  }
  if (!(converged && traced >= settings_.samples) && (elapsed_ < settings_.budget || worth_more))
    return std::nullopt;
  for (Series& series : series_) series.judged = 0;
  return std::ranges::all_of(series_, [&](Series& series) { return precise(series); }) ? "converged"
                                                                                       : "budget";
}

}  // namespace crosstalk::run
