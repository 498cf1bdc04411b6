#include "analysis/verdict/health.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/diagnose/diagnose.hpp"

namespace crosstalk::analysis {

Verdict judge_health(const Run& run, std::string_view scenario, const Args& keys) {
  const Diagnosis diagnosis = diagnose(run, {keys.fraction("margin"), std::string(scenario)});
  Verdict verdict{.title = "Which part is slow?", .finding = !diagnosis.findings.empty()};
  Verdict::Table& compared = verdict.tables.emplace_back(Verdict::Table{.columns = {"compared"}});
  for (const std::string& line : diagnosis.checked) compared.rows.push_back({line});
  for (const Finding& finding : diagnosis.findings) {
    verdict.sentences.push_back(fmt::format("{}: {}.", finding.kind, finding.message));
    verdict.answers.push_back(fmt::format("{} {}", finding.kind, fmt::join(finding.ranks, " ")));
  }
  if (!diagnosis.suspect_hosts.empty())
    verdict.sentences.push_back("Suspect hosts: " + diagnosis.suspect_hosts);
  if (verdict.finding) {
    verdict.sentences.emplace_back("'crosstalk diagnose' gives the evidence.");
  } else if (diagnosis.checked.empty()) {
    verdict.sentences = {
        "Nothing found, but no speeds were compared: that takes two ranks that did the same work."};
    verdict.answers = {"nothing compared"};
  } else {
    verdict.sentences = {"Nothing found: no device, link or node stands out from its peers."};
    verdict.answers = {"nothing found"};
  }
  for (const std::string& gap : diagnosis.gaps) verdict.sentences.push_back("Not compared: " + gap + ".");
  return verdict;
}

std::vector<std::string> health_follow_ups(const Run& run, std::string_view scenario, const Args& keys) {
  return retests(run, {keys.fraction("margin"), std::string(scenario)});
}

}  // namespace crosstalk::analysis
