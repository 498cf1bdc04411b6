#include "run/point_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/order_stats.hpp"

namespace crosstalk::run {
namespace {

/// Whether a device's part in a transfer uses the link to rank `other`.
bool uses_link(const Unit& unit, const Args& args, int other) {
  const ops::Description& about = unit.description;
  const ops::Place& place = unit.place;
  const auto on_other = [&](int device) { return device / place.per_rank == other; };
  if (about.lists_peers)
    return std::ranges::any_of(about.sends_to, on_other) ||
           std::ranges::any_of(about.receives_from, on_other);
  return parse_split(args.text("split")).colour(other, place.node_of_rank[other]) == about.group;
}

}  // namespace

PointRun::PointRun(Stage& stage, const transport::Agreement& agreement, Supervisor& supervisor,
                   const ExecutorOptions& options, std::uint32_t point_row, std::uint32_t first_op_row)
    : stage_(stage),
      options_(options),
      programs_(variants(stage.point())),
      recording_(stage, programs_, point_row, first_op_row),
      op_times_(stage.point().ops.size()),
      scene_{stage, agreement, supervisor, crew_} {}

void PointRun::try_ops(std::span<const Duration> longest) {
  read_clocks();
  for (int op = 0; op < std::ssize(longest); ++op) try_op(op, longest[op]);
}

std::optional<trace::Point> PointRun::run(std::span<const Duration> longest, MatchedPasses& matched) {
  const plan::Point& point = stage_.point();
  const device::Annotation range(point.scenario + ' ' + point.label);
  try_ops(longest);
  for (int op = 0; op < std::ssize(point.ops); ++op) {
    if (matched_op(point, op) >= 0) match_load(op, matched);
  }
  for (const Fault& fault : options_.faults) inject(fault);
  scene_.agreement.attempt([&] {
    if (point.settings.timer == plan::Timer::cupti)
      scene_.profiler = stage_.posts().front().station->device().make_profiler();
    const auto first_rank = options_.node_of_rank.begin();
    const int rank = scene_.agreement.rank();
    conditions_.emplace(point.settings.cpus, point.settings.load,
                        std::count(first_rank, first_rank + rank, first_rank[rank]));
  });

  scene_.phase = "measuring";
  scene_.hangs = has_fault(Fault::Kind::hang);
  // Busy threads can take all but a sliver of the CPUs.
  const Duration iteration = iteration_time() * (1 + point.settings.load);
  const std::optional<std::string> stop =
      sampler_.emplace(scene_, recording_, programs_, iteration, options_.iterations).run();
  conditions_.reset();
  if (!stop) return std::nullopt;
  read_clocks();
  trace::Point outcome = point.settings.verify ? verify() : trace::Point{.status = "ok", .wrong = -1};
  outcome.stop = *stop;
  return outcome;
}

void PointRun::read_clocks() {
  for (Post& post : stage_.posts()) post.station->read_clock();
}

Duration PointRun::iteration_time() const {
  Duration total = std::reduce(op_times_.begin(), op_times_.end());
  for (const Fault& fault : options_.faults) total += fault.delay;
  return total;
}

bool PointRun::has_fault(Fault::Kind kind) const {
  return std::ranges::any_of(options_.faults, [&](const Fault& fault) {
    return fault.kind == kind && fault.rank == scene_.agreement.rank();
  });
}

/// Runs an op alone, once in each stream. Libraries load kernels and connect to peers at an op's first use,
/// and may wait for the whole device meanwhile, so that must not happen while another lane waits for a flag.
void PointRun::try_op(int op, Duration longest) {
  const Program program = compile(stage_.point(), {op});
  const int streams = stage_.point().lanes[stage_.point().ops[op].lane].streams;
  std::int64_t took = 0;
  scene_.agreement.attempt([&] {
    for (Post& post : stage_.posts()) post.units[op].op->trial(true);
    std::exception_ptr refusal;
    try {
      took = Batch(scene_, program, streams, Batch::Mode::plain).run(0, streams * longest).duration_ns;
    } catch (const Unsupported&) {
      // The other ranks have taken one more step in the batch.
      refusal = std::current_exception();
      scene_.supervisor.step(scene_.phase, longest);
    }
    for (Post& post : stage_.posts()) post.units[op].op->trial(false);
    if (refusal) std::rethrow_exception(refusal);
  });
  op_times_[op] = Duration(scene_.agreement.max(took));
}

/// An op's pipelined time, from a few batches of a millisecond or more.
PointRun::Alone PointRun::time_alone(int op) {
  const Program program = compile(stage_.point(), {op});
  std::vector<double> mine;
  std::vector<double> slowest;
  for (int round = 0, iterations = 1; round < 7; ++round) {
    batch_ = std::make_unique<Batch>(scene_, program, iterations, Batch::Mode::plain);
    const std::int64_t own =
        batch_->run(std::int64_t{round} * iterations, 2 * iterations * op_times_[op]).duration_ns;
    batch_.reset();
    mine.push_back(static_cast<double>(own) / iterations);
    slowest.push_back(static_cast<double>(scene_.agreement.max(own)) / iterations);
    iterations = static_cast<int>(std::clamp(1e6 / std::max(slowest.back(), 1.0), 1.0, 100.0));
    if (round >= 2 && slowest.back() > 5e6) break;
  }
  op_times_[op] = Duration(std::llround(median(slowest)));
  return {std::ranges::min(mine), median(slowest)};
}

void PointRun::match_load(int op, MatchedPasses& matched) {
  const int target = matched_op(stage_.point(), op);
  const std::string key = match_key(stage_.point(), op, stage_.description(target).via);
  std::int64_t passes = stage_.point().ops[op].args.integer("passes");
  const auto set_passes = [&](std::int64_t wanted) {
    op_times_[op] = op_times_[op] / passes * wanted;
    passes = wanted;
    stage_.set_passes(op, passes);
  };
  if (const auto known = matched.find(key); known != matched.end()) return set_passes(known->second);
  const double wanted_ns = time_alone(target).slowest_ns;
  // Twice, since a single pass is partly the cost of its launch.
  for (int round = 0; round < 2; ++round) {
    const double scale = wanted_ns / std::max(time_alone(op).slowest_ns, 1.0);
    set_passes(std::llround(std::clamp(static_cast<double>(passes) * scale, 1.0, 1e6)));
  }
  matched[key] = passes;
}

void PointRun::inject(const Fault& fault) {
  const int rank = scene_.agreement.rank();
  if (fault.kind == Fault::Kind::late && fault.rank == rank) scene_.lateness += fault.delay;
  if (fault.kind != Fault::Kind::slow && fault.kind != Fault::Kind::link) return;
  const bool slow = fault.kind == Fault::Kind::slow;
  for (int op = 0; op < std::ssize(op_times_); ++op) {
    if (stage_.description(op).role != (slow ? ops::Role::compute : ops::Role::communication)) continue;
    const double extra = slow ? fault.fraction : (1 / fault.fraction) - 1;
    const Duration pad(std::llround(extra * time_alone(op).mine_ns));
    op_times_[op] += std::chrono::duration_cast<Duration>(extra * op_times_[op]);
    if (rank != fault.rank && rank != fault.peer) continue;
    for (Post& post : stage_.posts()) {
      Unit& unit = post.units[op];
      if (slow) unit.pad_after += pad;
      if (!slow && uses_link(unit, stage_.point().ops[op].args, fault.rank + fault.peer - rank))
        unit.pad_before += pad;
    }
  }
}

/// One more iteration, issued as the timed ones were, into poisoned buffers.
trace::Point PointRun::verify() {
  scene_.phase = "verifying";
  scene_.supervisor.step(scene_.phase, 10 * iteration_time());
  for (Post& post : stage_.posts()) {
    for (const Unit& unit : post.units) {
      // In this order, since in place the inputs lie among the outputs.
      for (const ops::Piece& piece : unit.op->outputs)
        post.station->verifier().poison(piece, unit.description.slots);
      for (const ops::Piece& piece : unit.op->inputs)
        post.station->verifier().fill(piece, unit.description.slots);
      // A rank that only sends can spoil only what it sends.
      const bool only_sends = unit.op->outputs.empty() && !unit.description.idle &&
                              unit.description.role == ops::Role::communication;
      if (only_sends && has_fault(Fault::Kind::corrupt))
        post.station->verifier().damage(unit.op->inputs.back());
    }
    post.station->settle();
  }
  batch_ = std::make_unique<Batch>(scene_, programs_.front(), 1, Batch::Mode::quiet);
  batch_->run(0, 10 * iteration_time());

  std::int64_t wrong = 0;
  std::string first;
  for (Post& post : stage_.posts()) {
    ops::Verifier& verifier = post.station->verifier();
    for (std::size_t op = 0; op < post.units.size(); ++op) {
      const Unit& unit = post.units[op];
      if (unit.description.idle || unit.op->outputs.empty()) continue;
      const bool moves_data = unit.description.role != ops::Role::compute;
      if (moves_data && has_fault(Fault::Kind::corrupt)) verifier.damage(unit.op->outputs.front());
      for (const ops::Piece& piece : unit.op->outputs) verifier.check(piece, unit.description.slots);
      const ops::Mismatch found = verifier.take();
      wrong += found.wrong;
      if (found.wrong == 0 || !first.empty()) continue;
      first = fmt::format(
          "wrong data on rank {}{}, op '{}', at offset {}: expected 0x{:02x}, found 0x{:02x}",
          scene_.agreement.rank(),
          unit.place.per_rank > 1 ? fmt::format(", device {}", unit.place.device % unit.place.per_rank) : "",
          stage_.point().ops[op].name, found.offset, found.expected, found.found);
    }
  }
  wrong = scene_.agreement.sum(wrong);
  if (wrong == 0) return {.status = "ok"};
  return {.status = "failed",
          .reason = fmt::format("{} ({} wrong in all)", scene_.agreement.first(first), wrong),
          .wrong = wrong};
}

}  // namespace crosstalk::run
