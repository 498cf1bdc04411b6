#include "analysis/compare/side.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include "analysis/compare/gpu_sweeps.hpp"
#include "analysis/compare/headline.hpp"
#include "core/collectives.hpp"
#include "core/error.hpp"
#include "core/keys.hpp"
#include "core/text.hpp"

namespace crosstalk::compare {
namespace {

using analysis::Run;
using nlohmann::json;

/// For an imported run: the hosts that took part in each point.
std::vector<std::string> hosts_of_points(const Run& run) {
  std::vector<std::string> joined(run.points().size());
  if (run.backend() != "imported") return joined;
  std::vector<std::set<std::string_view>> hosts(joined.size());
  std::set<std::string> names;
  run.visit({.tables = {"ops/point"}, .only_own_ops = true}, [&](const analysis::RankTrace& rank) {
    const std::string& host = *names.insert(rank.header.host).first;
    for (const trace::Op& op : rank.ops) hosts.at(op.point).insert(host);
  });
  std::ranges::transform(hosts, joined.begin(),
                         [](const auto& set) { return fmt::to_string(fmt::join(set, ",")); });
  return joined;
}

/// How an op that communicates is issued.
std::array<std::string, 3> issue_methods(const json& settings, const json& args) {
  return {fmt::format("graph={}", settings.value("graph", false)),
          fmt::format("aggregate={}", args.value("aggregate", 1)),
          fmt::format("chunks={}", args.value("chunks", 1))};
}

/// The last device of the first group, or 0 if there is one group. With the group's size, that tells
/// neighbours from rails, however a split is spelt.
int reach_of(const Run& run, const json& settings, const json& args, int group_size) {
  if (run.backend() == "imported") return args.value("reach", 0);
  const Split split = parse_split(args.value("split", "none"));
  const int devices = std::max(settings.value("devices", 1), 1);
  if (split.rule == Split::Rule::none || group_size / devices >= run.world_size()) return 0;
  int rank = 0;
  for (int members = 1; members < group_size / devices && rank < run.world_size();)
    members += split.colour(++rank, 0) == split.colour(0, 0) ? 1 : 0;
  return (rank * devices) + devices - 1;
}

/// Keys that match a collective across scenarios and with nccl-tests, whose programs ignore a reduction or a
/// root that they have no use for.
void add_collective_keys(const Run& run, const Headline& headline, const json& settings, Subject& subject) {
  const analysis::SummaryRow& row = headline.rows[0];
  const json args = json::parse(run.ops_of(row.point).front().args);
  if (!headline.single_op || row.role != "communication" || !args.contains("in_place")) return;
  // Sizes too small to divide all move nothing, and only what was asked for tells them apart.
  const json bytes = row.bytes > 0 ? json(row.bytes) : json::array({args.value("size", json())});
  subject.keys.collective =
      json::array({row.kind, row.group_size, reach_of(run, settings, args, row.group_size), bytes,
                   args.value("type", "float"), args["in_place"],
                   takes_reduction(row.kind) ? args.value("reduction", "sum") : "",
                   takes_root(row.kind) ? args.value("root", 0) : 0,
                   settings.value("pacing", "") == "isolated"})
          .dump();
  subject.shares = json::array({args.value("skew", 0.0), args.value("matrix", json::array())}).dump();
  subject.by_matrix = row.kind == "alltoallv" && run.ops_of(row.point).front().count == 0 && row.bytes > 0;
  if (subject.imported && row.kind == "alltoallv" && !args.contains("skew")) {
    subject.shares = subject.by_matrix ? "by a matrix" : shares_by_distance;
    const std::string flags = args.value("flags", "");
    for (const std::string_view flag : split(flags, ',')) {
      if (flag.starts_with("spread:")) subject.shares = flag;
    }
  }
  subject.keys.issued_collective = fmt::format("{} {} {}", subject.keys.collective, row.via,
                                               fmt::join(issue_methods(settings, args), " "));
}

Methods methods_of(const Run& run, const Headline& headline, const json& settings) {
  Methods methods;
  const auto add = [&](std::string_view op, const std::string& method) {
    methods[std::string(analysis::copy_stem(op))].insert(method);
  };
  for (const trace::Op& op : run.ops_of(headline.rows[0].point)) {
    if (op.role != "communication" || !op.variant.empty() || op.device != 0) continue;
    const json args = json::parse(op.args);
    for (const std::string& method : issue_methods(settings, args)) add(op.name, method);
    add(op.name, "split=" + args.value("split", "none"));
  }
  for (const analysis::SummaryRow& row : headline.rows) {
    methods[""].insert("pacing=" + row.pacing);
    if (!row.via.empty()) add(row.op, "via=" + row.via);
    if (row.role == "communication") add(row.op, fmt::format("group_size={}", row.group_size));
    // A value may hold spaces, so only a word with "=" starts another.
    std::string method;
    for (const std::string_view word : split(row.detail, ' ')) {
      if (!method.empty() && word.contains('=')) add(row.op, std::exchange(method, {}));
      method += fmt::format("{}{}", method.empty() ? "" : " ", word);
    }
    if (!method.empty()) add(row.op, method);
  }
  return methods;
}

Subject subject_of(const Run& run, const Headline& headline, const std::string& hosts,
                   const SharedParameters& parameters) {
  const trace::Point& point = *headline.point;
  const json settings = json::parse(point.settings);
  Subject subject{.scenario = point.scenario,
                  .name = headline.name(),
                  .ranks = headline.ranks,
                  .imported = run.backend() == "imported",
                  .kind = headline.rows[0].kind,
                  .reason = point.reason,
                  .lane_alone = headline.lane_alone};
  if (headline.timing) {
    subject.passes = {headline.passes};
    subject.work = {headline.work};
  }
  if (headline.lane_alone.empty()) add_collective_keys(run, headline, settings, subject);
  if (subject.imported) {
    subject.whole = subject.keys.issued_collective.empty();
    const json params = json::parse(point.params);
    subject.flags = params.value("flags", "");
    subject.gpus = settings.value("gpus_crc", json()).dump();
    const std::string what =
        subject.whole ? subject.kind + params.value("split", "") : subject.keys.issued_collective;
    subject.keys.without_flags =
        fmt::format("{} {} {} {}", what, params.value("size", json()).dump(), headline.ranks, hosts);
    subject.keys.exact = fmt::format("{} {}", subject.keys.without_flags, subject.flags);
  } else {
    subject.keys.exact = fmt::format("{} {} {}", point.scenario, parameters.of(point), headline.ranks);
    subject.params = {json::parse(point.params).dump()};
  }
  if (!headline.timing) {
    subject.status = point.status == "failed" ? Status::failed : Status::unsupported;
    if (point.status == "ok") subject.reason = "it has no time";
  }
  subject.throttled = std::ranges::any_of(headline.rows, &analysis::SummaryRow::throttled);
  subject.methods = methods_of(run, headline, settings);
  return subject;
}

/// A run that hung, crashed or was killed has lost points that no row mentions. One that was told to stop is
/// fine.
std::optional<Subject> bad_ending(const Run& run) {
  if (std::ranges::all_of(run.ranks(), [](const auto& file) { return file.header.complete; })) return {};
  const auto launch = static_cast<std::int32_t>(run.launches().size()) - 1;
  bool stopped = false;
  std::optional<trace::Stall> first;
  run.visit({.tables = {"stalls"}}, [&](const analysis::RankTrace& rank) {
    for (const trace::Stall& stall : rank.stalls) {
      if (stall.launch != launch) continue;
      stopped = stopped || stall.cause == "stopped";
      if (stall.cause != "stopped" && (!first || stall.sequence < first->sequence)) first = stall;
    }
  });
  if (stopped && !first) return {};
  return Subject{.scenario = "run",
                 .name = "all of it",
                 .keys = {.exact = "the run"},
                 .whole = true,
                 .status = Status::failed,
                 .reason = first ? fmt::format("it ended early ({}): {}", first->cause, first->message)
                                 : "it was cut off before its end"};
}

/// Repeats within a launch, such as the cycles of a soak, are not launches: they count as their median.
Timing merged(const std::vector<Timing>& repeats) {
  std::vector<double> times(repeats.size());
  std::ranges::transform(repeats, times.begin(), &Timing::time);
  const auto interval = median_interval(times);
  if (interval) return {median(times), interval};
  Timing result{median(times)};
  for (const Timing& repeat : repeats) {
    if (!repeat.interval) continue;
    const Interval before = result.interval.value_or(*repeat.interval);
    result.interval = {std::min(before.low, repeat.interval->low),
                       std::max(before.high, repeat.interval->high)};
  }
  return result;
}

class Side {
 public:
  explicit Side(bool by_gpus) : by_gpus_(by_gpus) {}

  void add(const Run& run, const SharedParameters& parameters) {
    const std::vector<std::string> hosts = hosts_of_points(run);
    // Each imported log is a launch of its own.
    std::map<std::pair<std::size_t, std::string>, std::vector<Timing>> repeats;
    for (const Headline& headline : headlines(run)) {
      Subject subject = subject_of(run, headline, hosts[headline.rows[0].point], parameters);
      const std::string log = subject.imported ? json::parse(headline.point->params).value("log", "") : "";
      const std::size_t index = merge(std::move(subject));
      if (headline.timing) repeats[{index, log}].push_back(*headline.timing);
    }
    for (const auto& [where, timings] : repeats) subjects_[where.first].launches.push_back(merged(timings));
    if (auto ending = bad_ending(run)) merge(*std::move(ending));
  }

  std::vector<Subject> take() { return std::move(subjects_); }

  std::size_t merge(Subject subject) {
    const auto [entry, added] =
        index_.try_emplace(subject.keys.exact + "|" + (by_gpus_ ? subject.gpus : ""), subjects_.size());
    if (added) {
      subjects_.push_back(std::move(subject));
      return entry->second;
    }
    Subject& known = subjects_[entry->second];
    for (auto& [op, methods] : subject.methods) known.methods[op].merge(methods);
    known.launches.append_range(subject.launches);
    known.mixed_gpus = known.mixed_gpus || subject.gpus != known.gpus;
    known.passes.merge(subject.passes);
    known.work.merge(subject.work);
    known.params.merge(subject.params);
    if (subject.status == Status::ok && subject.lane_alone != known.lane_alone) known.passes.insert("other");
    known.throttled = known.throttled || subject.throttled;
    if (subject.status > known.status) {
      known.status = subject.status;
      known.reason = subject.reason;
    }
    return entry->second;
  }

 private:
  bool by_gpus_;
  std::vector<Subject> subjects_;
  std::unordered_map<std::string, std::size_t> index_;
};

std::vector<Subject> read_side(std::span<const Run> launches, const SharedParameters& parameters) {
  Side side(/*by_gpus=*/true);
  for (const Run& run : launches) {
    try {
      side.add(run, parameters);
    } catch (const json::exception& error) {
      throw InputError(fmt::format("{}: a point's JSON is damaged: {}", run.folder().string(), error.what()));
    }
  }
  return side.take();
}

}  // namespace

Sides subjects(std::span<const Run> base, std::span<const Run> next, const SharedParameters& parameters) {
  Sides sides{read_side(base, parameters), read_side(next, parameters)};
  mark_gpu_sweeps(sides);
  for (std::vector<Subject>& side : sides) {
    Side pooled(/*by_gpus=*/false);
    for (Subject& subject : side) pooled.merge(std::move(subject));
    side = pooled.take();
  }
  return sides;
}

}  // namespace crosstalk::compare
