#include "analysis/diagnose/stragglers.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/diagnose/owners.hpp"

namespace crosstalk::analysis {
namespace {

constexpr double least_delay_ns = 20'000;
constexpr double share_for_common_causes = 0.05;  // of the chance of a false alarm, for hosts and for units
constexpr double doubtful_from = 0.7;             // of the limit
constexpr std::size_t most_retests = 8;           // an aspect
constexpr std::size_t controls = 4;

/// Counting from the fastest.
const Score& nth_score(Owner& owner, std::size_t n) {
  std::ranges::nth_element(owner.scores, owner.scores.begin() + static_cast<std::ptrdiff_t>(n), {},
                           &Score::excess);
  return *owner.scores[n];
}

/// One aspect's scores, and what has been blamed for them so far.
class Inquiry {
 public:
  Inquiry(const Survey& survey, std::size_t aspect, std::vector<Score> scores, double chance, double least)
      : survey_(&survey),
        aspect_(aspect),
        scores_(std::move(scores)),
        chance_(chance),
        least_(least),
        yardstick_(scores_, facts().spread, chance * (1 - (2 * share_for_common_causes)), least) {}

  void judge(std::span<const Reading* const> retests, Judgement& judgement) {
    judgement.coverage.push_back({aspect_, scores_.size(), yardstick_.usual_limit()});
    const std::size_t first = judgement.stragglers.size();
    if (facts().scope != Aspect::Scope::group) blame_common_cause(Straggler::Level::host, judgement);
    if (facts().scope == Aspect::Scope::link) blame_common_cause(Straggler::Level::unit, judgement);
    std::vector<const Score*> doubtful;
    for (const Score& score : scores_) {
      if (unexplained(score) > doubtful_from * yardstick_.usual_limit()) doubtful.push_back(&score);
    }
    std::ranges::stable_sort(doubtful, std::greater{}, &Score::excess);
    choose_retests(doubtful, std::span(judgement.stragglers).subspan(first), judgement.to_retest);
    blame_subjects(doubtful, retests, judgement);
  }

 private:
  [[nodiscard]] const Aspect& facts() const { return survey_->aspects[aspect_]; }
  [[nodiscard]] const Subject& units_of(const Score& score) const { return survey_->subjects[score.subject]; }

  [[nodiscard]] bool touches_blamed(const Subject& units) const {
    return std::ranges::any_of(units, [&](std::size_t unit) { return blamed_.contains(unit); });
  }

  /// A subject of a blamed host or unit counts only if it is far worse than that one's others.
  [[nodiscard]] double unexplained(const Score& score) const {
    if (blamed_.empty()) return yardstick_.excess(score);
    double explained = 0;
    for (const std::size_t unit : units_of(score)) {
      if (const auto found = blamed_.find(unit); found != blamed_.end()) explained += 2 * found->second;
    }
    return yardstick_.excess(score) - explained;
  }

  /// Compares hosts, or units, by the median of their subjects. One is blamed only if three quarters of them
  /// show at least half of that excess, so a few slow pairs never make a slow node.
  void blame_common_cause(Straggler::Level level, Judgement& judgement) {
    const bool hosts = level == Straggler::Level::host;
    std::vector<const Score*> open;
    open.reserve(scores_.size());
    for (const Score& score : scores_) {
      if (!touches_blamed(units_of(score)) && (hosts || units_of(score).size() <= 2)) open.push_back(&score);
    }
    const Ownership ownership = hosts ? Ownership::by_host(*survey_) : Ownership::by_unit(*survey_);
    std::vector<Owner> owners = ownership.owners(open, facts().scope);
    if (owners.size() < 2) return;
    std::vector<Score> medians;
    medians.reserve(owners.size());
    for (Owner& owner : owners) medians.push_back(nth_score(owner, (owner.scores.size() - 1) / 2));
    const Yardstick yardstick(medians, facts().spread, chance_ * share_for_common_causes, least_);
    for (std::size_t i = 0; i < owners.size(); ++i) {
      const double excess = yardstick.excess(medians[i]);
      const std::size_t parts = owners[i].scores.size();
      if (!yardstick.stands_out(medians[i]) || yardstick.excess(nth_score(owners[i], parts / 4)) < excess / 2)
        continue;
      judgement.stragglers.push_back({.level = level,
                                      .aspect = aspect_,
                                      .units = ownership.units_of(owners[i]),
                                      .excess = excess,
                                      .limit = yardstick.limit(medians[i]),
                                      .parts = parts,
                                      .example = medians[i]});
      for (const std::size_t unit : judgement.stragglers.back().units) blamed_[unit] = excess;
    }
  }

  void choose_retests(std::span<const Score* const> doubtful, std::span<const Straggler> common_causes,
                      std::vector<const Reading*>& chosen) const {
    if (facts().scope == Aspect::Scope::arrival || facts().scope == Aspect::Scope::group) return;
    // Sharing a GPU can hide a slow rank, so a few such ranks are all measured alone.
    if (facts().spread_alone < facts().spread && scores_.size() <= most_retests) {
      for (const Score& score : scores_) chosen.push_back(score.middle);
      return;
    }
    if (doubtful.empty() && common_causes.empty()) return;
    std::vector<const Reading*> suspects;
    for (const Straggler& cause : common_causes) suspects.push_back(cause.example.middle);
    for (const Score* score : doubtful) suspects.push_back(score->middle);
    suspects.resize(std::min(suspects.size(), most_retests));
    chosen.insert(chosen.end(), suspects.begin(), suspects.end());

    std::vector<const Score*> healthy;
    for (const Score& score : scores_) {
      if (looks_healthy(score)) healthy.push_back(&score);
    }
    const auto most_usual = healthy.begin() + static_cast<std::ptrdiff_t>(std::min(healthy.size(), controls));
    std::ranges::partial_sort(healthy, most_usual, {}, [&](const Score* score) {
      return std::pair(std::abs(yardstick_.excess(*score)), score->subject);
    });
    healthy.erase(most_usual, healthy.end());
    for (const Score* score : healthy) chosen.push_back(score->middle);
  }

  [[nodiscard]] bool looks_healthy(const Score& score) const {
    return score.peer && yardstick_.excess(score) <= doubtful_from * yardstick_.usual_limit();
  }

  struct Retest {
    const Score* score;
    double excess;
    double limit;
  };

  /// Every subject of the aspect had the chance to be chosen, so the limit allows for all of them.
  [[nodiscard]] std::map<std::size_t, Retest> judge_retests(std::span<const Score> alone) const {
    std::map<std::size_t, Retest> retests;
    if (alone.empty()) return retests;
    const double share = static_cast<double>(alone.size()) / static_cast<double>(scores_.size());
    const Yardstick yardstick(alone, facts().contended ? facts().spread_alone : yardstick_.spread(),
                              chance_ * share, least_);
    for (const Score& score : alone) {
      retests[score.subject] = {&score, yardstick.excess(score), yardstick.limit(score)};
    }
    return retests;
  }

  /// Whether a doubtful subject is over its limit. If it was measured again, and did much the same, the mean
  /// of both decides, which has less noise than either.
  [[nodiscard]] bool confirm(Straggler& straggler) const {
    const double explained = straggler.excess - unexplained(straggler.example);
    const bool over = straggler.excess - explained > straggler.limit;
    if (!straggler.excess_alone || straggler.crowded || facts().contended) return over;
    const double mean = (straggler.excess + *straggler.excess_alone) / 2;
    straggler.limit = yardstick_.limit_of_two(straggler.example);
    if (!over) straggler.excess = mean;
    return mean - explained > straggler.limit;
  }

  void blame_subjects(std::span<const Score* const> doubtful, std::span<const Reading* const> readings_alone,
                      Judgement& judgement) const {
    std::set<std::size_t> no_controls;
    for (const Score& score : scores_) {
      if (!readings_alone.empty() && !looks_healthy(score)) no_controls.insert(score.subject);
    }
    const std::vector<Score> alone = score_subjects(readings_alone, no_controls);
    std::map<std::size_t, Retest> retests = judge_retests(alone);
    const auto weigh = [&](Straggler& straggler) {
      const auto retest = retests.find(straggler.example.subject);
      if (retest == retests.end()) return;
      straggler.excess_alone = retest->second.excess;
      straggler.crowded = retest->second.excess < std::min(straggler.excess / 3, retest->second.limit);
    };
    for (Straggler& cause : judgement.stragglers) {
      if (cause.aspect != aspect_) continue;
      weigh(cause);
      retests.erase(cause.example.subject);
    }
    for (const Score* score : doubtful) {
      Straggler straggler{.aspect = aspect_,
                          .units = units_of(*score),
                          .excess = yardstick_.excess(*score),
                          .limit = yardstick_.limit(*score),
                          .example = *score};
      weigh(straggler);
      if (!confirm(straggler)) continue;
      retests.erase(score->subject);
      judgement.stragglers.push_back(std::move(straggler));
    }
    // What is left was within its limit beside the others. On CPUs, being alone makes it no surer.
    if (facts().contended && facts().spread_alone >= facts().spread) return;
    for (const auto& [subject, retest] : retests) {
      const Subject& units = survey_->subjects[subject];
      if (retest.excess <= retest.limit || touches_blamed(units)) continue;
      judgement.stragglers.push_back({.aspect = aspect_,
                                      .units = units,
                                      .excess = retest.excess,
                                      .limit = retest.limit,
                                      .example = *retest.score});
    }
  }

  const Survey* survey_;
  std::size_t aspect_;
  std::vector<Score> scores_;
  double chance_;
  double least_;
  Yardstick yardstick_;
  std::map<std::size_t, double> blamed_;  // units of blamed hosts and units, with their excess
};

/// A late rank finds its partners ready and its own compute undisturbed, so it would make them look slow.
std::set<std::size_t> subjects_of_late_units(const Survey& survey, std::span<const Straggler> late) {
  std::set<std::size_t> units;
  for (const Straggler& straggler : late) units.insert(straggler.units.begin(), straggler.units.end());
  std::set<std::size_t> subjects;
  for (std::size_t subject = 0; !units.empty() && subject < survey.subjects.size(); ++subject) {
    const auto is_late = [&](std::size_t unit) { return units.contains(unit); };
    if (std::ranges::any_of(survey.subjects[subject], is_late)) subjects.insert(subject);
  }
  return subjects;
}

/// The subjects of all aspects, which share the chance of a false alarm equally.
std::size_t count_comparisons(const Survey& survey, std::span<const std::vector<const Reading*>> by_aspect) {
  std::size_t count = 0;
  for (const std::vector<const Reading*>& readings : by_aspect) {
    std::vector<bool> seen(survey.subjects.size());
    for (const Reading* reading : readings) {
      count += seen[reading->subject] ? 0 : 1;
      seen[reading->subject] = true;
    }
  }
  return std::max<std::size_t>(count, 1);
}

}  // namespace

Judgement find_stragglers(const Survey& survey, double tolerance) {
  std::vector<std::vector<const Reading*>> together(survey.aspects.size());
  std::vector<std::vector<const Reading*>> alone(survey.aspects.size());
  for (const Reading& reading : survey.readings) {
    const Panel& panel = survey.panels[reading.panel];
    (panel.retest ? alone : together)[panel.aspect].push_back(&reading);
  }
  const double chance_each = false_alarm_chance / static_cast<double>(count_comparisons(survey, together));
  Judgement judgement;
  for (const bool arrival : {true, false}) {
    const std::set<std::size_t> no_peers = subjects_of_late_units(survey, judgement.stragglers);
    for (std::size_t aspect = 0; aspect < survey.aspects.size(); ++aspect) {
      if (arrival != (survey.aspects[aspect].scope == Aspect::Scope::arrival)) continue;
      std::vector<Score> scores = score_subjects(together[aspect], no_peers);
      if (scores.empty()) continue;
      const double chance = chance_each * static_cast<double>(scores.size());
      Inquiry(survey, aspect, std::move(scores), chance, arrival ? least_delay_ns : std::log1p(tolerance))
          .judge(alone[aspect], judgement);
    }
  }
  // Where ranks share hardware, being slower together than alone is no news.
  std::erase_if(judgement.stragglers, [&](const Straggler& straggler) {
    return straggler.crowded && survey.aspects[straggler.aspect].contended;
  });
  return judgement;
}

}  // namespace crosstalk::analysis
