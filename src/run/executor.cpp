#include "run/executor.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "core/error.hpp"
#include "device/host_memory.hpp"
#include "run/point_run.hpp"
#include "run/priming.hpp"

namespace crosstalk::run {
namespace {

/// What the ranks agree on about a point before anything is made.
struct Outline {
  ops::Layout layout;
  std::vector<Duration> longest;  // by op
  int nccl_lanes = 0;
  std::string shortage;
};

double total(const ops::PoolBytes& bytes) { return std::reduce(bytes.bytes.begin(), bytes.bytes.end(), 0.0); }

Duration time_to_prepare(const ops::PoolBytes& bytes, int devices) {
  return ops::time_to_move(total(bytes) * devices / 4);
}

}  // namespace

struct Executor::State {
  State(ExecutorOptions given, Supervisor& watcher);

  Station& station(int local, bool one_gpu);
  ops::Place first_place(const plan::Point& point);
  Outline outline(const plan::Point& point);
  void set_up(const Outline& outline);
  Outline open(const plan::Point& point, std::uint32_t point_row, std::uint32_t first_op_row);
  void close();
  void prime(const plan::Point& point);

  ExecutorOptions options;
  Supervisor& supervisor;
  transport::Agreement agreement;
  int own_gpus = 1;  // that every rank has
  std::int64_t cache_bytes = 0;
  bool mpi_reads_device = false;
  Room room;
  std::map<std::pair<int, int>, std::unique_ptr<Station>> stations;  // by ordinal and place in the rank
  transport::Transports transports;
  Pools pools;
  std::map<int, ops::PoolBytes> peaks;  // of the announced points, by devices in a rank
  MatchedPasses matched;
  Priming priming;
  // The point in progress is kept here, so that an exception does not unwind through it.
  std::unique_ptr<Stage> stage;
  std::unique_ptr<PointRun> run;
};

Executor::State::State(ExecutorOptions given, Supervisor& watcher)
    : options(std::move(given)),
      supervisor(watcher),
      agreement(options.world),
      transports(options.world, options.node_of_rank),
      pools(transports, agreement) {
  device::Device& first = station(0, true).device();
  agreement.barrier();  // so that the contexts of ranks which share the GPU are counted
  const auto neighbours = std::ranges::count(options.node_of_rank, options.node_of_rank[agreement.rank()]);
  const std::int64_t on_device = first.free_bytes() / options.ranks_per_device;
  const std::int64_t on_host = device::free_host_bytes() / neighbours;
  // Libraries and the trace need some too. The least of all ranks counts, hence the signs.
  const auto usable = [](std::int64_t free) { return free - std::min(free / 8, std::int64_t{4} << 30); };
  std::array<std::int64_t, 5> figures{-usable(on_device), -usable(on_host), -std::ssize(options.gpus),
                                      transport::mpi_is_cuda_aware() ? -1 : 0, first.info().cache_bytes};
  agreement.largest(figures);
  room = {-figures[0], -figures[1], first.info().is_host};
  own_gpus = static_cast<int>(-figures[2]);
  mpi_reads_device = figures[3] != 0;
  cache_bytes = figures[4];
}

Station& Executor::State::station(int local, bool one_gpu) {
  const int ordinal = options.gpus.empty() ? 0 : options.gpus[one_gpu ? 0 : local].ordinal;
  std::unique_ptr<Station>& made = stations[{ordinal, local}];
  if (!made) made = std::make_unique<Station>(options.backend, ordinal);
  return *made;
}

ops::Place Executor::State::first_place(const plan::Point& point) {
  const int devices = point.settings.devices;
  return {.device = agreement.rank() * devices,
          .per_rank = devices,
          .node_of_rank = options.node_of_rank,
          .info = station(0, true).device().info(),
          .one_gpu = devices > own_gpus,
          .mpi_reads_device = mpi_reads_device};
}

/// Collective. Every device sets aside the most that any needs, so that all have one layout.
Outline Executor::State::outline(const plan::Point& point) {
  ops::Place place = first_place(point);
  std::vector<ops::Description> descriptions;
  std::vector<std::int64_t> figures;
  for (const plan::Op& op : point.ops) {
    const ops::Description& description = descriptions.emplace_back(ops::describe(op, place));
    figures.push_back(description.longest.count());
    for (const ops::Need& need : description.needs) figures.push_back(need.bytes);
  }
  figures.push_back(
      std::ranges::any_of(descriptions, [](const auto& one) { return !one.unsupported.empty(); }) ? 1 : 0);
  agreement.largest(figures);
  Outline result{.nccl_lanes = nccl_lanes(point, descriptions)};
  auto figure = figures.begin();
  for (ops::Description& description : descriptions) {
    result.longest.emplace_back(*figure++ * (place.info.is_host ? place.per_rank : 1) *
                                options.ranks_per_device);
    for (ops::Need& need : description.needs) need.bytes = *figure++;
  }
  if (const bool refused = figures.back() != 0; refused) return result;
  result.layout = ops::lay_out(point, descriptions, cache_bytes, place.info.is_host);
  result.shortage = room.shortage(result.layout.bytes, place.per_rank, place.one_gpu ? place.per_rank : 1);
  return result;
}

/// Collective: from a stage that only describes the point to one whose ops are connected.
void Executor::State::set_up(const Outline& outline) {
  const plan::Point& point = stage->point();
  const ops::Place place = first_place(point);
  agreement.attempt([&] {
    stage->check_settings();
    if (!outline.shortage.empty()) throw Unsupported(outline.shortage);
    stage->make_lanes();
    if (outline.nccl_lanes < 2) return;
    if (point.settings.threads == plan::Threads::per_lane) {
      throw Unsupported("NCCL on several lanes needs them issued in one order, so not by a thread each");
    }
    transports.nccl().require_launch_order();
  });

  const bool busy = std::ranges::any_of(stage->posts(), [](const Post& post) {
    return std::ranges::any_of(post.units, [](const Unit& unit) { return !unit.description.idle; });
  });
  if (!agreement.any(busy)) throw Unsupported("no device has anything to do");

  const ops::PoolBytes& needed = outline.layout.bytes;
  ops::PoolBytes& peak = peaks[place.per_rank];
  std::ranges::transform(peak.bytes, needed.bytes, peak.bytes.begin(), std::ranges::max);
  const bool tight = !room.shortage(peak, place.per_rank, place.one_gpu ? place.per_rank : 1).empty();
  supervisor.step("set-up", time_to_prepare(tight ? needed : peak, place.per_rank));
  std::vector<Station*> used;
  for (const Post& post : stage->posts()) used.push_back(post.station);
  pools.reserve(used, needed, tight ? needed : peak, tight);

  // A mailbox kernel must outwait the host's longest step.
  const Duration patience = options.timeout + std::reduce(outline.longest.begin(), outline.longest.end());
  agreement.attempt([&] { stage->make_ops(outline.layout, pools, transports, patience); });
  for (std::size_t op = 0; op < point.ops.size(); ++op) {
    if (stage->description(static_cast<int>(op)).role != ops::Role::communication) continue;
    supervisor.step("set-up", {});
    agreement.attempt([&] {
      for (Post& post : stage->posts()) post.units[op].op->connect();
    });
  }
}

/// Collective. Makes `stage` and `run`.
Outline Executor::State::open(const plan::Point& point, std::uint32_t point_row, std::uint32_t first_op_row) {
  supervisor.step("set-up", {});
  const ops::Place place = first_place(point);
  std::vector<Station*> used;
  used.reserve(place.per_rank);
  for (int local = 0; local < place.per_rank; ++local) used.push_back(&station(local, place.one_gpu));
  stage = std::make_unique<Stage>(point, used, place);
  run = std::make_unique<PointRun>(*stage, agreement, supervisor, options, point_row, first_op_row);
  return outline(point);
}

void Executor::State::close() {
  stage->synchronize();
  run.reset();
  stage.reset();
}

/// Collective.
void Executor::State::prime(const plan::Point& point) {
  ops::Place place = first_place(point);
  const std::optional<plan::Point> primer =
      priming.primer_for(point, ops::describe(point.ops.front(), place).via);
  if (!primer) return;
  const Outline outline = open(*primer, 0, 0);
  // Among thousands of senders, a large message from each would cost far more than the point itself.
  constexpr double most_bytes = 512 << 20;
  try {
    if (total(outline.layout.bytes) <= most_bytes) {
      set_up(outline);
      run->try_ops(outline.longest);
      priming.note_run(*primer);
    }
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the point may still be supported
  }
  close();
}

Executor::Executor(ExecutorOptions options, Supervisor& supervisor)
    : state_(std::make_unique<State>(std::move(options), supervisor)) {}

Executor::~Executor() { state_->pools.release(); }

std::vector<std::string> Executor::expect(std::span<const plan::Point> points) {
  std::vector<std::string> shortages;
  for (const plan::Point& point : points) {
    state_->supervisor.step("set-up", {});
    const Outline outline = state_->outline(point);
    shortages.push_back(outline.shortage);
    if (outline.nccl_lanes > 1) state_->transports.expect_concurrent_nccl();
    if (!outline.shortage.empty()) continue;
    auto& peak = state_->peaks[point.settings.devices].bytes;
    std::ranges::transform(peak, outline.layout.bytes.bytes, peak.begin(), std::ranges::max);
  }
  return shortages;
}

void Executor::recall(const plan::Point& point, const std::map<std::string, std::int64_t>& passes) {
  ops::Place place = state_->first_place(point);
  for (int op = 0; op < std::ssize(point.ops); ++op) {
    const auto known = passes.find(point.ops[op].name);
    if (known == passes.end()) continue;
    const std::string via = ops::describe(point.ops[matched_op(point, op)], place).via;
    state_->matched[match_key(point, op, via)] = known->second;
  }
}

std::optional<trace::Rows> Executor::measure(const plan::Point& point, std::uint32_t point_row,
                                             std::uint32_t first_op_row) {
  State& state = *state_;
  state.supervisor.step("set-up", {});
  if (state.transports.trim()) state.priming.forget();
  state.prime(point);
  const Outline outline = state.open(point, point_row, first_op_row);
  std::optional<trace::Point> outcome;
  try {
    state.set_up(outline);
    outcome = state.run->run(outline.longest, state.matched);
  } catch (const Unsupported& refusal) {
    outcome = {.status = "unsupported", .reason = refusal.what(), .wrong = -1};
  }
  std::optional<trace::Rows> rows;
  if (outcome) rows = state.run->finish(*outcome);
  state.close();
  return rows;
}

std::map<std::string, std::string> library_versions(device::Backend backend) {
  return backend == device::Backend::cuda ? transport::loaded_library_versions() : transport::Detail{};
}

}  // namespace crosstalk::run
