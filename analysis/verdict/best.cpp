// The verdict `best`: which value of an axis wins, by how much, and whether it wins again when measured
// afresh.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/critical_path.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/ranking.hpp"
#include "analysis/verdict/stages.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

enum class Outcome { alone, won, confirmed, unconfirmed, refuted, default_leads, level, unsure };

struct Decision {
  Contest contest;
  std::vector<Figure> times;
  Ranking ranking;
  Outcome outcome = Outcome::alone;
  // Of the default and the winner: from the fresh measurements, if there are any.
  Figure default_time;
  Figure winner_time;

  [[nodiscard]] const Measured& first() const { return *contest.points.front(); }
  [[nodiscard]] const Measured& winner() const { return *contest.points[ranking.winner]; }
  [[nodiscard]] Figure gain() const { return gain_figure(winner_time, default_time); }
  [[nodiscard]] bool default_lost() const {
    return outcome == Outcome::won || outcome == Outcome::confirmed || outcome == Outcome::unconfirmed;
  }
  /// The two that the verdict sets against each other, if it does.
  [[nodiscard]] std::optional<std::pair<const Measured*, const Measured*>> winner_and_loser() const {
    if (default_lost()) return {{&winner(), &first()}};
    if (outcome != Outcome::default_leads) return {};
    const auto slowest = std::ranges::max_element(times, {}, &Figure::value) - times.begin();
    return {{&first(), contest.points[static_cast<std::size_t>(slowest)]}};
  }
};

class BestJudge {
 public:
  BestJudge(const Sweep& sweep, const Args& keys)
      : sweep_(sweep), keys_(keys), axes_(keys.names("axis")), margin_(keys.fraction("margin")) {
    for (Contest& contest : sweep.contests(axes_)) {
      std::erase_if(contest.points, [&](const Measured* point) { return samples(*point).empty(); });
      if (!contest.points.empty()) decisions_.push_back(decide(std::move(contest)));
    }
    if (decisions_.empty()) {
      throw NoVerdict(fmt::format("No verdict: no op '{}' was traced.", keys.text("op")));
    }
  }

  [[nodiscard]] std::vector<std::string> follow_ups() const {
    std::vector<std::string> params;
    for (const Decision& decision : decisions_) {
      for (int round = 0; decision.ranking.winner != 0 && round < keys_.integer("confirm"); ++round) {
        params.push_back(sweep_.point(decision.first()).params);
        params.push_back(sweep_.point(decision.winner()).params);
      }
    }
    return params;
  }

  [[nodiscard]] Verdict verdict() const {
    Verdict verdict{.tables = {table()}};
    if (!keys_.text("along").empty()) add_crossovers(verdict, keys_.text("along"));
    Buckets<std::pair<Outcome, Names>, std::vector<const Decision*>> alike;
    std::vector<Place> all;
    for (const Decision& decision : decisions_) {
      const bool named = decision.ranking.winner != 0 || decision.outcome == Outcome::alone;
      Names firsts = level_with_winner(decision);
      if (named) firsts.push_back(name(decision.winner()));
      alike[{decision.outcome, firsts}].push_back(&decision);
      all.push_back(decision.contest.place);
    }
    for (const auto& [key, members] : alike) {
      std::vector<Place> some;
      for (const Decision* decision : members) some.push_back(decision->contest.place);
      conclude(verdict, scope_text(some, all), answer(*members.front()), statement(members));
    }
    add_unequal_work(verdict);
    add_reason(verdict);
    return verdict;
  }

 private:
  [[nodiscard]] std::string name(const Measured& point) const { return sweep_.setting(point, axes_); }

  /// They take a pass over the events, so they are read when first needed.
  [[nodiscard]] const std::map<std::string, StageTotal>& totals(const Measured& point) const {
    if (rows_.empty()) {
      rows_ = sweep_.rows();
      for (const Measured& each : sweep_.points()) {
        for (const Measured* again : sweep_.repeats(each)) rows_.push_back(again->row);
      }
      std::ranges::sort(rows_);
      rows_.erase(std::ranges::unique(rows_).begin(), rows_.end());
      stages_ = read_stages(sweep_.run(), rows_);
    }
    return stages_.at(static_cast<std::size_t>(std::ranges::lower_bound(rows_, point.row) - rows_.begin()))
        .by_op;
  }

  [[nodiscard]] std::vector<double> samples(const Measured& point) const {
    const std::string& op = keys_.text("op");
    if (op.empty()) return iteration_times(point.samples);
    if (const OpSamples* single = point.samples.op(op)) return single->slowest_ns;
    return totals(point).contains(op) ? totals(point).at(op).ns : std::vector<double>{};
  }

  [[nodiscard]] Decision decide(Contest contest) const {
    Decision decision{.contest = std::move(contest)};
    for (const Measured* point : decision.contest.points) {
      decision.times.push_back(median_figure(samples(*point)));
    }
    const Ranking& ranking = decision.ranking = rank_times(decision.times, margin_);
    decision.default_time = decision.times.front();
    decision.winner_time = decision.times[ranking.winner];
    if (ranking.winner != 0) {
      decision.outcome = keys_.integer("confirm") > 0 ? confirm(decision) : Outcome::won;
    } else if (decision.times.size() > 1) {
      const bool rivalled = std::ranges::any_of(decision.times, [&](const Figure& time) {
        return time.value * (1 + margin_) < decision.default_time.value;
      });
      if (ranking.tie()) {
        decision.outcome = ranking.sure ? Outcome::level : Outcome::unsure;
      } else {
        decision.outcome = rivalled ? Outcome::unsure : Outcome::default_leads;
      }
    }
    return decision;
  }

  /// The samples of each fresh measurement of a point.
  [[nodiscard]] std::vector<std::vector<double>> repeats(const Measured& point) const {
    std::vector<std::vector<double>> rounds;
    for (const Measured* again : sweep_.repeats(point)) rounds.push_back(samples(*again));
    std::erase(rounds, std::vector<double>{});
    return rounds;
  }

  /// The sweep chose the winner for being fast, so its own times flatter it.
  [[nodiscard]] Outcome confirm(Decision& decision) const {
    const auto defaults = repeats(decision.first());
    const auto winners = repeats(decision.winner());
    const std::size_t rounds = std::min(defaults.size(), winners.size());
    if (std::cmp_less(rounds, keys_.integer("confirm"))) return Outcome::unconfirmed;
    std::vector<double> of_default;
    std::vector<double> of_winner;
    bool every_round = true;
    for (std::size_t i = 0; i < rounds; ++i) {
      every_round = every_round && median(winners[i]) < median(defaults[i]);
      of_default.insert(of_default.end(), defaults[i].begin(), defaults[i].end());
      of_winner.insert(of_winner.end(), winners[i].begin(), winners[i].end());
    }
    decision.default_time = median_figure(of_default);
    decision.winner_time = median_figure(of_winner);
    const bool faster = standing(decision.winner_time, decision.default_time, margin_) == Standing::faster;
    return every_round && faster ? Outcome::confirmed : Outcome::refuted;
  }

  [[nodiscard]] std::string answer(const Decision& decision) const {
    switch (decision.outcome) {
      case Outcome::alone: return "nothing to compare";
      case Outcome::level: return "no difference";
      case Outcome::unsure: return "too noisy to tell";
      case Outcome::unconfirmed: return name(decision.winner()) + ", not confirmed";
      case Outcome::refuted:
      case Outcome::default_leads: return name(decision.first());
      default: return name(decision.winner());
    }
  }

  /// The settings that the sweep could not tell from one that beat the default.
  [[nodiscard]] Names level_with_winner(const Decision& decision) const {
    Names level;
    for (const std::size_t i : tied_for_first(decision.times, margin_)) {
      if (decision.default_lost() && i != decision.ranking.winner) {
        level.push_back(name(*decision.contest.points[i]));
      }
    }
    return level;
  }

  [[nodiscard]] std::string statement(const std::vector<const Decision*>& members) const {
    std::vector<double> gains;
    std::vector<double> least_gains;
    std::vector<double> worst;
    std::string rival = name(members.front()->first());
    for (const Decision* decision : members) {
      const Figure gain = decision->gain();
      gains.push_back(gain.value);
      least_gains.push_back(gain.interval.value_or(Interval{gain.value}).low);
      worst.push_back(std::ranges::max(decision->times, {}, &Figure::value).value /
                      decision->default_time.value);
      if (name(decision->first()) != rival) rival = "the default";
    }
    const std::string winner = name(members.front()->winner());
    const std::string lead = fmt::format("{} less time than {}", range_text(gains, percent_text), rival);
    const std::string bound =
        fmt::format("at least {} by the 95% intervals", percent_text(std::ranges::min(least_gains)));
    const Names level = level_with_winner(*members.front());
    const std::string place =
        level.empty() ? "wins" : fmt::format("ties for first with {}", list_text(level));
    switch (members.front()->outcome) {
      case Outcome::alone: return fmt::format("only {} was measured, so there is nothing to compare", winner);
      case Outcome::won: return fmt::format("{} {}: {}, and {}", winner, place, lead, bound);
      case Outcome::confirmed:
        return fmt::format("{} {}: {} when measured afresh, and {}", winner, place, lead, bound);
      case Outcome::unconfirmed:
        return fmt::format("{} took {}, but the run has no fresh measurement to confirm it", winner, lead);
      case Outcome::refuted:
        return fmt::format(
            "{} led in the sweep but not clearly when measured afresh, so keep {}, or raise `budget` to look "
            "closer",
            winner, rival);
      case Outcome::default_leads:
        return fmt::format("nothing beats {}; the slowest takes {} as long", rival,
                           range_text(worst, factor_text));
      case Outcome::level:
        return fmt::format("there is no difference: all are within {}", percent_text(margin_));
      default: return "the times are too few or too noisy to tell; raise `budget`";
    }
  }

  [[nodiscard]] Verdict::Table table() const {
    Verdict::Table table{.columns = {"case", "best", "time", "default's", "gain (95% interval)", "note"}};
    for (const Decision& decision : decisions_) {
      std::vector<std::string> row = {decision.contest.place.label(),
                                      answer(decision),
                                      format_time(decision.default_time.value),
                                      "",
                                      "",
                                      ""};
      if (decision.default_lost()) {
        row[3] = std::exchange(row[2], format_time(decision.winner_time.value));
        row[4] = figure_text(decision.gain(), percent_text);
      }
      if (decision.outcome == Outcome::confirmed) row[5] = "measured afresh";
      if (decision.outcome == Outcome::refuted)
        row[5] = name(decision.winner()) + " had no clear lead afresh";
      table.rows.push_back(std::move(row));
    }
    return table;
  }

  /// Says from which value of `along` the default loses, and goes on losing.
  void add_crossovers(Verdict& verdict, const std::string& along) const {
    Buckets<Place, std::vector<const Decision*>> lines;
    for (const Decision& decision : decisions_) {
      if (decision.outcome != Outcome::alone) {
        lines[decision.contest.place.without(Names{along})].push_back(&decision);
      }
    }
    Buckets<std::string, std::vector<Place>> alike;
    std::vector<Place> all;
    for (const auto& [place, line] : lines) {
      std::size_t from = line.size();
      while (from > 0 && line[from - 1]->default_lost()) --from;
      const auto at = [&, &steps = line](std::size_t i) {
        return sweep_.setting(steps[i]->first(), {along});
      };
      std::string text = name(line.front()->first());
      if (from == line.size()) {
        text += fmt::format(" is not clearly behind at {}", at(from - 1));
      } else if (from == 0) {
        text += fmt::format(" is behind already at {}", at(0));
      } else {
        text += fmt::format(" falls behind between {} and {}", at(from - 1), at(from));
      }
      alike[text].push_back(place);
      all.push_back(place);
    }
    for (const auto& [text, some] : alike) conclude(verdict, scope_text(some, all), text, text);
  }

  /// The sum of a figure over the ops of an iteration, or of the one that competes.
  [[nodiscard]] double work(const Measured& point, double StageTotal::* figure) const {
    const std::string wanted = keys_.text("op");
    double sum = 0;
    for (const auto& [op, total] : totals(point))
      sum += wanted.empty() || op == copy_stem(wanted) ? total.*figure : 0;
    return sum;
  }

  /// A setting that does less is quicker, but no better.
  void add_unequal_work(Verdict& verdict) const {
    for (const Decision& decision : decisions_) {
      const auto pair = decision.winner_and_loser();
      if (!pair) continue;
      for (const auto& [figure, unit] :
           {std::pair(&StageTotal::bytes, "bytes"), std::pair(&StageTotal::flops, "flops")}) {
        const double less = work(*pair->first, figure);
        const double more = work(*pair->second, figure);
        if (less * (1 + margin_) >= more) continue;
        const std::string where = decision.contest.place.label();
        verdict.sentences.push_back(
            fmt::format("The winner does less work{}: {} has {} of the {} of {}. Keep the totals equal for a "
                        "fair contest.",
                        where.empty() ? "" : " at " + where, name(*pair->first), percent_text(less / more),
                        unit, name(*pair->second)));
        return;
      }
    }
  }

  /// Explains the largest gain by the part of the critical path that shrinks most.
  void add_reason(Verdict& verdict) const {
    const Decision& largest = *std::ranges::max_element(decisions_, {}, [](const Decision& decision) {
      return decision.default_lost() ? decision.gain().value : 0;
    });
    if (!largest.default_lost() || !keys_.text("op").empty()) return;
    const auto before = critical_path(sweep_.run(), largest.first().row);
    const auto after = critical_path(sweep_.run(), largest.winner().row);
    if (!before || !after) return;
    const auto saved = [&](const PathPart& part) { return (*before).*part.ns - (*after).*part.ns; };
    const PathPart& part = *std::ranges::max_element(path_parts, {}, saved);
    if (saved(part) < (largest.default_time.value - largest.winner_time.value) / 2) return;
    const std::string where = largest.contest.place.label();
    verdict.sentences.push_back(
        fmt::format("The largest gain{} comes mostly from {} on the critical path: {} instead of {}.",
                    where.empty() ? "" : fmt::format(", at {},", where), part.name,
                    format_time((*after).*part.ns), format_time((*before).*part.ns)));
  }

  const Sweep& sweep_;
  const Args& keys_;
  Names axes_;
  double margin_;
  mutable std::vector<std::uint32_t> rows_;  // of the sweep's points and their fresh measurements
  mutable std::vector<Stages> stages_;       // of each of those
  std::vector<Decision> decisions_;
};

}  // namespace

Verdict judge_best(const Sweep& sweep, const Args& keys) { return BestJudge(sweep, keys).verdict(); }

std::vector<std::string> best_follow_ups(const Sweep& sweep, const Args& keys) {
  return BestJudge(sweep, keys).follow_ups();
}

}  // namespace crosstalk::analysis
