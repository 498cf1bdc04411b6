#include "analysis/diagnose/diagnose.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "analysis/diagnose/explain.hpp"
#include "analysis/diagnose/failures.hpp"
#include "analysis/diagnose/host_list.hpp"
#include "analysis/diagnose/read_survey.hpp"
#include "analysis/summary/output.hpp"
#include "core/json_text.hpp"
#include "core/plural.hpp"

namespace crosstalk::analysis {
namespace {

using nlohmann::ordered_json;

constexpr std::array<std::string_view, 10> kinds_by_gravity{
    "hung_rank", "failed",    "gpu_errors", "slow_node", "slow_rank",
    "late_rank", "slow_link", "slow_group", "crowded",   "dip"};

std::ptrdiff_t place_by_gravity(std::string_view kind) {
  return std::ranges::find(kinds_by_gravity, kind) - kinds_by_gravity.begin();
}

void list_hosts(Diagnosis& diagnosis) {
  std::vector<std::string> suspects;
  std::vector<std::string> ends;
  for (const Finding& finding : diagnosis.findings) {
    // A test that failed between several hosts does not say which is at fault.
    const bool at_fault = finding.kind == "failed"
                              ? finding.hosts.size() == 1
                              : place_by_gravity(finding.kind) < place_by_gravity("slow_link");
    if (!at_fault && finding.kind != "slow_link") continue;
    std::ranges::copy_if(finding.hosts, std::back_inserter(at_fault ? suspects : ends),
                         [](const std::string& host) { return !host.empty(); });
  }
  diagnosis.suspect_hosts = host_list(suspects);
  diagnosis.link_hosts = host_list(ends);
}

}  // namespace

Diagnosis diagnose(std::span<const Run* const> runs, const DiagnoseOptions& options) {
  std::vector<std::string> folders;
  for (const Run* run : runs) folders.push_back(run->folder());
  const Survey survey = read_survey(runs, options.scenario);
  const Judgement judgement = find_stragglers(survey, options.tolerance);
  Diagnosis diagnosis{
      .findings = explain(survey, judgement.stragglers, find_dips(survey, options.tolerance), folders)};
  for (const Sensitivity& coverage : judgement.coverage)
    diagnosis.checked.push_back(explain(survey, coverage));
  for (const auto& [reason, gap] : survey.gaps) {
    diagnosis.gaps.push_back(fmt::format("{} {} ({}{})", count_of(gap.points.size(), "point"), reason,
                                         gap.points.size() == 1 ? "" : "first: ", gap.example));
  }
  for (const Run* run : runs) {
    for (Finding& failure : find_failures(*run)) {
      if (runs.size() > 1) failure.evidence.push_back("in " + run->folder().string());
      diagnosis.findings.push_back(std::move(failure));
    }
  }
  std::ranges::stable_sort(diagnosis.findings, {},
                           [](const Finding& one) { return place_by_gravity(one.kind); });
  list_hosts(diagnosis);
  return diagnosis;
}

Diagnosis diagnose(const Run& run, const DiagnoseOptions& options) {
  return diagnose(std::array{&run}, options);
}

std::vector<std::string> retests(const Run& run, const DiagnoseOptions& options) {
  Survey survey = read_survey(std::array{&run}, options.scenario);
  // With the follow-ups' readings left out, the list is the same after a resume.
  std::erase_if(survey.readings, [&](const Reading& reading) {
    return run.points()[survey.moments[reading.moment].point].follow_up != 0;
  });
  std::vector<std::string> points;
  for (const Reading* reading : find_stragglers(survey, options.tolerance).to_retest) {
    const trace::Point& point = run.points()[survey.moments[reading->moment].point];
    auto params = ordered_json::parse(point.params);
    const Subject& units = survey.subjects[reading->subject];
    const int per_rank = ordered_json::parse(point.settings).value("devices", 1);
    const auto job_device = [&](std::size_t unit) {
      return (survey.units[unit].rank * per_rank) + survey.units[unit].device;
    };
    if (units.size() == 1 && params.contains("on")) {
      params["on"] = job_device(units[0]);
    } else if (units.size() == 2 && params.value("pattern", ordered_json()) == "pairs" &&
               params.contains("from") && params.contains("to")) {
      params["pattern"] = "pair";
      params["from"] = job_device(units[0]);
      params["to"] = job_device(units[1]);
    } else {
      continue;
    }
    if (!std::ranges::contains(points, params.dump())) points.push_back(params.dump());
  }
  return points;
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string text;
  for (const Finding& finding : diagnosis.findings) {
    text += fmt::format("{:<12}{}\n", finding.kind, printable(finding.message));
    for (const auto* lines : {&finding.evidence, &finding.telemetry}) {
      for (const std::string& line : *lines) text += fmt::format("{:<12}- {}\n", "", printable(line));
    }
  }
  if (diagnosis.findings.empty()) text += "nothing found\n";
  text += diagnosis.checked.empty()
              ? "\nNo speeds were compared: that takes two devices or links that did the same work.\n"
              : "\nCompared:\n";
  for (const std::string& line : diagnosis.checked) text += fmt::format("  {}\n", printable(line));
  if (!diagnosis.gaps.empty()) text += "\nNot compared:\n";
  for (const std::string& line : diagnosis.gaps) text += fmt::format("  {}\n", printable(line));
  if (!diagnosis.link_hosts.empty())
    text += fmt::format("\nEnds of slow links: {}\n", printable(diagnosis.link_hosts));
  if (!diagnosis.suspect_hosts.empty())
    text += fmt::format("\nSuspect hosts: {}\n", printable(diagnosis.suspect_hosts));
  return text;
}

std::string diagnosis_json(const Diagnosis& diagnosis) {
  const auto or_null = [](std::optional<double> value) {
    return value ? ordered_json(*value) : ordered_json();
  };
  auto findings = ordered_json::array();
  for (const Finding& finding : diagnosis.findings) {
    findings.push_back({{"kind", finding.kind},
                        {"ranks", finding.ranks},
                        {"devices", finding.devices},
                        {"hosts", finding.hosts},
                        {"message", finding.message},
                        {"slowdown", or_null(finding.slowdown)},
                        {"delay_us", or_null(finding.delay_us)},
                        {"at_s", or_null(finding.at_s)},
                        {"evidence", finding.evidence},
                        {"telemetry", finding.telemetry}});
  }
  const ordered_json all{{"findings", findings},
                         {"suspect_hosts", diagnosis.suspect_hosts},
                         {"link_hosts", diagnosis.link_hosts},
                         {"checked", diagnosis.checked},
                         {"not_checked", diagnosis.gaps}};
  return json_text(all, 2) + "\n";
}

}  // namespace crosstalk::analysis
