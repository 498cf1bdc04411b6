#include "analysis/diagnose/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/diagnose/host_list.hpp"
#include "analysis/summary/run.hpp"
#include "core/plural.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

using Scope = Aspect::Scope;

std::string format_excess(Scope scope, double excess) {
  return scope == Scope::arrival ? format_time(excess) : fmt::format("{:.1f}%", 100 * std::expm1(excess));
}

/// Whether a unit's counter could explain why it is slow, given the value that is usual for its model.
bool is_telling(std::string_view counter, double value, double usual) {
  if (counter == "temperature_C") return value > usual + 8;
  if (counter.ends_with("_MHz") || counter == "power_limit_W" || counter == "nvlinks_active" ||
      counter == "pcie_width" || counter == "pcie_slot_generation") {
    return value < 0.97 * usual;
  }
  const bool trouble = (counter.starts_with("throttle_") && counter.ends_with("_ns")) ||
                       counter.starts_with("ecc_") || counter == "pcie_replays" || counter == "nvlink_errors";
  return trouble && value > 2 * usual;
}

class Explainer {
 public:
  Explainer(const Survey& survey, std::span<const std::string> folders)
      : survey_(&survey), folders_(folders) {
    std::map<std::pair<std::string, std::string>, std::vector<double>> values;
    for (const Unit& unit : survey.units) {
      several_devices_ = several_devices_ || unit.device > 0;
      for (const auto& [counter, value] : unit.counters) values[{unit.model, counter}].push_back(value);
    }
    for (auto& [key, all] : values) {
      // Of two middle values, the one that is no sign of trouble.
      std::ranges::sort(all);
      const double lower = all[(all.size() - 1) / 2];
      const double upper = all[all.size() / 2];
      usual_[key] = is_telling(key.second, lower, upper) ? upper : lower;
    }
  }

  [[nodiscard]] Finding about(std::string kind, const Subject& units) const {
    std::set<int> ranks;
    std::set<std::string> hosts;
    std::set<std::string> folders;
    Finding finding{.kind = std::move(kind)};
    for (const std::size_t index : units) {
      const Unit& unit = survey_->units[index];
      ranks.insert(unit.rank);
      hosts.insert(unit.host);
      folders.insert(folders_[unit.run]);
      add_telemetry(unit, finding.telemetry);
    }
    finding.ranks.assign(ranks.begin(), ranks.end());
    if (several_devices_ && units.size() <= 2) {
      std::set<std::pair<int, int>> ends;
      for (const std::size_t index : units)
        ends.emplace(survey_->units[index].rank, survey_->units[index].device);
      for (const auto& [rank, device] : ends) finding.devices.push_back(device);
    }
    finding.hosts.assign(hosts.begin(), hosts.end());
    if (folders_.size() > 1) finding.evidence.push_back(fmt::format("in {}", fmt::join(folders, ", ")));
    return finding;
  }

  [[nodiscard]] std::string kind_of(const Straggler& straggler) const {
    const Scope scope = survey_->aspects[straggler.aspect].scope;
    if (scope == Scope::arrival) return "late_rank";
    if (straggler.crowded) return "crowded";
    if (straggler.level == Straggler::Level::host) return "slow_node";
    if (straggler.level == Straggler::Level::unit || scope == Scope::device) return "slow_rank";
    if (scope == Scope::link) return "slow_link";
    const auto host_of = [&](std::size_t unit) { return survey_->units[unit].host; };
    return host_of(straggler.units.front()) == host_of(straggler.units.back()) ? "slow_node" : "slow_group";
  }

  [[nodiscard]] Finding finding_of(const Straggler& straggler) const {
    const Aspect& aspect = survey_->aspects[straggler.aspect];
    Finding finding = about(kind_of(straggler), straggler.units);
    const std::string who =
        name(finding, straggler.level == Straggler::Level::subject && aspect.scope == Scope::link);
    const std::string excess = format_excess(aspect.scope, straggler.excess);
    if (aspect.scope == Scope::arrival) {
      finding.delay_us = straggler.excess / 1000;
      finding.message = fmt::format("{}: {} late in each iteration, while the others wait", who, excess);
    } else {
      finding.slowdown = std::expm1(straggler.excess);
      finding.message = fmt::format("{}: {} takes {} longer than on its peers{}", who, aspect.name, excess,
                                    straggler.crowded ? ", but only while others are busy too" : "");
    }
    return finding;
  }

  [[nodiscard]] std::string evidence_of(const Straggler& straggler) const {
    const Aspect& aspect = survey_->aspects[straggler.aspect];
    const Score& example = straggler.example;
    const Panel& panel = survey_->panels[example.middle->panel];
    std::string text = fmt::format(
        "{}{}: +{} where the limit is {}", aspect.name, panel.retest ? ", alone" : "",
        format_excess(aspect.scope, straggler.excess), format_excess(aspect.scope, straggler.limit));
    if (straggler.parts > 1) {
      text += fmt::format(", as the median of its {} {}", straggler.parts,
                          aspect.scope == Scope::link ? "links" : "devices");
    }
    if (example.readings > 1) text += fmt::format(", over {} measurements", example.readings);
    if (aspect.scope != Scope::arrival) {
      text += fmt::format("; {} took {} against {}", panel.work,
                          format_time(std::exp(example.middle->typical.value)),
                          format_time(std::exp(example.middle_peers)));
    }
    if (straggler.excess_alone) {
      text += fmt::format("; measured again alone, {:+.1f}%", 100 * std::expm1(*straggler.excess_alone));
    }
    return text;
  }

  [[nodiscard]] Finding finding_of(const Dip& dip) const {
    Finding finding = about("dip", dip.units);
    finding.slowdown = std::expm1(dip.excess);
    finding.at_s = dip.first.at_s;
    const std::string when =
        dip.first.cycle == dip.last.cycle
            ? fmt::format("in cycle {}, {:.1f} s into the run", dip.first.cycle, dip.first.at_s)
            : fmt::format("in cycles {} to {}, from {:.1f} s to {:.1f} s into the run", dip.first.cycle,
                          dip.last.cycle, dip.first.at_s, dip.last.at_s);
    finding.message = fmt::format("{}: up to {} slower than usual {}", name(finding, false),
                                  format_excess(Scope::device, dip.excess), when);
    const Panel& panel = survey_->panels[dip.worst->panel];
    finding.evidence.push_back(fmt::format(
        "{}: {} took {} in point {}, and usually {}", survey_->aspects[panel.aspect].name, panel.work,
        format_time(std::exp(dip.worst->typical.value)), survey_->moments[dip.worst->moment].point,
        format_time(std::exp(dip.worst->typical.value - dip.excess))));
    return finding;
  }

  [[nodiscard]] static std::string name(const Finding& finding, bool link) {
    if (finding.devices.empty() || finding.kind == "slow_node") return name_by_ranks(finding, link);
    return fmt::format("{}, device {}", name_by_ranks(finding, link), fmt::join(finding.devices, " and "));
  }

 private:
  static constexpr std::size_t most_counters = 8;

  [[nodiscard]] static std::string name_by_ranks(const Finding& finding, bool link) {
    const std::string hosts = host_list(finding.hosts);
    if (finding.kind == "slow_node") return "node " + hosts;
    if (link && finding.hosts.size() == 2) {
      return fmt::format("the link between {} and {} (ranks {})", finding.hosts[0], finding.hosts[1],
                         format_ranks(finding.ranks));
    }
    if (link)
      return fmt::format("the link between ranks {} and {} on {}", finding.ranks.front(),
                         finding.ranks.back(), hosts);
    return ranks_on_hosts(finding.ranks, finding.hosts);
  }

  void add_telemetry(const Unit& unit, std::vector<std::string>& lines) const {
    for (const auto& [counter, value] : unit.counters) {
      const double usual = usual_.at({unit.model, counter});
      if (lines.size() == most_counters || !is_telling(counter, value, usual)) continue;
      lines.push_back(
          fmt::format("rank {}: {} is {:.0f}, and {:.0f} on its peers", unit.rank, counter, value, usual));
    }
  }

  const Survey* survey_;
  std::span<const std::string> folders_;
  bool several_devices_ = false;                                 // in a rank
  std::map<std::pair<std::string, std::string>, double> usual_;  // by model and counter
};

/// A group's collective is slow if any of its links is, and a link if one of its ends is slow in transfers.
bool accounted_for(const Survey& survey, const Straggler& straggler, std::span<const Straggler> all) {
  const Scope scope = survey.aspects[straggler.aspect].scope;
  if (straggler.level != Straggler::Level::subject || (scope != Scope::group && scope != Scope::link))
    return false;
  const auto inside = [&](std::size_t unit) { return std::ranges::contains(straggler.units, unit); };
  return std::ranges::any_of(all, [&](const Straggler& other) {
    if (other.aspect == straggler.aspect || other.crowded ||
        survey.aspects[other.aspect].scope != Scope::link)
      return false;
    if (other.level != Straggler::Level::subject) return std::ranges::any_of(other.units, inside);
    return other.units.size() < straggler.units.size() && std::ranges::all_of(other.units, inside);
  });
}

}  // namespace

std::vector<Finding> explain(const Survey& survey, std::span<const Straggler> stragglers,
                             std::span<const Dip> dips, std::span<const std::string> folders) {
  const Explainer explainer(survey, folders);
  std::vector<Straggler> worst_first(stragglers.begin(), stragglers.end());
  std::ranges::stable_sort(worst_first, std::greater{}, &Straggler::excess);
  std::vector<Finding> findings;
  std::map<std::pair<std::string, std::set<std::size_t>>, std::size_t> known;
  for (const Straggler& straggler : worst_first) {
    if (accounted_for(survey, straggler, stragglers)) continue;
    const auto [entry, added] = known.try_emplace(
        {explainer.kind_of(straggler), {straggler.units.begin(), straggler.units.end()}}, findings.size());
    if (added) findings.push_back(explainer.finding_of(straggler));
    findings[entry->second].evidence.push_back(explainer.evidence_of(straggler));
  }
  for (const Dip& dip : dips) findings.push_back(explainer.finding_of(dip));
  for (std::size_t index = 0; index < survey.units.size(); ++index) {
    const auto errors = survey.units[index].counters.find("ecc_uncorrected");
    if (errors == survey.units[index].counters.end() || errors->second == 0) continue;
    findings.push_back(explainer.about("gpu_errors", {index}));
    findings.back().message = fmt::format("{}: {:.0f} uncorrected memory errors during the run",
                                          Explainer::name(findings.back(), false), errors->second);
  }
  return findings;
}

std::string explain(const Survey& survey, const Sensitivity& coverage) {
  const Aspect& aspect = survey.aspects[coverage.aspect];
  const char* subjects = aspect.scope == Scope::link    ? "links"
                         : aspect.scope == Scope::group ? "groups"
                                                        : "devices";
  return fmt::format("{}: {} {}, limit {} plus {}{}", aspect.name, coverage.subjects, subjects,
                     format_excess(aspect.scope, coverage.limit), format_time(aspect.allowance_ns),
                     aspect.contended ? " (on shared hardware)" : "");
}

}  // namespace crosstalk::analysis
