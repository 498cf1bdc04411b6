#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "analysis/scaling/scaling.hpp"
#include "analysis/summary/output.hpp"
#include "core/json_text.hpp"
#include "core/plural.hpp"
#include "core/units.hpp"

namespace crosstalk::scaling {
namespace {

using analysis::Align;
using analysis::format_figure;
using nlohmann::ordered_json;

std::string_view mode_name(Mode mode) { return mode == Mode::strong ? "strong" : "weak"; }
std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }
std::string signed_percent(double share) { return fmt::format("{:+.1f}%", 100 * share); }

std::string title_of(const auto& part) {
  return analysis::printable(
      fmt::format("{}{}{} [{}]", part.scenario, part.label.empty() ? "" : " ", part.label, part.setup));
}

std::string curve_text(const Curve& curve) {
  analysis::TextTable table({{"ranks", Align::right},
                             {"hosts", Align::right},
                             {"time us", Align::right},
                             {curve.mode == Mode::weak ? "scaled speed-up" : "speed-up", Align::right},
                             {"efficiency", Align::right},
                             {"communication", Align::right},
                             {"from"}});
  for (const auto* steps : {&curve.measured, &curve.predicted}) {
    for (const Step& step : *steps) {
      table.add({std::to_string(step.ranks), step.hosts > 0 ? std::to_string(step.hosts) : "",
                 format_figure(step.time_us), fmt::format("{:.2f}", step.speedup), percent(step.efficiency),
                 step.communication ? percent(*step.communication) : "",
                 step.launches == 0 ? "prediction" : count_of(step.launches, "launch")});
    }
  }
  std::string text = fmt::format("{}: {} scaling, base {}\n{}", title_of(curve), mode_name(curve.mode),
                                 count_of(curve.measured.front().ranks, "rank"), table.text());
  if (curve.holdout_error) {
    text += fmt::format("Predicted by {} us. Leaving the largest out, the prediction for {} errs by {}.\n",
                        curve.model, count_of(curve.measured.back().ranks, "rank"),
                        signed_percent(*curve.holdout_error));
  }
  return text;
}

std::string sweep_text(const Sweep& sweep) {
  const Fit& fit = sweep.fit;
  analysis::TextTable table({{"size", Align::right},
                             {"time us", Align::right},
                             {"model us", Align::right},
                             {"residual", Align::right}});
  for (const Fit::Size& size : fit.sizes) {
    table.add({format_size(size.bytes), format_figure(size.time_us), format_figure(size.model_us),
               signed_percent(size.residual)});
  }
  std::string text = fmt::format(
      "{}, {} on {}: latency {}, bandwidth {}\n{}", title_of(sweep), count_of(sweep.ranks, "rank"),
      sweep.hosts > 0 ? count_of(sweep.hosts, "host") : "unknown hosts",
      fit.latency_us ? format_figure(fit.latency_us) + " us" : "hidden by these sizes",
      fit.bandwidth_gbps ? format_figure(fit.bandwidth_gbps) + " GB/s" : "not reached by these sizes",
      table.text());
  for (const Fit::Break& stretch : fit.breaks) {
    const std::string first = format_size(stretch.first_bytes);
    const std::string where = stretch.first_bytes == stretch.last_bytes
                                  ? "at " + first
                                  : fmt::format("from {} to {}", first, format_size(stretch.last_bytes));
    text += fmt::format("The fit breaks {}, by up to {}.\n", where, signed_percent(stretch.worst_residual));
  }
  if (fit.breaks.empty())
    text += fmt::format("The fit holds within {:g}% at every size.\n", 100 * break_residual);
  const auto rate_gbps = [](const Fit::Size& size) {
    return static_cast<double>(size.bytes) / size.time_us / 1e3;
  };
  const Fit::Size best = std::ranges::max(fit.sizes, {}, rate_gbps);
  if (fit.bandwidth_gbps && rate_gbps(best) > *fit.bandwidth_gbps * (1 + break_residual)) {
    text += fmt::format("Its bandwidth is no limit: {} reached {} GB/s.\n", format_size(best.bytes),
                        format_figure(rate_gbps(best)));
  }
  return text;
}

ordered_json nullable(const std::optional<double>& value) {
  return value ? ordered_json(*value) : ordered_json();
}

ordered_json curve_json(const Curve& curve) {
  ordered_json steps = ordered_json::array();
  for (const auto* part : {&curve.measured, &curve.predicted}) {
    for (const Step& step : *part) {
      steps.push_back({{"ranks", step.ranks},
                       {"hosts", step.hosts > 0 ? ordered_json(step.hosts) : ordered_json()},
                       {"predicted", step.launches == 0},
                       {"launches", step.launches},
                       {"time_us", step.time_us},
                       {"speedup", step.speedup},
                       {"efficiency", step.efficiency},
                       {"communication", nullable(step.communication)}});
    }
  }
  return {{"scenario", curve.scenario},
          {"point", curve.label},
          {"setup", curve.setup},
          {"mode", mode_name(curve.mode)},
          {"base_ranks", curve.measured.front().ranks},
          {"steps", std::move(steps)},
          {"model", curve.model},
          {"holdout_error", nullable(curve.holdout_error)}};
}

ordered_json sweep_json(const Sweep& sweep) {
  ordered_json sizes = ordered_json::array();
  for (const auto& [bytes, time_us, model_us, residual] : sweep.fit.sizes) {
    sizes.push_back({{"bytes", bytes}, {"time_us", time_us}, {"model_us", model_us}, {"residual", residual}});
  }
  ordered_json breaks = ordered_json::array();
  for (const auto& [first, last, worst] : sweep.fit.breaks) {
    breaks.push_back({{"first_bytes", first}, {"last_bytes", last}, {"worst_residual", worst}});
  }
  return {{"scenario", sweep.scenario},
          {"point", sweep.label},
          {"setup", sweep.setup},
          {"ranks", sweep.ranks},
          {"hosts", sweep.hosts > 0 ? ordered_json(sweep.hosts) : ordered_json()},
          {"latency_us", nullable(sweep.fit.latency_us)},
          {"bandwidth_GBps", nullable(sweep.fit.bandwidth_gbps)},
          {"sizes", std::move(sizes)},
          {"breaks", std::move(breaks)}};
}

}  // namespace

std::string study_table(const Study& study) {
  std::string text;
  for (const Curve& curve : study.curves) text += curve_text(curve) + "\n";
  for (const Sweep& sweep : study.sweeps) text += sweep_text(sweep) + "\n";
  for (const std::string& note : study.notes) text += analysis::printable(note) + "\n";
  return text;
}

std::string study_json(const Study& study) {
  ordered_json all{
      {"curves", ordered_json::array()}, {"fits", ordered_json::array()}, {"notes", study.notes}};
  for (const Curve& curve : study.curves) all["curves"].push_back(curve_json(curve));
  for (const Sweep& sweep : study.sweeps) all["fits"].push_back(sweep_json(sweep));
  return json_text(all, 1) + "\n";
}

}  // namespace crosstalk::scaling
