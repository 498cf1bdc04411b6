#include "analysis/diagnose/scores.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace crosstalk::analysis {
namespace {

/// A point with this many subjects is its own standard, which removes drift between points.
constexpr std::size_t crowd = 32;

struct Compared {
  std::size_t subject;
  const Reading* reading;
  double peers;

  [[nodiscard]] double excess() const { return reading->typical.value - peers; }
};

void compare_within(std::span<const Reading* const> set, const std::set<std::size_t>& no_peers,
                    std::vector<Compared>& compared) {
  std::vector<double> peers;
  peers.reserve(set.size());
  bool several = false;
  for (const Reading* reading : set) {
    several = several || reading->subject != set.front()->subject;
    if (!no_peers.contains(reading->subject)) peers.push_back(reading->typical.value);
  }
  if (!several || peers.empty()) return;
  const double centre = lower_median(std::move(peers));
  for (const Reading* reading : set) compared.push_back({reading->subject, reading, centre});
}

Score score_of(const Compared& one) {
  return {.subject = one.subject,
          .excess = one.excess(),
          .error = one.reading->typical.error,
          .bias = one.reading->bias,
          .readings = 1,
          .middle = one.reading,
          .middle_peers = one.peers};
}

Score combine(std::span<Compared> own) {
  if (own.size() == 1) return score_of(own.front());
  std::vector<double> excesses;
  std::vector<double> errors;
  std::ranges::sort(own, {}, [](const Compared& one) { return one.reading->moment; });
  for (const Compared& one : own) {
    excesses.push_back(one.excess());
    errors.push_back(one.reading->typical.error);
  }
  const Typical overall = typical_value(excesses);
  Score score = score_of(*std::ranges::min_element(
      own, {}, [&](const Compared& one) { return std::abs(one.excess() - overall.value); }));
  const double from_samples = trimmed_mean(errors) / std::sqrt(static_cast<double>(own.size()));
  // Scatter is doubt only where it reaches down towards the peers: 2 to 10 times slower is plainly slow.
  const double from_scatter = std::ranges::min(excesses) > overall.error ? 0 : overall.error;
  score.excess = overall.value;
  score.error = std::max(from_samples, from_scatter);
  score.readings = own.size();
  return score;
}

}  // namespace

std::vector<Score> score_subjects(std::span<const Reading* const> readings,
                                  const std::set<std::size_t>& no_peers) {
  std::map<std::pair<std::size_t, std::size_t>, std::vector<const Reading*>> by_point;
  auto point = by_point.end();  // its readings mostly come in a row
  for (const Reading* reading : readings) {
    point = by_point.try_emplace(point, {reading->panel, reading->moment});
    point->second.push_back(reading);
  }
  std::vector<Compared> compared;
  compared.reserve(readings.size());
  std::map<std::size_t, std::vector<const Reading*>> by_panel;
  for (const auto& [key, set] : by_point) {
    if (set.size() >= crowd) {
      compare_within(set, no_peers, compared);
    } else {
      by_panel[key.first].insert(by_panel[key.first].end(), set.begin(), set.end());
    }
  }
  for (const auto& [panel, set] : by_panel) compare_within(set, no_peers, compared);

  if (!std::ranges::is_sorted(compared, {}, &Compared::subject))
    std::ranges::sort(compared, {}, &Compared::subject);
  std::vector<Score> scores;
  scores.reserve(compared.size());
  for (auto first = compared.begin(); first != compared.end();) {
    const auto last = std::find_if(first, compared.end(),
                                   [&](const Compared& one) { return one.subject != first->subject; });
    scores.push_back(combine({first, last}));
    scores.back().peer = !no_peers.contains(scores.back().subject);
    first = last;
  }
  return scores;
}

Yardstick::Yardstick(std::span<const Score> scores, double expected_spread, double chance, double least)
    : chance_each_(chance / static_cast<double>(scores.size())), least_(least) {
  const bool any_peer = std::ranges::any_of(scores, &Score::peer);
  std::vector<double> excesses;
  std::vector<double> errors;
  excesses.reserve(scores.size());
  errors.reserve(scores.size());
  for (const Score& score : scores) {
    if (any_peer && !score.peer) continue;
    excesses.push_back(score.excess);
    errors.push_back(score.error);
  }
  usual_error_ = lower_median(std::move(errors));
  baseline_ = fit_baseline(excesses, std::hypot(expected_spread, usual_error_));
  usual_limit_ = std::max(least, baseline_.limit(chance_each_));
}

double Yardstick::limit(const Score& score) const {
  // The peers' spread already holds the usual error, whose estimates scatter by a factor of about two.
  const double extra_variance = (score.error * score.error) - (4 * usual_error_ * usual_error_);
  const double own = extra_variance > 0 ? baseline_.limit(chance_each_, std::sqrt(extra_variance)) : 0;
  return std::max(usual_limit_, own) + score.bias;
}

double Yardstick::limit_of_two(const Score& score) const {
  // The subject's own place among its peers repeats. The variance of the noise is halved, but the controls
  // that the second measurement is compared with bring a little back.
  constexpr double noise_removed = 0.4;
  const double noise_share = std::min(1.0, std::pow(usual_error_ / baseline_.spread, 2));
  return std::max(least_, (limit(score) - score.bias) * std::sqrt(1 - (noise_removed * noise_share))) +
         score.bias;
}

}  // namespace crosstalk::analysis
