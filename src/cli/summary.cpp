#include "analysis/summary/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/summary/filter.hpp"
#include "analysis/summary/output.hpp"
#include "analysis/summary/render.hpp"
#include "analysis/verdict/verdict.hpp"
#include "cli/commands.hpp"
#include "core/error.hpp"

namespace crosstalk::cli {
namespace {

/// A verdict is about a whole sweep, so it does not go with a part of one.
bool is_whole(const analysis::SummaryFilter& filter) {
  return filter.ops.empty() && filter.where.empty() && filter.ranks.empty() && !filter.per_rank;
}

std::string verdict_text(const analysis::Run& run, const analysis::SummaryFilter& filter,
                         bool critical_path) {
  std::string text;
  for (const trace::Scenario& scenario : run.scenarios()) {
    if (!filter.scenarios.empty() && !std::ranges::contains(filter.scenarios, scenario.name)) continue;
    if (critical_path) {
      text += '\n' + analysis::format_verdict(analysis::critical_path_verdict(run, scenario.name));
    } else if (is_whole(filter)) {
      for (const analysis::Verdict& verdict : analysis::verdicts(run, scenario.name))
        text += '\n' + analysis::format_verdict(verdict);
    }
  }
  return text;
}

std::string answers_text(const analysis::Run& run) {
  std::string text;
  for (const trace::Scenario& scenario : run.scenarios()) {
    for (const analysis::Verdict& verdict : analysis::verdicts(run, scenario.name))
      text += analysis::format_answers(verdict);
  }
  return text;
}

}  // namespace

ExitStatus summary_command(Arguments& arguments) {
  std::string folder;
  std::string format = "table";
  std::string output = "-";
  std::string ranks;
  bool critical_path = false;
  analysis::SummaryFilter filter;
  arguments.add("DIR", folder, "The folder of a run").required();
  arguments
      .add("--format", format,
           "CSV and JSON have every column; answers are the verdicts without figures, for diff")
      .choices({"table", "csv", "json", "answers"});
  arguments.add("-o,--output", output, "Write to a file").value_name("FILE");
  arguments.add("--scenario", filter.scenarios, "Only this scenario; may be repeated").value_name("NAME");
  arguments.add("--op", filter.ops, "Only ops of this name or kind; may be repeated").value_name("NAME");
  arguments.add("--where", filter.where, "Only points with one of these values; may be repeated")
      .value_name("NAME=VALUE[,VALUE]");
  arguments.flag("--per-rank", filter.per_rank, "A row for each rank, from its own times");
  arguments.add("--ranks", ranks, "The same for these ranks only").value_name("0-3,7");
  arguments.flag("--critical-path", critical_path,
                 "Split each point's iteration into compute, transfer, waiting and gaps");
  arguments.parse({"crosstalk summary results", "crosstalk summary results --format csv -o results.csv",
                   "crosstalk summary results --op all_reduce --where size=4MiB --per-rank"});
  if (critical_path && format != "table")
    throw InputError("--critical-path prints a table: leave out --format");

  const analysis::Run run(folder);
  if (format == "answers") {
    if (!filter.scenarios.empty() || !ranks.empty() || !is_whole(filter))
      throw InputError("answers are those of the whole run: leave out the filters");
    for (const std::string& warning : run.warnings()) fmt::print(stderr, "crosstalk: {}\n", warning);
    const std::string answers = answers_text(run);
    if (answers.empty()) fmt::print(stderr, "crosstalk: no verdict of this run has an answer\n");
    analysis::write_output(output, answers);
    return ExitStatus::fine;
  }
  if (!ranks.empty()) filter.ranks = analysis::parse_ranks(ranks, run.world_size());
  const std::vector<analysis::SummaryRow> rows = analysis::summarise_where(run, filter);
  std::vector<std::string> warnings = run.warnings();
  if (rows.empty()) warnings.emplace_back("The run holds no points.");

  if (format == "table") {
    // A table that is pasted elsewhere must still say what is missing from it.
    std::string text = analysis::summary_table(rows) + verdict_text(run, filter, critical_path);
    for (const std::string& warning : warnings) text += warning + '\n';
    analysis::write_output(output, text);
  } else {
    for (const std::string& warning : warnings) fmt::print(stderr, "crosstalk: {}\n", warning);
    analysis::write_output(output,
                           format == "csv" ? analysis::summary_csv(rows) : analysis::summary_json(rows));
  }
  return ExitStatus::fine;
}

}  // namespace crosstalk::cli
