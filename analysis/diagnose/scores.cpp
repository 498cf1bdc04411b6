#include "analysis/diagnose/scores.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace crosstalk::analysis {
namespace {

/// A point with this many subjects is its own standard, which removes drift between points.
constexpr std::size_t crowd = 32;

struct Compared {
  const Reading* reading;
  double peers;

  [[nodiscard]] double excess() const { return reading->typical.value - peers; }
};

void compare_within(std::span<const Reading* const> set, const std::set<std::size_t>& no_peers,
                    std::vector<Compared>& compared) {
  std::vector<double> peers;
  bool several = false;
  for (const Reading* reading : set) {
    several = several || reading->subject != set.front()->subject;
    if (!no_peers.contains(reading->subject)) peers.push_back(reading->typical.value);
  }
  if (!several || peers.empty()) return;
  const double centre = lower_median(std::move(peers));
  for (const Reading* reading : set) compared.push_back({reading, centre});
}

Score combine(std::span<Compared> own) {
  std::vector<double> excesses;
  std::vector<double> errors;
  std::ranges::sort(own, {}, [](const Compared& one) { return one.reading->moment; });
  for (const Compared& one : own) {
    excesses.push_back(one.excess());
    errors.push_back(one.reading->typical.error);
  }
  const Typical overall = typical_value(excesses);
  const Compared& middle = *std::ranges::min_element(
      own, {}, [&](const Compared& one) { return std::abs(one.excess() - overall.value); });
  const double from_samples = trimmed_mean(errors) / std::sqrt(static_cast<double>(own.size()));
  // Scatter is doubt only where it reaches down towards the peers: 2 to 10 times slower is plainly slow.
  const double from_scatter = std::ranges::min(excesses) > overall.error ? 0 : overall.error;
  return {.subject = middle.reading->subject,
          .excess = overall.value,
          .error = std::max(from_samples, from_scatter),
          .bias = middle.reading->bias,
          .readings = own.size(),
          .middle = middle.reading,
          .middle_peers = middle.peers};
}

}  // namespace

std::vector<Score> score_subjects(std::span<const Reading* const> readings,
                                  const std::set<std::size_t>& no_peers) {
  std::map<std::pair<std::size_t, std::size_t>, std::vector<const Reading*>> by_point;
  for (const Reading* reading : readings) by_point[{reading->panel, reading->moment}].push_back(reading);
  std::vector<Compared> compared;
  std::map<std::size_t, std::vector<const Reading*>> by_panel;
  for (const auto& [key, set] : by_point) {
    if (set.size() >= crowd) {
      compare_within(set, no_peers, compared);
    } else {
      by_panel[key.first].insert(by_panel[key.first].end(), set.begin(), set.end());
    }
  }
  for (const auto& [panel, set] : by_panel) compare_within(set, no_peers, compared);

  const auto subject_of = [](const Compared& one) { return one.reading->subject; };
  std::ranges::sort(compared, {}, subject_of);
  std::vector<Score> scores;
  for (auto first = compared.begin(); first != compared.end();) {
    const auto last = std::ranges::upper_bound(first, compared.end(), subject_of(*first), {}, subject_of);
    scores.push_back(combine({first, last}));
    scores.back().peer = !no_peers.contains(scores.back().subject);
    first = last;
  }
  return scores;
}

Yardstick::Yardstick(std::span<const Score> scores, double expected_spread, double chance, double least)
    : chance_each_(chance / static_cast<double>(scores.size())) {
  const bool any_peer = std::ranges::any_of(scores, &Score::peer);
  std::vector<double> excesses;
  std::vector<double> errors;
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

}  // namespace crosstalk::analysis
