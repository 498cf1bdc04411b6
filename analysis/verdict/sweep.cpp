#include "analysis/verdict/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/summary/filter.hpp"
#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/plural.hpp"
#include "core/text.hpp"

namespace crosstalk::analysis {
namespace {

constexpr std::size_t most_reasons = 4;

using Conditions = std::map<std::string, Names>;

bool meets(const trace::Point& point, const Conditions& conditions) {
  if (conditions.empty()) return true;
  const Fields params(point.params);
  return std::ranges::all_of(conditions, [&](const auto& condition) {
    const std::string stored = params.text(condition.first);
    return std::ranges::any_of(condition.second,
                               [&](const std::string& typed) { return same_value(stored, typed); });
  });
}

}  // namespace

Sweep::Sweep(const Run& run, std::string_view scenario, const Names& where) : run_(&run) {
  Conditions conditions;
  for (const std::string_view condition : where) {
    const auto equals = condition.find('=');
    conditions[std::string(trim(condition.substr(0, equals)))].emplace_back(
        trim(condition.substr(equals + 1)));
  }
  std::vector<std::uint32_t> chosen;
  for (std::uint32_t row = 0; row < run.points().size(); ++row) {
    const trace::Point& point = run.points()[row];
    if (point.scenario == scenario && point.cycle == 0 && meets(point, conditions)) chosen.push_back(row);
  }
  if (chosen.empty()) return;
  visit_samples(run, {chosen.front(), chosen.back() + 1}, [&](PointSamples& samples) {
    const std::uint32_t row = samples.point;
    if (!std::ranges::binary_search(chosen, row)) return;
    const trace::Point& point = run.points()[row];
    if (point.status == "ok" && !iteration_times(samples).empty()) {
      keep_slowest_groups(samples);
      (point.follow_up == 0 ? points_ : follow_ups_)
          .push_back({row, Place::parse(point.label), std::move(samples)});
    } else if (point.follow_up == 0) {
      unmeasured_.push_back(row);
    }
  });
}

std::vector<const Measured*> Sweep::repeats(const Measured& measured) const {
  std::vector<const Measured*> found;
  for (const Measured& again : follow_ups_) {
    if (point(again).params == point(measured).params) found.push_back(&again);
  }
  return found;
}

std::vector<std::uint32_t> Sweep::rows() const {
  std::vector<std::uint32_t> rows(points_.size());
  std::ranges::transform(points_, rows.begin(), &Measured::row);
  return rows;
}

std::vector<Place> Sweep::places() const {
  std::vector<Place> places(points_.size());
  std::ranges::transform(points_, places.begin(), &Measured::place);
  return places;
}

std::vector<Contest> Sweep::contests(const Names& axes) const {
  Buckets<Place, std::vector<const Measured*>> groups;
  for (const Measured& measured : points_) groups[measured.place.without(axes)].push_back(&measured);
  std::vector<Contest> contests;
  for (const auto& [place, members] : groups) contests.push_back({place, members});
  return contests;
}

std::string Sweep::setting(const Measured& measured, const Names& axes) const {
  std::string label = measured.place.only(axes).label();
  if (!label.empty() || axes.empty()) return label;
  return fmt::format("{}={}", axes.front(), Fields(point(measured).params).text(axes.front()));
}

std::vector<std::string> Sweep::caveats() const {
  std::vector<std::string> sentences;
  Buckets<std::pair<std::string, std::string>, std::size_t> reasons;
  for (const std::uint32_t row : unmeasured_) {
    ++reasons[{run_->points()[row].status, run_->points()[row].reason}];
  }
  std::size_t left = unmeasured_.size();
  for (const auto& [why, count] : reasons) {
    if (sentences.size() == most_reasons) break;
    sentences.push_back(fmt::format("Left out, {} {}: {}.", count_of(count, "point"),
                                    why.first == "ok" ? "without times" : why.first, why.second));
    left -= count;
  }
  if (left > 0) {
    sentences.push_back(fmt::format("Left out for other reasons: {}.", count_of(left, "point")));
  }

  const auto any = [&](auto predicate) { return std::ranges::any_of(points_, predicate); };
  if (run_->backend() == "cpu" && !points_.empty()) {
    sentences.emplace_back("Measured on the CPU device, so this says nothing about a GPU.");
  }
  if (any([](const Measured& measured) { return measured.samples.shared_gpu; })) {
    sentences.emplace_back("The ranks shared a GPU, so no link between GPUs was measured.");
  }
  if (any([&](const Measured& measured) {
        const auto ops = run_->ops_of(measured.row);
        return !ops.empty() && Fields(ops.front().detail).text("device") == "partition";
      })) {
    sentences.emplace_back("The devices of a rank were partitions of one GPU.");
  }
  if (any([&](const Measured& measured) {
        return point(measured).launch != point(points_.front()).launch;
      })) {
    sentences.emplace_back(
        "The run was resumed among these points, so a difference may be one between launches.");
  }
  if (any([](const Measured& measured) { return measured.samples.throttled; })) {
    sentences.emplace_back("A GPU was throttled during some of these points.");
  }
  return sentences;
}

std::vector<double> iteration_times(const PointSamples& samples, std::string_view variant) {
  const VariantSamples* found = samples.variant(variant);
  if (found == nullptr) return {};
  return found->quiet_ns.empty() ? found->traced_ns : found->quiet_ns;
}

std::vector<Figure> iteration_figures(const Contest& contest) {
  std::vector<Figure> times;
  times.reserve(contest.points.size());
  for (const Measured* point : contest.points) {
    times.push_back(median_figure(iteration_times(point->samples)));
  }
  return times;
}

std::vector<Place> places_of(std::span<const Contest> contests) {
  std::vector<Place> places(contests.size());
  std::ranges::transform(contests, places.begin(), &Contest::place);
  return places;
}

std::vector<Fields> lanes_of(const trace::Point& point) {
  std::vector<Fields> lanes;
  for (const std::string& lane : json_items(Fields(point.settings).text("lanes"))) lanes.emplace_back(lane);
  return lanes;
}

bool has_partitioned_lanes(const trace::Point& point) {
  return std::ranges::any_of(lanes_of(point), [](const Fields& lane) { return lane.number("sms") > 0; });
}

void conclude(Verdict& verdict, std::string_view scope, std::string_view answer, std::string_view statement) {
  verdict.sentences.push_back(fmt::format("{}, {}.", scope, statement));
  verdict.answers.push_back(fmt::format("{}: {}", scope, answer));
}

}  // namespace crosstalk::analysis
