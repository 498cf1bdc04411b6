#include "analysis/verdict/links.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/kinds.hpp"
#include "analysis/verdict/sweep.hpp"
#include "analysis/verdict/timeline.hpp"

namespace crosstalk::analysis {
namespace {

/// The rated speeds of each rank's GPU, in the launch that the run began with.
class LinkRates {
 public:
  explicit LinkRates(const Run& run) {
    if (run.backend() != "cuda") return;
    run.visit({{"launches"}}, [&](RankTrace& trace) {
      if (trace.launches.empty()) return;
      const Fields info(trace.launches.front().info);
      const Fields topology(info.text("topology"));
      gpus_[trace.header.rank] = {Fields(info.text("placement")).text("gpu_uuid"),
                                  Fields(topology.text("paths")), topology.number("pcie_GBps"),
                                  topology.number("nvlink_GBps"), topology.number("nvlinks_active")};
    });
  }

  /// 0 if it is unknown, as it is within a GPU and between nodes.
  [[nodiscard]] double between(int rank, int other) const {
    if (rank == LinkMatrix::host) std::swap(rank, other);
    const auto gpu = gpus_.find(rank);
    if (gpu == gpus_.end()) return 0;
    if (other == LinkMatrix::host) return gpu->second.pcie;
    const auto peer = gpus_.find(other);
    if (peer == gpus_.end() || !gpu->second.paths.has(peer->second.uuid)) return 0;
    const std::string path = gpu->second.paths.text(peer->second.uuid);
    if (path == "nvswitch") return std::min(gpu->second.nvlink, peer->second.nvlink);
    if (!path.starts_with("nvlink")) return std::min(gpu->second.pcie, peer->second.pcie);
    return gpu->second.nvlink * links_in(path) / std::max(1.0, gpu->second.links);
  }

 private:
  /// 4 for "nvlink x4".
  static double links_in(const std::string& path) {
    constexpr std::string_view prefix = "nvlink x";
    return path.starts_with(prefix) ? std::strtod(path.c_str() + prefix.size(), nullptr) : 0;
  }

  struct Gpu {
    std::string uuid;
    Fields paths;
    double pcie = 0;
    double nvlink = 0;  // of all its links
    double links = 0;
  };
  std::map<int, Gpu> gpus_;
};

/// An op as one device ran it.
struct LinkEnd {
  double ns = 0;
  double bytes = 0;  // over each of its links, in that time
  double hops = 0;
  std::vector<int> sends_to;
  std::vector<int> receives_from;
  std::vector<Span> traced;  // each iteration, unless quiet batches give the time
};

struct LinkOp {
  const trace::Op* op = nullptr;
  int devices = 1;  // in a rank
  std::map<int, LinkEnd> ends;
  std::map<int, std::set<int>> groups;  // the devices of each, idle ones too
};

using LinkOps = Buckets<std::string, LinkOp>;

/// As in the summary, quiet batches time an op that has the rank to itself, and traced iterations any other.
LinkEnd link_end(const Timeline& timeline, const Track& track) {
  const auto links = std::max<std::size_t>({1, track.sends_to.size(), track.receives_from.size()});
  LinkEnd end{.bytes = track.alg_bytes / static_cast<double>(links),
              .hops = static_cast<double>(track.count),
              .sends_to = track.sends_to,
              .receives_from = track.receives_from};
  std::vector<double> times;
  if (std::ranges::count_if(timeline.tracks, &Track::together) == 1) {
    for (const trace::Batch& batch : timeline.batches) {
      if (batch.traced == 0 && batch.iterations > 0) {
        times.push_back(static_cast<double>(batch.duration_ns) / batch.iterations);
      }
    }
  }
  if (times.empty()) {
    for (const trace::Event& event : track.events) {
      end.traced.push_back(on_device(event));
      times.push_back(static_cast<double>(event.duration_ns));
    }
  }
  end.ns = std::max(1.0, median(times));
  return end;
}

/// Times each device from when the last of its peers began, since a late peer is not a slow link. A lead
/// within the clocks' error stays in.
void leave_out_waiting(LinkOp& op, std::int64_t clock_error_ns) {
  for (auto& [device, end] : op.ends) {
    std::vector<Span> moving = end.traced;
    for (const std::vector<int>* peers : {&end.sends_to, &end.receives_from}) {
      for (const int peer : *peers) {
        const auto other = op.ends.find(peer);
        if (other == op.ends.end()) continue;
        for (std::size_t i = 0; i < std::min(moving.size(), other->second.traced.size()); ++i) {
          const std::int64_t began = other->second.traced[i].begin;
          const bool waited = began > end.traced[i].begin + (2 * clock_error_ns) && began < moving[i].end;
          if (waited) moving[i].begin = std::max(moving[i].begin, began);
        }
      }
    }
    std::vector<double> times;
    for (const Span& span : moving) times.push_back(static_cast<double>(span.length()));
    if (!times.empty()) end.ns = std::max(1.0, median(times));
  }
}

bool fans(const LinkOp& op) { return Fields(op.op->args).text("pattern").starts_with("fan-"); }

bool measures_links(const Track& track) {
  if (track.op->role != "communication") return track.op->kind == "copy" || track.op->kind == "chase";
  // A grid's neighbours can get unequal bytes, and the trace has only their sum.
  return !track.collective && !Fields(track.op->args).text("pattern").starts_with("grid");
}

void add_link_ends(LinkOps& ops, const Timeline& timeline) {
  // Beside an op that runs once, a repeated one is only its load, and runs partly alone.
  const auto single = [](const Track& track) { return copy_stem(track.op->name) == track.op->name; };
  const bool any_single = std::ranges::any_of(timeline.tracks, single);
  for (const Track& track : timeline.tracks) {
    if (!measures_links(track) || !track.together() || (any_single && !single(track))) continue;
    LinkOp& op = ops[track.op->name];
    op.op = track.op;
    op.devices = timeline.devices;
    op.groups[track.group].insert(timeline.device_of(track));
    if (!track.events.empty()) op.ends[timeline.device_of(track)] = link_end(timeline, track);
  }
}

/// Calls `visit(from, to, bytes, ns)` for each link out of `senders`. A transfer lasts until both ends are
/// done.
template <class Visit>
void visit_links(const LinkOp& op, const std::set<int>& senders, Visit visit) {
  for (const int from : senders) {
    const auto sender = op.ends.find(from);
    if (sender == op.ends.end()) continue;
    for (const int to : sender->second.sends_to) {
      if (const auto receiver = op.ends.find(to); receiver != op.ends.end())
        visit(from, to, sender->second.bytes, std::max(sender->second.ns, receiver->second.ns));
    }
  }
}

/// A transfer to or from all devices of a group is given as a sum.
std::vector<LinkMatrix::Cell> exchange_cells(const LinkOp& op) {
  const Fields args(op.op->args);
  const bool outward = args.text("pattern") == "fan-out";
  const auto hub_in_group = static_cast<int>(args.number(outward ? "from" : "to"));
  std::vector<LinkMatrix::Cell> cells;
  for (const auto& [group, members] : op.groups) {
    if (!fans(op)) {
      visit_links(op, members, [&](int from, int to, double bytes, double ns) {
        cells.push_back({from, to, bytes / ns});
      });
      continue;
    }
    const bool split = op.groups.size() > 1;
    if (split && hub_in_group >= std::ssize(members)) continue;
    const int hub = split ? *std::next(members.begin(), hub_in_group) : hub_in_group;
    double sum = 0;
    double longest = 0;
    visit_links(op, members, [&](int from, int to, double bytes, double ns) {
      longest = std::max(longest, ns);
      if ((outward ? from : to) == hub) sum += bytes;
    });
    if (sum > 0)
      cells.push_back({outward ? hub : LinkMatrix::all, outward ? LinkMatrix::all : hub, sum / longest});
  }
  return cells;
}

std::vector<LinkMatrix::Cell> link_cells(const LinkOp& op) {
  if (op.op->role == "communication") return exchange_cells(op);
  const Fields args(op.op->args);
  std::vector<LinkMatrix::Cell> cells;
  for (const auto& [device, end] : op.ends) {
    const auto side = [&, own = device](std::string_view key) {
      if (args.text(key) == "peer") return static_cast<int>(args.number("owner"));
      return args.text(key) == "device" ? own : LinkMatrix::host;
    };
    if (op.op->kind == "copy") {
      cells.push_back({side("from"), side("to"), end.bytes / end.ns});
    } else if (end.hops > 0) {
      cells.push_back({device, side("memory"), end.ns / end.hops});
    }
  }
  return cells;
}

/// The cells of one matrix, of which several points may give the same.
struct CellSamples {
  std::string unit;
  std::map<std::pair<int, int>, std::vector<double>> values;
  bool rated = false;  // each device is a rank's GPU, and the data takes the GPUs' own links
};

}  // namespace

std::vector<LinkMatrix> link_matrices(const Sweep& sweep, const std::vector<std::string>& across) {
  std::vector<LinkOps> ops(sweep.points().size());
  Buckets<std::string, CellSamples> by_title;
  const auto collect = [&](std::size_t index) {
    LinkOps done = std::exchange(ops[index], {});
    const std::string label = sweep.points()[index].place.without(across).label();
    for (auto& [name, op] : done) {
      // A hub is served by its early peers while it waits for the late ones.
      if (!fans(op)) leave_out_waiting(op, sweep.points()[index].samples.clock_error_ns);
      std::string title = label;
      if (label.empty() || done.size() > 1)
        title += fmt::format("{}op={}", label.empty() ? "" : " ", copy_stem(name));
      CellSamples& samples = by_title[title];
      samples.unit = op.op->kind == "chase" ? "ns" : "GB/s";
      samples.rated = op.op->kind != "chase" && op.op->via != "mpi" && op.devices == 1;
      for (const LinkMatrix::Cell& cell : link_cells(op)) {
        samples.values[{cell.from, cell.to}].push_back(cell.value);
      }
    }
  };
  visit_timelines(
      sweep.run(), sweep.rows(),
      {.rank = [&](std::size_t i, Timeline& timeline) { add_link_ends(ops[i], timeline); }, .done = collect});

  const LinkRates rates(sweep.run());
  std::vector<LinkMatrix> matrices;
  for (const auto& [title, samples] : by_title) {
    if (samples.values.empty()) continue;
    LinkMatrix& matrix = matrices.emplace_back(LinkMatrix{title, samples.unit});
    for (const auto& [ends, values] : samples.values) {
      LinkMatrix::Cell& cell =
          matrix.cells.emplace_back(LinkMatrix::Cell{ends.first, ends.second, median(values)});
      if (const double rate = rates.between(cell.from, cell.to); samples.rated && rate > 0) {
        cell.share = cell.value / rate;
      }
    }
  }
  return matrices;
}

std::vector<LinkMatrix> link_matrices(const Run& run, std::string_view scenario) {
  std::vector<LinkMatrix> matrices;
  for (const Question& question : questions(run, scenario)) {
    if (question.name != "matrix") continue;
    const Sweep sweep(run, scenario, question.keys.names("where"));
    std::ranges::move(link_matrices(sweep, question.keys.names("across")), std::back_inserter(matrices));
  }
  return matrices;
}

}  // namespace crosstalk::analysis
