// The verdict `timers`: how far each timer is from a known length, and what it adds to the time of an op.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/buckets.hpp"
#include "analysis/verdict/judges.hpp"
#include "analysis/verdict/stages.hpp"
#include "analysis/verdict/wording.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

/// A GPU notices the end of a kernel in steps of some 100 ns, so smaller differences depend on its length.
constexpr double resolution_ns = 300;

struct TimerReading {
  const trace::Op* op = nullptr;
  std::vector<double> ns;  // of all its copies
};

struct TimerAudit {
  const Measured* point = nullptr;
  Buckets<std::string, TimerReading> readings;  // by op
  Names timers;
  std::optional<Figure> cost_ns;  // for each op
  std::optional<Figure> bias_ns;  // on the first op of known length
};

TimerAudit read_timers(const Measured& point, const Stages& stages) {
  TimerAudit audit{&point};
  for (const OpSamples& op : point.samples.ops) {
    if (!op.op.variant.empty() || op.slowest_ns.empty()) continue;
    TimerReading& reading = audit.readings[std::string(copy_stem(op.op.name))];
    reading.op = &op.op;
    reading.ns.insert(reading.ns.end(), op.slowest_ns.begin(), op.slowest_ns.end());
    if (!std::ranges::contains(audit.timers, op.op.timer)) audit.timers.push_back(op.op.timer);
  }
  const VariantSamples& batches = *point.samples.variant();
  if (stages.ops > 0 && !batches.quiet_ns.empty() && !batches.traced_ns.empty()) {
    audit.cost_ns = derived_figure({batches.traced_ns, batches.quiet_ns}, [&](std::span<const double> times) {
      return (times[0] - times[1]) / stages.ops;
    });
  }
  return audit;
}

/// The true length of an op and where that comes from: a `spin` states it, and a kernel that stamps itself
/// is the next best thing.
std::optional<std::pair<double, std::string>> true_length(const trace::Op& op,
                                                          std::span<const TimerAudit> audits) {
  if (op.kind == "spin") return {{Fields(op.args).number("duration"), "its duration"}};
  if (op.timer == "stamps") return std::nullopt;
  for (const TimerAudit& audit : audits) {
    for (const auto& [name, reading] : audit.readings) {
      const trace::Op& other = *reading.op;
      if (other.timer == "stamps" && other.kind == op.kind && other.args == op.args) {
        return {{median(reading.ns), "stamps"}};
      }
    }
  }
  return std::nullopt;
}

Verdict::Table audit_timers(std::span<TimerAudit> audits) {
  Verdict::Table table{"Medians, with 95% intervals",
                       {"case", "op", "timer", "reads", "bias", "against", "cost per op"}};
  for (TimerAudit& audit : audits) {
    std::string label = audit.point->place.label();
    std::string cost = audit.cost_ns ? figure_text(*audit.cost_ns, format_time) : "";
    for (const auto& [name, reading] : audit.readings) {
      std::vector<std::string> row = {std::exchange(label, ""),        name, reading.op->timer,
                                      format_time(median(reading.ns)), "",   "",
                                      std::exchange(cost, "")};
      if (const auto truth = true_length(*reading.op, audits)) {
        std::vector<double> errors = reading.ns;
        for (double& error : errors) error -= truth->first;
        const Figure bias = median_figure(errors);
        row[4] = figure_text(bias, format_time);
        row[5] = truth->second;
        if (!audit.bias_ns && reading.op->kind == "spin") audit.bias_ns = bias;
      }
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

/// Names the timer for which `figure` is nearest to zero, and those whose intervals come near its own.
void name_least(Verdict& verdict, std::span<const TimerAudit> audits,
                std::optional<Figure> TimerAudit::* figure, std::string_view what) {
  std::vector<std::pair<Interval, std::string>> sizes;
  for (const TimerAudit& audit : audits) {
    const std::optional<Figure>& found = audit.*figure;
    if (!found || !found->interval) continue;
    const auto [low, high] = *found->interval;
    sizes.emplace_back(Interval{std::max({0.0, low, -high}), std::max(-low, high)}, list_text(audit.timers));
  }
  std::set<std::string> timers;
  for (const auto& [size, name] : sizes) timers.insert(name);
  if (timers.size() < 2) return;
  const double bound =
      std::ranges::min(sizes, {}, [](const auto& entry) { return entry.first.high; }).first.high;
  Names least;
  for (const auto& [size, name] : sizes) {
    if (size.low <= bound + resolution_ns && !std::ranges::contains(least, name)) least.push_back(name);
  }
  const std::string answer = least.size() == timers.size() ? "no difference" : list_text(least);
  verdict.answers.push_back(fmt::format("least {}: {}", what, answer));
  verdict.sentences.push_back(
      least.size() == timers.size()
          ? fmt::format("The timers show no difference in {}: their 95% intervals are within {}.", what,
                        format_time(resolution_ns))
          : fmt::format("The least {} is that of {}, over {} clear of the others' 95% intervals.", what,
                        answer, format_time(resolution_ns)));
}

}  // namespace

Verdict judge_timers(const Sweep& sweep, const Args& /*keys*/) {
  std::vector<TimerAudit> audits;
  std::ranges::transform(sweep.points(), read_stages(sweep.run(), sweep.rows()), std::back_inserter(audits),
                         read_timers);
  std::erase_if(audits, [](const TimerAudit& audit) { return audit.timers.empty(); });
  if (audits.empty()) throw NoVerdict("No verdict: no op was traced.");

  Verdict verdict{.title = "How far is each timer off, and what does it cost?",
                  .tables = {audit_timers(audits)}};
  name_least(verdict, audits, &TimerAudit::bias_ns, "bias");
  name_least(verdict, audits, &TimerAudit::cost_ns, "cost");
  for (const TimerAudit& audit : audits) {
    Names facts;
    if (audit.bias_ns) {
      facts.push_back(fmt::format("a wait of known length reads {} too {}",
                                  format_time(std::abs(audit.bias_ns->value)),
                                  audit.bias_ns->value < 0 ? "short" : "long"));
    }
    if (audit.cost_ns) {
      facts.push_back(fmt::format("timing adds {} to each op", format_time(audit.cost_ns->value)));
    }
    if (facts.empty()) {
      facts.emplace_back("there is no `spin` to give a bias, and no quiet batch to give a cost");
    }
    verdict.sentences.push_back(fmt::format("Timed by {}, {}.", list_text(audit.timers), list_text(facts)));
  }
  return verdict;
}

}  // namespace crosstalk::analysis
