// All figures here are logarithms of times, so that differences are relative.

#include "analysis/compare/judge.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace crosstalk::compare {
namespace {

constexpr double endless_freedom = 1e6;
constexpr double tiny_variance = 1e-10;
/// Neighbours that differ by more than this have really changed in different ways.
constexpr double largest_scatter = 0.15;

/// The root of a function that falls between `low` and `high`.
template <class Function>
double solve_falling(Function function, double target, double low, double high) {
  for (int step = 0; step < 50; ++step) {
    const double middle = (low + high) / 2;
    (function(middle) > target ? low : high) = middle;
  }
  return high;
}

double trigamma(double x) {
  double sum = 0;
  while (x < 6) {
    sum += 1 / (x * x);
    ++x;
  }
  return sum + (1 / x) + (1 / (2 * x * x)) + (1 / (6 * x * x * x));
}

/// The mean logarithm of a variance estimated with `freedom`, where the true one is 1.
double log_bias(double freedom) {
  constexpr double step = 1e-4;
  const double half = freedom / 2;
  return ((std::lgamma(half + step) - std::lgamma(half - step)) / (2 * step)) - std::log(half);
}

/// An estimated variance and its degrees of freedom.
struct Noise {
  double variance = 0;
  double freedom = 0;
};

struct Difference {
  double base = 0;
  double next = 0;
  double weight = 0;             // turns the variance of one launch into that of the difference
  Noise between;                 // of one launch, from the spread of the launches
  std::optional<double> within;  // variance of the difference, from the launches' own intervals

  [[nodiscard]] double value() const { return next - base; }
};

Difference difference_of(const Pair& pair) {
  Difference difference;
  double squares = 0;
  const auto mean_of = [&](const std::vector<Timing>& launches) {
    const auto count = static_cast<double>(launches.size());
    double mean = 0;
    for (const Timing& launch : launches) mean += std::log(launch.time) / count;
    for (const Timing& launch : launches) {
      squares += std::pow(std::log(launch.time) - mean, 2);
      if (!launch.interval || launch.interval->low <= 0) continue;
      const double error = std::log(launch.interval->high / launch.interval->low) / (2 * 1.96);
      difference.within = difference.within.value_or(0) + std::pow(error / count, 2);
    }
    difference.weight += 1 / count;
    difference.between.freedom += count - 1;
    return mean;
  };
  difference.base = mean_of(pair.base);
  difference.next = mean_of(pair.next);
  if (difference.between.freedom > 0) {
    difference.between.variance = std::max(squares / difference.between.freedom, tiny_variance);
  }
  return difference;
}

/// What the points have in common, worth as many degrees of freedom as their variances are alike. A few
/// launches say little about one point's spread, but much about that of a hundred. This is Smyth's moderated
/// variance.
Noise common_noise(std::span<const Difference> differences) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  double by_chance = 0;
  double freedom = 0;
  for (const Difference& difference : differences) {
    if (difference.between.freedom == 0) continue;
    const double level = std::log(difference.between.variance) - log_bias(difference.between.freedom);
    ++count;
    sum += level;
    squares += level * level;
    by_chance += trigamma(difference.between.freedom / 2);
    freedom += difference.between.freedom;
  }
  if (count < 2) return {};
  const double excess = ((squares - (sum * sum / count)) / (count - 1)) - (by_chance / count);
  const double alike = 2 * solve_falling(trigamma, excess, 0.05, endless_freedom);
  return {std::exp((sum / count) + log_bias(alike)), std::min(alike, freedom * (count - 1) / count)};
}

/// Noise goes both ways, so it cannot be much more than the differences of the rarer direction.
double two_sided_limit(std::span<const Difference> differences) {
  double slower = 0;
  double faster = 0;
  for (const Difference& difference : differences) {
    (difference.value() > 0 ? slower : faster) += difference.value() * difference.value();
  }
  const double spread = std::sqrt(2 * std::min(slower, faster) / static_cast<double>(differences.size()));
  return std::clamp(2 * spread, assumed_noise * std::numbers::sqrt2, largest_scatter);
}

/// With one launch a side: the variance of a difference, from how much it varies between neighbouring points.
/// A real change tends to cover a stretch of the sweep, or every other point, and so adds little.
std::optional<Noise> scatter(std::span<const Difference> differences) {
  if (differences.size() < points_for_scatter) return {};
  double spread = two_sided_limit(differences);
  for (const std::size_t lag : {1, 2}) {
    std::vector<double> steps;
    for (std::size_t i = lag; i < differences.size(); ++i) {
      steps.push_back(std::abs(differences[i].value() - differences[i - lag].value()));
    }
    constexpr double normal_median_step = 0.6745 * std::numbers::sqrt2;
    spread = std::min(spread, median(steps) / normal_median_step);
  }
  return Noise{spread * spread, std::max(6.0, 0.25 * static_cast<double>(differences.size()))};
}

/// The noise of a difference that the launches' own intervals do not cover.
std::pair<Noise, Evidence> launch_noise(const Difference& difference, const Noise& common,
                                        const std::optional<Noise>& neighbours) {
  const Noise& own = difference.between;
  if (const double freedom = own.freedom + common.freedom; own.freedom > 0) {
    const double variance = ((own.variance * own.freedom) + (common.variance * common.freedom)) / freedom;
    return {{variance * difference.weight, freedom}, Evidence::launches};
  }
  if (neighbours) return {*neighbours, Evidence::scatter};
  if (difference.within) return {{0, endless_freedom}, Evidence::intervals};
  return {{assumed_noise * assumed_noise * difference.weight, endless_freedom}, Evidence::assumed};
}

}  // namespace

double t_quantile(double tail, double freedom) {
  const auto normal_tail = [](double z) { return std::erfc(z / std::numbers::sqrt2) / 2; };
  const double z = solve_falling(normal_tail, tail, 0, 40);
  // Wallace's approximation, solved for t.
  const double scaled = z * ((8 * freedom) + 3) / ((8 * freedom) + 1);
  return std::sqrt(freedom * std::expm1(scaled * scaled / freedom));
}

std::vector<Judgement> judge(std::span<const Pair> pairs, double tolerance) {
  std::vector<Difference> differences(pairs.size());
  std::ranges::transform(pairs, differences.begin(), difference_of);
  const Noise common = common_noise(differences);
  const std::optional<Noise> neighbours = scatter(differences);
  const double tail = false_alarm_rate / static_cast<double>(std::max<std::size_t>(pairs.size(), 1));
  const double allowed = std::log1p(tolerance);
  const double sure = t_quantile(tail, endless_freedom);
  const double nearly_sure = t_quantile(0.01, endless_freedom);
  const double likely = t_quantile(0.05, endless_freedom);

  std::vector<Judgement> judgements;
  for (const Difference& difference : differences) {
    const auto [noise, evidence] = launch_noise(difference, common, neighbours);
    const double error = std::sqrt(noise.variance);
    const double own_error = std::sqrt(difference.within.value_or(0));
    const double margin = std::max(t_quantile(tail, noise.freedom) * error, sure * own_error);
    const double doubt = std::max(t_quantile(0.05, noise.freedom) * error, likely * own_error);
    const double miss = std::max(t_quantile(0.01, noise.freedom) * error, nearly_sure * own_error);
    const double size = std::abs(difference.value());
    Verdict verdict = size + doubt <= allowed ? Verdict::same : Verdict::noisy;
    if (size > std::max(allowed, margin))
      verdict = difference.value() > 0 ? Verdict::slower : Verdict::faster;
    const double own_way = std::copysign(std::min(margin, 10.0), difference.value());
    judgements.push_back({verdict, evidence, std::exp(difference.base), std::exp(difference.next),
                          std::expm1(difference.value()), std::abs(std::expm1(own_way)),
                          std::expm1(std::min(std::max(allowed, margin) + miss, 10.0))});
  }
  return judgements;
}

}  // namespace crosstalk::compare
