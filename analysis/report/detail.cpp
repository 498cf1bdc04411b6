#include "analysis/report/detail.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>

#include "analysis/report/distribution.hpp"
#include "analysis/report/timeline.hpp"
#include "analysis/summary/summary.hpp"

namespace crosstalk::report {
namespace {

constexpr std::size_t most_shown_ops = 6;
constexpr std::size_t most_heat_rows = 128;
constexpr std::size_t most_heat_columns = 100;
constexpr std::size_t most_timeline_ranks = 8;
constexpr std::uint64_t events_at_once = 200'000;  // of one rank

/// The longest ops with all lanes together, in issue order. Copies and groups of one op count once.
std::vector<const analysis::OpSamples*> ops_to_show(const analysis::PointSamples& samples) {
  std::vector<std::pair<double, const analysis::OpSamples*>> by_time;
  for (const analysis::OpSamples& op : samples.ops) {
    if (op.op.variant.empty() && !op.slowest_ns.empty()) by_time.emplace_back(-median(op.slowest_ns), &op);
  }
  std::ranges::sort(by_time);
  std::set<std::string_view> families;
  std::vector<const analysis::OpSamples*> shown;
  for (const auto& [time, op] : by_time) {
    if (shown.size() < most_shown_ops && families.insert(analysis::copy_stem(op->op.name)).second)
      shown.push_back(op);
  }
  std::ranges::sort(shown, {}, &analysis::OpSamples::row);
  return shown;
}

std::size_t events_per_iteration(const analysis::Run& run, std::uint32_t point) {
  return std::ranges::count(run.ops_of(point), std::string(), &trace::Op::variant);
}

std::size_t timeline_rank_count(const analysis::Run& run, std::uint32_t point) {
  const std::size_t fit = most_timeline_bars / std::max<std::size_t>(1, events_per_iteration(run, point));
  return std::clamp<std::size_t>(fit, 1, std::min(most_timeline_ranks, run.ranks().size()));
}

}  // namespace

std::size_t Detail::cost(const analysis::Run& run, std::uint32_t point) {
  if (run.points()[point].status != "ok" || run.backend() == "imported") return 0;
  std::set<std::string_view> families;
  for (const trace::Op& op : run.ops_of(point)) families.insert(analysis::copy_stem(op.name));
  const std::size_t rows = std::min<std::size_t>(most_heat_rows, run.world_size());
  const std::size_t bars = timeline_rank_count(run, point) * events_per_iteration(run, point);
  const Json settings = Json::parse(run.points()[point].settings, nullptr, false);
  const bool occupied = settings.contains("occupancy") && settings["occupancy"] == true;
  return 800 + std::min(most_shown_ops, families.size()) * (1000 + rows * (2 * most_heat_columns + 16)) +
         2 * 60 * std::min(most_timeline_bars, bars) + (occupied ? 10 * most_occupancy_bars : 0);
}

Detail::Detail(const analysis::Run& run, const analysis::PointSamples& samples)
    : run_(&run),
      point_(samples.point),
      rank_axis_{static_cast<std::size_t>(run.world_size()), most_heat_rows} {
  for (const analysis::OpSamples* op : ops_to_show(samples)) {
    const auto alone = std::ranges::find_if(samples.ops, [&](const analysis::OpSamples& other) {
      return !other.op.variant.empty() && other.op.name == op->op.name && other.op.group == op->op.group;
    });
    const std::size_t iterations = op->slowest_ns.size();
    ops_.push_back({op->op.name, distribution(op->slowest_ns),
                    alone == samples.ops.end() ? Json() : distribution(alone->slowest_ns),
                    Grid(rank_axis_, {iterations, most_heat_columns}, Grid::Worst::largest),
                    std::vector<Longest>(rank_axis_.cells())});
    iterations_.resize(std::max(iterations_.size(), iterations));
  }
}

void Detail::add_rank(const analysis::RankTrace& rank) {
  if (!run_->measured_by(rank, point_)) return;
  using Limits = std::numeric_limits<std::int64_t>;
  const int number = rank.header.rank;
  std::vector<std::pair<std::int64_t, std::int64_t>> spans(iterations_.size(),
                                                           {Limits::max(), Limits::min()});
  std::vector<std::vector<double>> durations(ops_.size());
  const std::span<const trace::Op> ops = run_->ops_of(point_);
  const std::uint32_t first_op = run_->op_rows(point_).begin;
  std::vector<std::size_t> shown_as(ops.size());
  std::ranges::transform(ops, shown_as.begin(), [&](const trace::Op& op) {
    return std::ranges::find(ops_, op.name, &ShownOp::name) - ops_.begin();
  });
  ranks_.push_back(number);
  for (const trace::Event& event : rows_of_point(rank, rank.events, point_)) {
    const std::size_t shown = shown_as.at(event.op - first_op);
    if (!ops[event.op - first_op].variant.empty() || event.iteration >= spans.size()) continue;
    auto& [begin, end] = spans[event.iteration];
    begin = std::min(begin, event.start_ns);
    end = std::max(end, event.start_ns + event.duration_ns);
    if (shown == ops_.size()) continue;
    ops_[shown].heat.add(number, event.iteration, static_cast<double>(event.duration_ns) / 1e3);
    durations[shown].push_back(static_cast<double>(event.duration_ns));
  }
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const auto [begin, end] = spans[i];
    if (begin <= end) iterations_[i].offer(static_cast<double>(end - begin), number);
  }
  for (std::size_t i = 0; i < ops_.size(); ++i) {
    if (durations[i].empty()) continue;
    ops_[i].medians.at(number / rank_axis_.step()).offer(quantile(durations[i], 0.5), number);
  }
}

std::vector<std::uint32_t> Detail::by_length() const {
  std::vector<std::uint32_t> order;
  for (std::uint32_t i = 0; i < iterations_.size(); ++i) {
    if (iterations_[i].rank >= 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return iterations_[i].ns; });
  return order;
}

std::vector<int> Detail::timeline_ranks() const {
  const std::vector<std::uint32_t> order = by_length();
  if (order.empty()) return {};
  std::vector<int> wanted{iterations_[order.back()].rank, iterations_[order[order.size() / 2]].rank};
  for (const ShownOp& op : ops_) wanted.push_back(std::ranges::max(op.medians, {}, &Longest::ns).rank);
  const std::size_t count = timeline_rank_count(*run_, point_);
  for (std::size_t i = 0; i < count; ++i) wanted.push_back(ranks_[i * ranks_.size() / count]);

  std::set<int> chosen;
  for (const int rank : wanted) {
    if (rank >= 0 && chosen.size() < count) chosen.insert(rank);
  }
  return {chosen.begin(), chosen.end()};
}

Json Detail::json(const std::map<int, analysis::RankTrace>& ranks) const {
  const std::vector<std::uint32_t> order = by_length();
  if (order.empty()) return nullptr;
  std::vector<const analysis::RankTrace*> shown;
  for (const int rank : timeline_ranks()) shown.push_back(&ranks.at(rank));
  const auto median_json = [](const Longest& row) {
    return row.rank < 0 ? Json() : Json::array({row.rank, microseconds(row.ns)});
  };
  const auto op_json = [&](const ShownOp& op) {
    return Json{{"name", op.name},
                {"together", op.together},
                {"alone", op.alone},
                {"heat", op.heat.json()},
                {"medians", array_of(op.medians, median_json)}};
  };
  return {{"ops", array_of(ops_, op_json)},
          {"typical", timeline(shown, point_, order[order.size() / 2])},
          {"slowest", timeline(shown, point_, order.back())},
          {"occupancy", occupancy(*shown.front(), point_)}};
}

std::map<std::uint32_t, Json> complete_details(const analysis::Run& run,
                                               std::map<std::uint32_t, Detail> details) {
  std::map<std::uint32_t, Json> done;
  for (const trace::Range window : run.windows(events_at_once)) {
    const std::ranges::subrange inside(details.lower_bound(window.begin), details.lower_bound(window.end));
    if (inside.empty()) continue;
    const trace::Range points{inside.front().first, inside.back().first + 1};
    run.visit(
        {{"points/launch", "ops/point", "events/iteration", "events/start_ns", "events/duration_ns"}, points},
        [&](const analysis::RankTrace& rank) {
          for (auto& [point, detail] : inside) detail.add_rank(rank);
        });
    std::map<int, analysis::RankTrace> ranks;
    for (const auto& [point, detail] : inside) {
      const std::vector<int> wanted = detail.timeline_ranks();
      if (ranks.size() > 4 * most_timeline_ranks) ranks.clear();
      for (const int rank : wanted) {
        if (ranks.contains(rank)) continue;
        ranks.emplace(rank,
                      run.read(rank, {{"points/launch", "ops", "events", "residency", "clock"}, points}));
      }
      done.emplace(point, detail.json(ranks));
    }
  }
  return done;
}

}  // namespace crosstalk::report
