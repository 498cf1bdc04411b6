#include "analysis/scaling/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "analysis/summary/output.hpp"

namespace crosstalk::scaling {
namespace {

/// A term that is below this share of every measured time was not measured.
constexpr double visible_share = 0.05;
/// Times are not trusted further than this, so a model that errs by less needs no more terms.
constexpr double time_precision = 0.005;

using Coefficients = std::vector<double>;
using Term = double (*)(double);

double evaluate(std::span<const Term> terms, const Coefficients& coefficients, std::int64_t at) {
  double sum = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) sum += coefficients[i] * terms[i](static_cast<double>(at));
  return sum;
}

/// Minimises the weighted squares of the relative errors. None if a term is needless or comes out negative.
std::optional<Coefficients> least_squares(std::span<const Term> terms, std::span<const Observation> data,
                                          std::span<const double> weights) {
  const std::size_t count = terms.size();
  std::vector<std::vector<double>> rows(count, std::vector<double>(count + 1));
  for (std::size_t k = 0; k < data.size(); ++k) {
    const auto scaled = [&](std::size_t i) {
      return terms[i](static_cast<double>(data[k].at)) / data[k].time_us;
    };
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < count; ++j) rows[i][j] += weights[k] * scaled(i) * scaled(j);
      rows[i][count] += weights[k] * scaled(i);
    }
  }
  const auto before = rows;
  for (std::size_t pivot = 0; pivot < count; ++pivot) {
    if (rows[pivot][pivot] <= 1e-12 * before[pivot][pivot]) return {};
    for (std::size_t i = 0; i < count; ++i) {
      const double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
      for (std::size_t j = 0; j <= count; ++j) rows[i][j] -= factor * rows[pivot][j];
    }
  }
  Coefficients coefficients;
  for (std::size_t i = 0; i < count; ++i) coefficients.push_back(rows[i][count] / rows[i][i]);
  if (!std::ranges::all_of(coefficients, [](double value) { return value > 0; })) return {};
  return coefficients;
}

double one(double /*unused*/) { return 1; }
double itself(double value) { return value; }

/// Least absolute relative error, by reweighting. Returns the sum of the errors too.
std::optional<std::pair<Coefficients, double>> least_absolute(std::span<const Term> terms,
                                                              std::span<const Observation> data) {
  std::optional<std::pair<Coefficients, double>> best;
  std::vector<double> weights(data.size(), 1);
  for (int pass = 0; pass < 60; ++pass) {
    const auto coefficients = least_squares(terms, data, weights);
    if (!coefficients) break;
    double total = 0;
    for (std::size_t k = 0; k < data.size(); ++k) {
      const double error = std::abs((evaluate(terms, *coefficients, data[k].at) / data[k].time_us) - 1);
      weights[k] = 1 / std::max(error, 1e-4);
      total += error;
    }
    best = {*coefficients, total};
  }
  return best;
}

/// The latency, and the time per byte. Neither is negative.
std::pair<double, double> best_line(std::span<const Observation> sweep) {
  constexpr std::array<Term, 2> terms{one, itself};
  std::pair<double, double> line;
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [first, count] : {std::pair<std::size_t, std::size_t>(0, 1), {1, 1}, {0, 2}}) {
    const auto fitted = least_absolute(std::span(terms).subspan(first, count), sweep);
    if (!fitted || fitted->second >= least) continue;
    least = fitted->second;
    line = {first == 0 ? fitted->first.front() : 0, first + count == 2 ? fitted->first.back() : 0};
  }
  return line;
}

struct Shape {
  Term term;
  std::string_view text;
};
constexpr Shape fixed{one, ""};
constexpr Shape divided{[](double n) { return 1 / n; }, "/n"};
constexpr Shape tree{[](double n) { return std::log2(n); }, " log2(n)"};
constexpr Shape ring{[](double n) { return (n - 1) / n; }, " (n-1)/n"};
constexpr Shape linear{itself, " n"};

struct Model {
  std::vector<Shape> shapes;
  std::vector<Term> terms;
  Coefficients coefficients;
  double error = std::numeric_limits<double>::infinity();

  [[nodiscard]] double at(std::int64_t ranks) const { return evaluate(terms, coefficients, ranks); }
};

Model fit_model(const std::vector<Shape>& shapes, std::span<const Observation> data) {
  Model model{.shapes = shapes};
  for (const Shape& shape : shapes) model.terms.push_back(shape.term);
  const auto coefficients = least_squares(model.terms, data, std::vector<double>(data.size(), 1));
  if (!coefficients) return model;
  model.coefficients = *coefficients;
  double squares = 0;
  for (const auto& [ranks, time_us] : data) squares += std::pow((model.at(ranks) / time_us) - 1, 2);
  model.error = std::max(std::sqrt(squares / static_cast<double>(data.size())), time_precision);
  return model;
}

/// Candidates come simplest and likeliest first. A later one must halve the error if it has more terms.
Model choose_model(std::span<const Observation> data, Mode mode) {
  std::vector<std::vector<Shape>> candidates{{fixed}};
  if (mode == Mode::strong) candidates.insert(candidates.end(), {{divided}, {fixed, divided}});
  for (const Shape& growth : {tree, ring, linear}) {
    if (mode == Mode::strong) candidates.push_back({divided, growth});
    candidates.push_back({fixed, growth});
  }
  if (mode == Mode::strong) {
    candidates.insert(candidates.end(), {{fixed, divided, tree}, {fixed, divided, linear}});
  } else {
    candidates.insert(candidates.end(), {{fixed, ring, tree}, {fixed, ring, linear}});
  }
  // For times that grow so fast that a constant beside the growth would be negative.
  candidates.insert(candidates.end(), {{tree}, {ring}, {linear}});
  Model best;
  for (const auto& shapes : candidates) {
    // Beyond a line through two counts, a model must leave something over to test it.
    if (shapes.size() > std::max<std::size_t>(2, data.size() - 1)) continue;
    Model model = fit_model(shapes, data);
    if (model.error < best.error * (shapes.size() > best.shapes.size() ? 0.5 : 1)) best = std::move(model);
  }
  return best;
}

}  // namespace

std::optional<Fit> fit_latency_bandwidth(std::span<const Observation> sweep) {
  if (sweep.size() < sizes_for_fit) return {};
  const auto [latency_us, us_per_byte] = best_line(sweep);
  Fit fit;
  bool previous_off = false;
  for (const auto& [bytes, time_us] : sweep) {
    const double model_us = latency_us + (us_per_byte * static_cast<double>(bytes));
    const double residual = (time_us / model_us) - 1;
    fit.sizes.push_back({bytes, time_us, model_us, residual});
    const bool off = std::abs(residual) > break_residual;
    if (off && previous_off && fit.breaks.back().worst_residual * residual > 0) {
      Fit::Break& stretch = fit.breaks.back();
      stretch.last_bytes = bytes;
      if (std::abs(residual) > std::abs(stretch.worst_residual)) stretch.worst_residual = residual;
    } else if (off) {
      fit.breaks.push_back({bytes, bytes, residual});
    }
    previous_off = off;
  }
  if (latency_us >= visible_share * fit.sizes.front().model_us) fit.latency_us = latency_us;
  if (latency_us <= (1 - visible_share) * fit.sizes.back().model_us) fit.bandwidth_gbps = 1e-3 / us_per_byte;
  return fit;
}

std::optional<Forecast> forecast(std::span<const Observation> measured, Mode mode,
                                 std::span<const int> targets) {
  if (measured.size() < counts_for_forecast) return {};
  const Model model = choose_model(measured, mode);
  Forecast result;
  for (std::size_t i = 0; i < model.shapes.size(); ++i) {
    result.model += fmt::format("{}{}{}", i == 0 ? "" : " + ", analysis::format_figure(model.coefficients[i]),
                                model.shapes[i].text);
  }
  for (const int ranks : targets) result.predicted.push_back({ranks, model.at(ranks)});
  const Model without_largest = choose_model(measured.first(measured.size() - 1), mode);
  result.holdout_error = (without_largest.at(measured.back().at) / measured.back().time_us) - 1;
  return result;
}

}  // namespace crosstalk::scaling
