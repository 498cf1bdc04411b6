// The verdict `critical-path`.

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/critical_path.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

constexpr std::size_t most_named_steps = 4;
/// Waiting is worth a sentence from this share of an iteration.
constexpr double notable_waiting = 0.05;

/// The cases of which one thing is true, with a time and a share for each.
struct PathCases {
  std::vector<Place> places;
  std::vector<double> ns;
  std::vector<double> shares;

  void add(const Place& place, double time, const CriticalPath& path) {
    places.push_back(place);
    ns.push_back(time);
    shares.push_back(time / path.total_ns);
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("{}, or {} of the iteration", range_text(ns, format_time),
                       range_text(shares, percent_text));
  }
};

std::string late_party(const CriticalPath& path, const Measured& point) {
  if (!path.waits_beyond(point.samples.clock_error_ns)) return "";
  const CriticalPath::Wait& latest = path.late.front();
  return latest.ns >= 0.75 * path.waiting_ns ? fmt::format("rank {}", latest.rank) : "several ranks";
}

std::string longest_steps(CriticalPath path) {
  std::ranges::stable_sort(path.steps, std::greater{}, &CriticalPath::Step::ns);
  std::vector<std::string> texts;
  for (const CriticalPath::Step& step : path.steps) {
    if (texts.size() < most_named_steps) texts.push_back(fmt::format("{} {}", step.op, format_time(step.ns)));
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::vector<std::string> path_row(const CriticalPath& path, const Measured& point, bool bubble) {
  std::vector<std::string> row = {point.place.label(), format_time(path.total_ns)};
  for (const PathPart& part : path_parts) row.push_back(format_time(path.*part.ns));
  row.insert(row.end(), {format_time(path.unissued_ns), late_party(path, point),
                         bubble ? percent_text(path.bubble) : "", longest_steps(path)});
  return row;
}

}  // namespace

Verdict judge_critical_path(const Sweep& sweep, const Args& keys) {
  Verdict::Table table{"A typical traced iteration, along its critical path",
                       {"case", "iteration", "compute", "transfer", "waiting", "gaps", "(host late)",
                        "waits for", "bubble", "longest ops on the path"}};
  std::vector<Place> all;
  Buckets<std::string_view, PathCases> largest;
  Buckets<std::string, PathCases> late;
  PathCases bubbles;
  const auto paths = critical_paths(sweep.run(), sweep.rows());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::optional<CriticalPath>& found = paths[i];
    if (!found || found->total_ns <= 0) continue;
    const CriticalPath& path = *found;
    const Measured& point = sweep.points()[i];
    all.push_back(point.place);
    table.rows.push_back(path_row(path, point, keys.flag("bubble")));
    const PathPart& part =
        *std::ranges::max_element(path_parts, {}, [&](const PathPart& each) { return path.*each.ns; });
    largest[part.name].add(point.place, path.*part.ns, path);
    if (const std::string party = late_party(path, point);
        !party.empty() && path.waiting_ns >= notable_waiting * path.total_ns) {
      late[party].add(point.place, path.waiting_ns, path);
    }
    bubbles.add(point.place, path.bubble * path.total_ns, path);
  }
  if (all.empty()) {
    throw NoVerdict("No verdict: no op was traced.");
  }

  Verdict verdict{.title = "Where does the time of an iteration go?", .tables = {table}};
  for (const auto& [name, cases] : largest) {
    conclude(verdict, scope_text(cases.places, all), name,
             fmt::format("the largest part is {}: {}", name, cases.text()));
  }
  for (const auto& [party, cases] : late) {
    conclude(verdict, scope_text(cases.places, all), "waits for " + party,
             fmt::format("waiting for {} takes {}", party, cases.text()));
  }
  if (keys.flag("bubble")) {
    verdict.sentences.push_back(
        fmt::format("The bubble, in which a device computes nothing, is {}.", bubbles.text()));
  }
  return verdict;
}

}  // namespace crosstalk::analysis
