#include "analysis/verdict/ranking.hpp"

#include <algorithm>

namespace crosstalk::analysis {

Standing standing(const Figure& time, const Figure& other, double margin) {
  const Figure ratio = ratio_figure(time, other);
  if (!ratio.interval) return Standing::unsure;
  if (ratio.value > 1 + margin) return ratio.interval->low > 1 ? Standing::slower : Standing::unsure;
  if (1 / ratio.value > 1 + margin) return ratio.interval->high < 1 ? Standing::faster : Standing::unsure;
  const double widest = std::max(ratio.interval->high, 1 / ratio.interval->low);
  return widest <= 1 + (3 * margin) ? Standing::level : Standing::unsure;
}

Ranking rank_times(std::span<const Figure> times, double margin) {
  Ranking ranking;
  const Figure& fastest = *std::ranges::min_element(times, {}, &Figure::value);
  for (std::size_t i = 0; i < times.size(); ++i) {
    // The fastest median may be a noisy one, so any other time can show that this one is slow.
    const bool beaten = std::ranges::any_of(
        times, [&](const Figure& other) { return standing(times[i], other, margin) == Standing::slower; });
    (beaten ? ranking.beaten : ranking.leaders).push_back(i);
    if (!beaten && &times[i] != &fastest && standing(times[i], fastest, margin) != Standing::level) {
      ranking.sure = false;
    }
  }
  std::vector<std::size_t> better;
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (standing(times[i], times.front(), margin) == Standing::faster) better.push_back(i);
  }
  if (better.empty()) return ranking;
  const auto time_of = [&](std::size_t i) { return times[i].value; };
  const double best = time_of(std::ranges::min(better, {}, time_of));
  ranking.winner =
      *std::ranges::find_if(better, [&](std::size_t i) { return time_of(i) <= best * (1 + margin); });
  return ranking;
}

std::vector<std::size_t> tied_for_first(std::span<const Figure> times, double margin) {
  const Ranking ranking = rank_times(times, margin);
  std::vector<std::size_t> firsts{ranking.winner};
  for (const std::size_t i : ranking.leaders) {
    if (i != ranking.winner && standing(times[i], times.front(), margin) == Standing::faster)
      firsts.push_back(i);
  }
  return firsts;
}

}  // namespace crosstalk::analysis
