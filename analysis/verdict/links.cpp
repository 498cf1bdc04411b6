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
  std::set<int> peers;       // in either direction
  std::vector<Span> traced;  // each iteration, unless quiet batches give the time
};

struct LinkOp {
  const trace::Op* op = nullptr;
  int devices = 1;  // in a rank
  std::int64_t clock_error_ns = 0;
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
              .peers = {track.sends_to.begin(), track.sends_to.end()}};
  end.peers.insert(track.receives_from.begin(), track.receives_from.end());
  std::vector<double> times;
  if (std::ranges::count_if(timeline.tracks, &Track::together) == 1) {
    for (const trace::Batch& batch : timeline.batches) {
      if (batch.traced == 0 && batch.iterations > 0) {
        times.push_back(batch.mean_ns());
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

/// Whether the device and its one peer have no other, so that neither can wait for a third.
bool in_a_pair(const LinkOp& op, const LinkEnd& end) {
  if (end.peers.size() != 1) return false;
  const auto peer = op.ends.find(*end.peers.begin());
  return peer != op.ends.end() && peer->second.peers.size() == 1;
}

/// A transfer lasts until both ends are done. In a pair it starts when both have begun, so that a late peer
/// is not taken for a slow link.
double link_ns(const LinkOp& op, const LinkEnd& from, const LinkEnd& to) {
  std::vector<double> times;
  for (std::size_t i = 0; in_a_pair(op, from) && i < std::min(from.traced.size(), to.traced.size()); ++i) {
    const Span sent = from.traced[i];
    const Span received = to.traced[i];
    const Span both{std::max(sent.begin, received.begin), std::max(sent.end, received.end)};
    const bool waited = std::abs(sent.begin - received.begin) > 2 * op.clock_error_ns;
    times.push_back(static_cast<double>(waited ? both.length() : std::max(sent.length(), received.length())));
  }
  return times.empty() ? std::max(from.ns, to.ns) : std::max(1.0, median(times));
}

/// Among more devices than a pair, waiting passes from link to link and cannot be told from transfer. It
/// matters if the starts in a group are typically more than a tenth of the op's time apart.
bool includes_waiting(const LinkOp& op, const std::set<int>& group) {
  std::vector<Span> starts;  // the first and the last, in each iteration
  double longest = 0;
  for (const int device : group) {
    const auto end = op.ends.find(device);
    if (end == op.ends.end() || end->second.peers.empty() || in_a_pair(op, end->second)) continue;
    longest = std::max(longest, end->second.ns);
    for (std::size_t i = 0; i < end->second.traced.size(); ++i) {
      const std::int64_t begin = end->second.traced[i].begin;
      if (i == starts.size()) starts.push_back({begin, begin});
      starts[i] = {std::min(starts[i].begin, begin), std::max(starts[i].end, begin)};
    }
  }
  std::vector<double> apart(starts.size());
  std::ranges::transform(starts, apart.begin(), &Span::length);
  return !apart.empty() && median(apart) - (2 * static_cast<double>(op.clock_error_ns)) > longest / 10;
}

bool measures_links(const Track& track) {
  if (track.op->role != "communication") return track.op->kind == "copy" || track.op->kind == "chase";
  // A grid's neighbours can get unequal bytes, and the trace has only their sum.
  return !track.collective && !Fields(track.op->args).text("pattern").starts_with("grid");
}

void add_link_ends(LinkOps& ops, const Timeline& timeline, std::int64_t clock_error_ns) {
  // Beside an op that runs once, a repeated one is only its load, and runs partly alone.
  const auto single = [](const Track& track) { return copy_stem(track.op->name) == track.op->name; };
  const bool any_single = std::ranges::any_of(timeline.tracks, single);
  for (const Track& track : timeline.tracks) {
    if (!measures_links(track) || !track.together() || (any_single && !single(track))) continue;
    LinkOp& op = ops[track.op->name];
    op.op = track.op;
    op.devices = timeline.devices;
    op.clock_error_ns = clock_error_ns;
    op.groups[track.group].insert(timeline.device_of(track));
    if (!track.events.empty()) op.ends[timeline.device_of(track)] = link_end(timeline, track);
  }
}

/// Calls `visit(from, to, sender, receiver)` for each link out of `senders`.
template <class Visit>
void visit_links(const LinkOp& op, const std::set<int>& senders, Visit visit) {
  for (const int from : senders) {
    const auto sender = op.ends.find(from);
    if (sender == op.ends.end()) continue;
    for (const int to : sender->second.sends_to) {
      if (const auto receiver = op.ends.find(to); receiver != op.ends.end())
        visit(from, to, sender->second, receiver->second);
    }
  }
}

/// A transfer to or from all devices of a group is given as a sum.
std::vector<LinkMatrix::Cell> exchange_cells(const LinkOp& op) {
  const Fields args(op.op->args);
  const bool fans = args.text("pattern").starts_with("fan-");
  const bool outward = args.text("pattern") == "fan-out";
  const auto hub_in_group = static_cast<int>(args.number(outward ? "from" : "to"));
  std::vector<LinkMatrix::Cell> cells;
  for (const auto& [group, members] : op.groups) {
    if (!fans) {
      visit_links(op, members, [&](int from, int to, const LinkEnd& sender, const LinkEnd& receiver) {
        cells.push_back({from, to, sender.bytes / link_ns(op, sender, receiver)});
      });
      continue;
    }
    const bool split = op.groups.size() > 1;
    if (split && hub_in_group >= std::ssize(members)) continue;
    const int hub = split ? *std::next(members.begin(), hub_in_group) : hub_in_group;
    double sum = 0;
    double longest = 0;
    visit_links(op, members, [&](int from, int to, const LinkEnd& sender, const LinkEnd& receiver) {
      longest = std::max(longest, link_ns(op, sender, receiver));
      if ((outward ? from : to) == hub) sum += sender.bytes;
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
  bool with_waiting = false;
};

}  // namespace

std::vector<LinkMatrix> link_matrices(const Sweep& sweep, const std::vector<std::string>& across) {
  std::vector<LinkOps> ops(sweep.points().size());
  Buckets<std::string, CellSamples> by_title;
  const auto collect = [&](std::size_t index) {
    const LinkOps done = std::exchange(ops[index], {});
    const std::string label = sweep.points()[index].place.without(across).label();
    for (const auto& [name, op] : done) {
      std::string title = label;
      if (label.empty() || done.size() > 1)
        title += fmt::format("{}op={}", label.empty() ? "" : " ", copy_stem(name));
      CellSamples& samples = by_title[title];
      samples.unit = op.op->kind == "chase" ? "ns" : "GB/s";
      samples.rated = op.op->kind != "chase" && op.op->via != "mpi" && op.devices == 1;
      for (const auto& [colour, group] : op.groups) samples.with_waiting |= includes_waiting(op, group);
      for (const LinkMatrix::Cell& cell : link_cells(op)) {
        samples.values[{cell.from, cell.to}].push_back(cell.value);
      }
    }
  };
  visit_timelines(sweep.run(), sweep.rows(),
                  {.rank =
                       [&](std::size_t i, Timeline& timeline) {
                         add_link_ends(ops[i], timeline, sweep.points()[i].samples.clock_error_ns);
                       },
                   .done = collect});

  const LinkRates rates(sweep.run());
  std::vector<LinkMatrix> matrices;
  for (const auto& [title, samples] : by_title) {
    if (samples.values.empty()) continue;
    LinkMatrix& matrix = matrices.emplace_back(LinkMatrix{
        title + (samples.with_waiting ? " (with waiting)" : ""), samples.unit, samples.with_waiting});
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
