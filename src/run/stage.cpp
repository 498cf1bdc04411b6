#include "run/stage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "ops/catalog.hpp"

namespace crosstalk::run {
namespace {

using device::Partition;

Timer choose_timer(ops::Timing timing, plan::Timer wanted) {
  if (timing == ops::Timing::host) return Timer::host;
  if (timing == ops::Timing::only_stamps) return Timer::stamps;
  switch (wanted) {
    case plan::Timer::events: return Timer::events;
    case plan::Timer::host: return Timer::host;
    case plan::Timer::cupti: return Timer::cupti;
    default: return timing == ops::Timing::stamps ? Timer::stamps : Timer::events;
  }
}

void refuse_if(bool condition, std::string_view reason) {
  if (condition) throw Unsupported(std::string(reason));
}

/// Cuts the SMs of `whole` among lanes: those that name a number take theirs, and the others share the rest.
std::vector<Partition> cut(const std::vector<plan::Lane>& lanes, Partition whole) {
  std::vector<Partition> parts(lanes.size());
  Partition rest = whole;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    parts[i] = {rest.first, (lanes[i].sms + Partition::sms_per_unit - 1) / Partition::sms_per_unit};
    rest.first += parts[i].units;
    rest.units -= parts[i].units;
  }
  for (Partition& part : parts) {
    if (part.units == 0) part = rest;
    refuse_if(part.units <= 0 || rest.units < 0,
              fmt::format("the lanes want more than the {} SMs that can be partitioned",
                          whole.units * Partition::sms_per_unit));
  }
  return parts;
}

}  // namespace

int nccl_lanes(const plan::Point& point, std::span<const ops::Description> descriptions) {
  std::set<int> lanes;
  for (std::size_t i = 0; i < descriptions.size(); ++i) {
    if (descriptions[i].via == "nccl") lanes.insert(point.ops[i].lane);
  }
  return static_cast<int>(lanes.size());
}

Stage::Stage(plan::Point point, const std::vector<Station*>& stations, const ops::Place& place)
    : point_(std::move(point)), posts_(stations.size()) {
  for (int local = 0; local < std::ssize(posts_); ++local) {
    Post& post = posts_[local];
    post.station = stations[local];
    post.station->begin_point();
    post.tracks.resize(point_.lanes.size());
    post.units.resize(point_.ops.size());
    for (Unit& unit : post.units) {
      unit.place = place;
      unit.place.device += local;
      unit.place.info = post.station->device().info();
    }
  }
  for (int op = 0; op < std::ssize(point_.ops); ++op) describe(op);
}

void Stage::describe(int op) {
  for (Post& post : posts_) {
    Unit& unit = post.units[op];
    unit.description = ops::describe(point_.ops[op], unit.place);
    unit.timer = choose_timer(unit.description.timing, point_.settings.timer);
  }
}

bool Stage::partitioned() const {
  const ops::Place& place = posts_.front().units.front().place;
  return posts_.size() > 1 && place.one_gpu && !place.info.is_host;
}

void Stage::check_settings() const {
  const plan::Settings& settings = point_.settings;
  const device::Info& info = posts_.front().station->device().info();
  const bool one_thread = settings.threads == plan::Threads::one;
  bool blocks_host = false;
  bool capturable = settings.timer != plan::Timer::cupti;
  for (int op = 0; op < std::ssize(point_.ops); ++op) {
    const plan::Op& planned = point_.ops[op];
    for (const Post& post : posts_) {
      const std::string& reason = post.units[op].description.unsupported;
      refuse_if(!reason.empty(),
                point_.ops.size() == 1 ? reason : fmt::format("{}: {}", planned.name, reason));
    }
    refuse_if(point_.lanes[planned.lane].streams > 1 && !description(op).reentrant,
              fmt::format("{} needs a lane of one stream", planned.name));
    const std::string& via = description(op).via;
    refuse_if(settings.timer == plan::Timer::cupti && (via == "mpi" || (via == "nccl" && posts_.size() > 1)),
              fmt::format("{}: CUPTI cannot tie the work of MPI, or of NCCL on several devices, to its op",
                          planned.name));
    const bool host_waits =
        settings.timer == plan::Timer::host || std::ranges::any_of(planned.after, &plan::Edge::by_host);
    blocks_host = blocks_host || host_waits || description(op).blocks_host;
    capturable = capturable && !host_waits && description(op).capturable;
  }
  // Occupancy may take half of the stamps.
  const std::int64_t most_kernels = Station::stamp_capacity / (settings.occupancy ? 2 : 1);
  for (const Post& post : posts_) {
    const auto stamped = [](const Unit& unit) {
      return unit.timer == Timer::stamps && !unit.description.idle;
    };
    refuse_if(std::ranges::count_if(post.units, stamped) > most_kernels,
              fmt::format("a device can trace at most {} kernels in an iteration: use `passes`, not `repeat`",
                          most_kernels));
  }
  refuse_if(settings.gate && (blocks_host || !one_thread),
            "a gate needs one thread, which never waits for the device");
  refuse_if(settings.occupancy && info.is_host, "SM occupancy is a CUDA feature");
  if (!settings.graph) return;
  refuse_if(!info.has_graphs, "graphs are a CUDA feature");
  refuse_if(!one_thread || posts_.size() > 1, "a graph needs one device and one thread");
  refuse_if(!capturable, "a graph cannot hold host work or waits, nor be timed by the host or CUPTI");
  refuse_if(std::ranges::any_of(point_.lanes,
                                [](const plan::Lane& lane) { return lane.kind != StreamKind::non_blocking; }),
            "a graph needs non-blocking streams");
}

void Stage::make_lanes() {
  const bool lanes_partitioned =
      std::ranges::any_of(point_.lanes, [](const plan::Lane& lane) { return lane.sms > 0; });
  for (int local = 0; local < std::ssize(posts_); ++local) {
    Post& post = posts_[local];
    std::vector<Partition> parts(point_.lanes.size());
    if (partitioned() || lanes_partitioned) {
      const int units = post.station->device().partition_units();
      const int share = units / static_cast<int>(posts_.size());
      refuse_if(partitioned() && share == 0,
                fmt::format("the GPU can be cut into at most {} devices", units));
      parts = cut(point_.lanes, partitioned() ? Partition{local * share, share} : Partition{0, units, true});
    }
    for (std::size_t i = 0; i < point_.lanes.size(); ++i) {
      const plan::Lane& lane = point_.lanes[i];
      for (int stream = 0; stream < lane.streams; ++stream) {
        post.tracks[i].streams.push_back(&post.station->lend_lane({lane.kind, lane.high_priority, parts[i]}));
      }
    }
    for (std::size_t op = 0; op < point_.ops.size(); ++op) {
      ops::Place& place = post.units[op].place;
      place.info.sms = post.tracks[point_.ops[op].lane].streams.front()->sms();
      place.sm_share = static_cast<double>(place.info.sms) / post.station->device().info().sms;
    }
  }
  if (!partitioned() && !lanes_partitioned) return;
  for (int op = 0; op < std::ssize(point_.ops); ++op) describe(op);
}

void Stage::make_ops(ops::Layout layout, const Pools& pools, transport::Transports& transports,
                     Duration patience) {
  layout_ = std::move(layout);
  pools_ = &pools;
  transports_ = &transports;
  patience_ = patience;
  for (int local = 0; local < std::ssize(posts_); ++local) {
    for (int op = 0; op < std::ssize(point_.ops); ++op) {
      make_op(local, op);
      for (const ops::Piece& input : posts_[local].units[op].op->inputs) {
        posts_[local].station->verifier().fill(input, input.region.slots);
      }
    }
  }
  for (Post& post : posts_) post.station->settle();
}

void Stage::make_op(int local, int op) {
  const plan::Op& planned = point_.ops[op];
  Post& post = posts_[local];
  Track& track = post.tracks[planned.lane];
  const auto relay = [&]() -> device::Relay& {
    if (!track.relay) track.relay = std::make_unique<device::Relay>(post.station->device(), patience_);
    return *track.relay;
  };
  // Seeds are two apart, since a GEMM uses the next one too.
  ops::Setup setup{.args = planned.args,
                   .place = post.units[op].place,
                   .seed = 2 * (static_cast<std::uint64_t>(op) + 1),
                   .relay = relay,
                   .transports = *transports_};
  for (const ops::Layout::Entry& entry : layout_.entries[op])
    setup.regions.push_back(pools_->region(local, entry));
  for (const Post& each : posts_) setup.devices.push_back(&each.station->device());
  // Lanes are counted by when they first use the op's transport, so that points reuse communicators.
  std::set<int> lanes;
  for (int other = 0; !description(op).via.empty() && !lanes.contains(planned.lane); ++other) {
    if (description(other).via == description(op).via) lanes.insert(point_.ops[other].lane);
    setup.lane = static_cast<int>(lanes.size()) - 1;
  }
  post.units[op].op = ops::kind_named(planned.kind).make(setup);
}

void Stage::set_passes(int op, std::int64_t passes) {
  point_.ops[op].args.values["passes"] = passes;
  describe(op);
  for (int local = 0; local < std::ssize(posts_); ++local) make_op(local, op);
}

void Stage::check_ops() const {
  for (const Post& post : posts_) {
    for (const Unit& unit : post.units) unit.op->check();
  }
}

void Stage::synchronize() {
  for (Post& post : posts_) {
    for (Track& track : post.tracks) {
      for (device::Lane* stream : track.streams) stream->synchronize();
    }
    post.station->settle();
  }
}

}  // namespace crosstalk::run
