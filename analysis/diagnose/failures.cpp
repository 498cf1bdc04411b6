#include "analysis/diagnose/failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "analysis/diagnose/host_list.hpp"
#include "core/plural.hpp"
#include "trace/blame.hpp"

namespace crosstalk::analysis {
namespace {

constexpr std::size_t most_examples = 3;

std::string host_in_launch(const RankTrace& rank, std::size_t launch) {
  return launch < rank.launches.size() ? rank.launches[launch].host : rank.header.host;
}

void add_early_ends(const Run& run, std::vector<Finding>& findings) {
  std::map<std::int32_t, std::map<int, trace::Stall>> stalls;  // by launch and rank
  std::map<std::pair<std::size_t, int>, std::string> hosts;
  run.visit({{"stalls", "launches/host"}}, [&](RankTrace& rank) {
    for (const trace::Stall& stall : rank.stalls) stalls[stall.launch][rank.header.rank] = stall;
    for (std::size_t launch = 0; launch <= rank.launches.size(); ++launch) {
      hosts[{launch, rank.header.rank}] = host_in_launch(rank, launch);
    }
  });
  for (const auto& [launch, by_rank] : stalls) {
    std::vector<trace::Witness> witnesses;
    for (int rank = 0; rank < run.world_size(); ++rank) {
      witnesses.push_back({rank, hosts[{launch, rank}]});
      if (by_rank.contains(rank)) witnesses.back().stall = by_rank.at(rank);
    }
    const trace::Blame blame = trace::assign_blame(witnesses);
    if (blame.kind == trace::Blame::Kind::none) continue;
    findings.push_back({.kind = blame.kind == trace::Blame::Kind::error ? "failed" : "hung_rank",
                        .ranks = blame.ranks,
                        .hosts = blame.hosts,
                        .message = blame.message});
    if (std::ssize(run.launches()) > launch + 1) {
      findings.back().evidence.push_back(
          fmt::format("this ended start {} of the run, which was resumed", launch + 1));
    }
  }
}

/// The rank that a reason names first, as in "rank 3 found ...".
std::optional<int> rank_named_in(std::string_view reason) {
  constexpr std::string_view word = "rank ";
  const std::size_t at = reason.find(word);
  if (at == std::string_view::npos) return {};
  reason.remove_prefix(at + word.size());
  int rank = 0;
  if (std::from_chars(reason.data(), reason.data() + reason.size(), rank).ec != std::errc()) return {};
  return rank;
}

/// The ranks, with their hosts, that each failed point is about: those of an imported test, or the one that
/// found wrong data.
std::map<std::uint32_t, std::map<int, std::string>> failed_points(const Run& run) {
  std::map<std::uint32_t, std::map<int, std::string>> failed;
  for (std::uint32_t point = 0; point < run.points().size(); ++point) {
    if (run.points()[point].status == "failed") failed[point];
  }
  if (failed.empty()) return failed;
  const trace::Range range{failed.begin()->first, failed.rbegin()->first + 1};
  const bool imported = run.backend() == "imported";
  const trace::Selection selection{
      .tables = {"ops/point", "launches/host"}, .points = range, .only_own_ops = imported};
  run.visit(selection, [&](RankTrace& rank) {
    for (const trace::Op& op : rank.ops) {
      if (!failed.contains(op.point)) continue;
      const trace::Point& point = run.points()[op.point];
      if (imported || rank_named_in(point.reason) == rank.header.rank) {
        failed[op.point][rank.header.rank] = host_in_launch(rank, static_cast<std::size_t>(point.launch));
      }
    }
  });
  return failed;
}

void add_failed_points(const Run& run, std::vector<Finding>& findings) {
  std::map<std::map<int, std::string>, std::vector<const trace::Point*>> by_ranks;
  for (const auto& [point, ranks] : failed_points(run)) by_ranks[ranks].push_back(&run.points()[point]);
  for (const auto& [ranks, points] : by_ranks) {
    Finding finding{.kind = "failed"};
    std::set<std::string> hosts;
    for (const auto& [rank, host] : ranks) {
      finding.ranks.push_back(rank);
      if (host != trace::unknown_host) hosts.insert(host);
    }
    finding.hosts.assign(hosts.begin(), hosts.end());
    finding.message =
        fmt::format("{} failed{}{}: {}", count_of(points.size(), "point"), hosts.empty() ? "" : " on ",
                    host_list(finding.hosts), points.front()->reason);
    for (const trace::Point* point : std::span(points).first(std::min(points.size(), most_examples))) {
      finding.evidence.push_back(fmt::format("{} {}", point->scenario, point->label));
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace

std::vector<Finding> find_failures(const Run& run) {
  std::vector<Finding> findings;
  add_early_ends(run, findings);
  add_failed_points(run, findings);
  return findings;
}

}  // namespace crosstalk::analysis
