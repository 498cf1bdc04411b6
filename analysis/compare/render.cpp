#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "analysis/compare/compare.hpp"
#include "analysis/summary/output.hpp"
#include "core/json_text.hpp"

namespace crosstalk::compare {
namespace {

using analysis::Align;
using analysis::format_figure;
using nlohmann::ordered_json;

constexpr auto outcome_names = std::to_array<std::string_view>(
    {"slower", "now fails", "faster", "same", "too noisy", "now passes", "different work", "fails",
     "unsupported", "only in base", "only in new"});
constexpr auto evidence_names =
    std::to_array<std::string_view>({"launches", "scatter", "intervals", "assumed"});

std::string tally(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (std::size_t i = 0; i < outcome_names.size(); ++i) {
    const auto count = std::ranges::count(comparison.entries, static_cast<Outcome>(i), &Entry::outcome);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, outcome_names.at(i)));
  }
  const auto has = [&](Outcome outcome) {
    return std::ranges::contains(comparison.entries, outcome, &Entry::outcome);
  };
  const bool blind = has(Outcome::noisy) && !has(Outcome::same) && !has(Outcome::faster);
  const std::string_view otherwise = blind ? "Too noisy to tell" : "No regression found";
  return fmt::format("{} at a tolerance of {:g}%: {}.", comparison.regressed() ? "Regression" : otherwise,
                     100 * comparison.tolerance, fmt::join(counts, ", "));
}

std::string points_table(const Comparison& comparison) {
  analysis::TextTable table({{"scenario"},
                             {"point"},
                             {"base us", Align::right},
                             {"new us", Align::right},
                             {"change", Align::right},
                             {"noise", Align::right},
                             {"verdict"},
                             {"note"}});
  for (const Entry& entry : comparison.entries) {
    std::vector<std::string> cells{entry.scenario, entry.name};
    if (const auto& times = entry.judgement) {
      cells.insert(cells.end(), {format_figure(times->base), format_figure(times->next),
                                 fmt::format("{:+.1f}%", 100 * times->change),
                                 fmt::format("{:.1f}%", 100 * times->margin)});
    }
    cells.resize(6);
    cells.insert(cells.end(), {std::string(outcome_name(entry.outcome)), entry.note});
    table.add(std::move(cells));
  }
  return table.text();
}

/// XML allows no control characters and no bytes that are not UTF-8, even as references.
std::string xml_text(std::string_view text) {
  const std::string valid = ordered_json::parse(json_text(ordered_json(analysis::printable(text))));
  std::string escaped;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const std::string_view rest = std::string_view(valid).substr(i);
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {
      i += 2;
    } else if (std::string_view("&<>\"").contains(valid[i])) {
      escaped += fmt::format("&#{};", static_cast<int>(valid[i]));
    } else {
      escaped += valid[i];
    }
  }
  return escaped;
}

bool is_skipped(const Entry& entry) {
  return entry.outcome == Outcome::noisy || entry.outcome >= Outcome::unequal;
}

std::string test_case(const Entry& entry) {
  std::string message(outcome_name(entry.outcome));
  if (const auto& times = entry.judgement) {
    message += fmt::format(": {} us -> {} us ({:+.1f}%; noise {:.1f}%)", format_figure(times->base),
                           format_figure(times->next), 100 * times->change, 100 * times->margin);
  }
  if (!entry.note.empty()) message += ": " + entry.note;
  message = xml_text(message);
  std::string body = fmt::format("<system-out>{}</system-out>", message);
  if (entry.regressed()) body = fmt::format(R"(<failure message="{0}">{0}</failure>)", message);
  if (is_skipped(entry)) body = fmt::format(R"(<skipped message="{}"/>)", message);
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", xml_text(entry.scenario),
                     xml_text(entry.name.empty() ? entry.scenario : entry.name), body);
}

}  // namespace

std::string_view outcome_name(Outcome outcome) { return outcome_names.at(static_cast<std::size_t>(outcome)); }

std::string comparison_table(const Comparison& comparison) {
  std::string text = points_table(comparison) + "\n";
  analysis::TextTable table({{"what changed"}, {"base"}, {"new"}});
  for (const auto& [what, base, next] : comparison.changes) {
    table.add({what, base.empty() ? "(none)" : base, next.empty() ? "(none)" : next});
  }
  text += comparison.changes.empty() ? "No change is recorded in versions, hardware or environment.\n"
                                     : table.text();
  text += "\n";
  for (const std::string& caveat : comparison.caveats) text += analysis::printable(caveat) + "\n";
  return text + tally(comparison) + "\n";
}

std::string comparison_json(const Comparison& comparison) {
  ordered_json points = ordered_json::array();
  for (const Entry& entry : comparison.entries) {
    const auto figure = [&](double Judgement::* member) {
      return entry.judgement ? ordered_json((*entry.judgement).*member) : ordered_json();
    };
    points.push_back(
        {{"scenario", entry.scenario},
         {"point", entry.name},
         {"verdict", outcome_name(entry.outcome)},
         {"base_us", figure(&Judgement::base)},
         {"new_us", figure(&Judgement::next)},
         {"change", figure(&Judgement::change)},
         {"noise", figure(&Judgement::margin)},
         {"noise_from", entry.judgement ? ordered_json(evidence_names.at(
                                              static_cast<std::size_t>(entry.judgement->evidence)))
                                        : ordered_json()},
         {"note", entry.note}});
  }
  ordered_json changes = ordered_json::array();
  for (const auto& [what, base, next] : comparison.changes)
    changes.push_back({{"what", what}, {"base", base}, {"new", next}});
  const ordered_json all{{"regression", comparison.regressed()},
                         {"tolerance", comparison.tolerance},
                         {"points", std::move(points)},
                         {"changes", std::move(changes)},
                         {"caveats", comparison.caveats}};
  return json_text(all, 1) + "\n";
}

std::string comparison_junit(const Comparison& comparison) {
  const auto& entries = comparison.entries;
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"crosstalk compare\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n",
      entries.size(), std::ranges::count_if(entries, &Entry::regressed),
      std::ranges::count_if(entries, is_skipped));
  for (const Entry& entry : entries) xml += test_case(entry);
  xml += "    <system-out>";
  for (const auto& [what, base, next] : comparison.changes)
    xml += xml_text(fmt::format("{}: {} -> {}", what, base, next)) + "\n";
  for (const std::string& caveat : comparison.caveats) xml += xml_text(caveat) + "\n";
  return xml + xml_text(tally(comparison)) + "</system-out>\n  </testsuite>\n</testsuites>\n";
}

}  // namespace crosstalk::compare
