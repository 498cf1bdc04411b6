// The verdict `overlap`.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/overlap.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

struct OverlapCase {
  Place place;
  Overlap figures;
};

std::string share_cell(const std::optional<Figure>& figure) {
  return figure ? figure_text(*figure, percent_text) : "";
}

std::string_view overlap_answer(const Overlap& overlap) {
  const std::optional<Interval>& interval = overlap.saved.interval;
  // An interval that holds both "little" and "most" says nothing.
  if (!interval || (interval->low < 0.25 && interval->high > 0.75)) {
    return "the times are too few or too noisy to tell what overlap saves";
  }
  if (overlap.saved.value >= 0.75) return "overlap saves most of what it could";
  if (overlap.saved.value >= 0.25) return "overlap saves part of what it could";
  return interval->high < -0.1 ? "overlap is slower than taking turns" : "overlap saves little or nothing";
}

/// Why the case that saves least does.
void explain_overlap(Verdict& verdict, std::span<const OverlapCase> cases) {
  const auto& [place, worst] =
      *std::ranges::min_element(cases, {}, [](const OverlapCase& each) { return each.figures.saved.value; });
  if (worst.saved.value >= 0.75 || !worst.coincident || !worst.compute_slowdown ||
      !worst.communication_slowdown) {
    return;
  }
  const std::string label = place.label();
  const std::string subject =
      cases.size() > 1 ? fmt::format("The least is saved at {}. There", label) : "Here";
  // A short side can cover only a little of a long one, however well they overlap.
  const double beside_ns =
      worst.coincident->value * worst.communication_ns.value * (1 + worst.communication_slowdown->value);
  if (2 * beside_ns < std::min(worst.compute_ns.value, worst.communication_ns.value)) {
    verdict.sentences.push_back(
        fmt::format("{} the sides mostly take turns: {} of the communication has compute beside it.", subject,
                    percent_text(worst.coincident->value)));
    return;
  }
  verdict.sentences.push_back(fmt::format(
      "{} the timeline shows {} overlap, but side by side compute takes {} as long as alone, and "
      "communication {}.",
      subject, percent_text(worst.coincident->value), factor_text(1 + worst.compute_slowdown->value),
      factor_text(1 + worst.communication_slowdown->value)));
}

}  // namespace

Verdict judge_overlap(const Sweep& sweep, const Args& /*keys*/) {
  std::vector<OverlapCase> cases;
  std::vector<Place> partitioned;
  const auto figures = overlaps(sweep.run(), sweep.rows());
  for (std::size_t i = 0; i < figures.size(); ++i) {
    const std::optional<Overlap>& found = figures[i];
    if (!found) continue;
    const Measured& point = sweep.points()[i];
    cases.push_back({point.place, *found});
    if (has_partitioned_lanes(sweep.point(point))) partitioned.push_back(point.place);
  }
  if (cases.empty()) throw NoVerdict("No verdict: overlap needs two lanes and `isolate = true`.");

  Verdict::Table times{"Time per iteration, with 95% intervals",
                       {"case", "compute", "communication", "together", "exposed", "saved"}};
  Verdict::Table shares{"In the traced iterations",
                        {"case", "on the timeline", "compute slows by", "communication slows by"}};
  Buckets<std::string_view, std::vector<const OverlapCase*>> alike;
  std::vector<Place> all;
  for (const OverlapCase& each : cases) {
    const Overlap& overlap = each.figures;
    times.rows.push_back({each.place.label(), format_time(overlap.compute_ns.value),
                          format_time(overlap.communication_ns.value), format_time(overlap.together_ns.value),
                          figure_text(overlap.exposed_ns, format_time),
                          figure_text(overlap.saved, percent_text)});
    if (overlap.coincident) {
      shares.rows.push_back({each.place.label(), share_cell(overlap.coincident),
                             share_cell(overlap.compute_slowdown),
                             share_cell(overlap.communication_slowdown)});
    }
    alike[overlap_answer(overlap)].push_back(&each);
    all.push_back(each.place);
  }

  Verdict verdict{.title = "What does overlap save?", .tables = {times, shares}};
  for (const auto& [answer, members] : alike) {
    std::vector<Place> some;
    std::vector<double> saved;
    std::vector<double> exposed;
    for (const OverlapCase* each : members) {
      some.push_back(each->place);
      saved.push_back(each->figures.saved.value);
      exposed.push_back(each->figures.exposed_ns.value);
    }
    conclude(verdict, scope_text(some, all), answer,
             fmt::format("{}: {} saved, and communication adds {} to the iteration", answer,
                         range_text(saved, percent_text), range_text(exposed, format_time)));
  }
  explain_overlap(verdict, cases);
  if (!partitioned.empty()) {
    verdict.sentences.push_back(
        fmt::format("{}, each side has only its partition also when alone, so only the time together "
                    "shows whether partitions pay.",
                    scope_text(partitioned, all)));
  }
  return verdict;
}

}  // namespace crosstalk::analysis
