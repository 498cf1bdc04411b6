#include "analysis/diagnose/dips.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/diagnose/scores.hpp"

namespace crosstalk::analysis {
namespace {

constexpr double false_dip_chance = 0.003;

using Series = std::vector<const Reading*>;

/// The readings of each subject in each panel, where they span several cycles.
std::vector<Series> repeated_readings(const Survey& survey) {
  if (std::ranges::none_of(survey.moments, [](const Moment& moment) { return moment.cycle > 0; })) return {};
  std::map<std::pair<std::size_t, std::size_t>, Series> all;
  for (const Reading& reading : survey.readings) {
    const Panel& panel = survey.panels[reading.panel];
    if (panel.retest || survey.aspects[panel.aspect].scope == Aspect::Scope::arrival) continue;
    all[{reading.panel, reading.subject}].push_back(&reading);
  }
  std::vector<Series> repeated;
  for (auto& [key, series] : all) {
    std::set<int> cycles;
    for (const Reading* reading : series) cycles.insert(survey.moments[reading->moment].cycle);
    if (cycles.size() >= cycles_for_a_habit) repeated.push_back(std::move(series));
  }
  return repeated;
}

/// The readings above their series' limit, in the order of time.
std::vector<Score> slow_readings(const Survey& survey, double tolerance) {
  const std::vector<Series> repeated = repeated_readings(survey);
  std::vector<Score> slow;
  for (const Series& series : repeated) {
    std::vector<Score> scores;
    for (const Reading* reading : series) {
      scores.push_back({.subject = reading->subject,
                        .excess = reading->typical.value,
                        .error = reading->typical.error,
                        .bias = reading->bias,
                        .middle = reading});
    }
    const Yardstick yardstick(scores, survey.aspects[survey.panels[series.front()->panel].aspect].spread,
                              false_dip_chance / static_cast<double>(repeated.size()), least_dip(tolerance));
    for (Score& score : scores) {
      if (!yardstick.stands_out(score)) continue;
      score.excess = yardstick.excess(score);
      slow.push_back(score);
    }
  }
  std::ranges::stable_sort(slow, {}, [](const Score& score) { return score.middle->moment; });
  return slow;
}

/// A slow device also slows its links and groups, so the smallest subjects say most. If several links or
/// groups have units in common, those are the cause.
Subject narrow_down(const Survey& survey, std::span<const Score> slow) {
  const auto size_of = [&](const Score& score) { return survey.subjects[score.subject].size(); };
  const std::size_t smallest = size_of(*std::ranges::min_element(slow, {}, size_of));
  std::set<std::size_t> subjects;
  for (const Score& score : slow) {
    if (size_of(score) == smallest) subjects.insert(score.subject);
  }
  std::map<std::size_t, std::size_t> appearances;
  for (const std::size_t subject : subjects) {
    for (const std::size_t unit : survey.subjects[subject]) ++appearances[unit];
  }
  Subject common;
  Subject all;
  for (const auto& [unit, count] : appearances) {
    all.push_back(unit);
    if (count == subjects.size()) common.push_back(unit);
  }
  return common.empty() ? all : common;
}

}  // namespace

std::vector<Dip> find_dips(const Survey& survey, double tolerance) {
  const std::vector<Score> slow = slow_readings(survey, tolerance);
  const auto moment_of = [&](const Score& score) { return survey.moments[score.middle->moment]; };
  const auto apart = [&](const Score& before, const Score& after) {
    return moment_of(after).run != moment_of(before).run ||
           moment_of(after).cycle > moment_of(before).cycle + 1;
  };
  std::vector<Dip> dips;
  for (auto first = slow.begin(); first != slow.end();) {
    const auto gap = std::adjacent_find(first, slow.end(), apart);
    const std::span stretch(first, gap == slow.end() ? gap : gap + 1);
    const Score& worst = *std::ranges::max_element(stretch, {}, &Score::excess);
    dips.push_back({moment_of(stretch.front()), moment_of(stretch.back()), narrow_down(survey, stretch),
                    worst.middle, worst.excess});
    first += std::ssize(stretch);
  }
  return dips;
}

}  // namespace crosstalk::analysis
