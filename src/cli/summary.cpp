#include "analysis/summary/summary.hpp"

#include <fmt/format.h>

#include "analysis/summary/filter.hpp"
#include "analysis/summary/output.hpp"
#include "analysis/summary/render.hpp"
#include "cli/commands.hpp"

namespace crosstalk::cli {

ExitStatus summary_command(Arguments& arguments) {
  std::string folder;
  std::string format = "table";
  std::string output = "-";
  std::string ranks;
  analysis::SummaryFilter filter;
  arguments.add("DIR", folder, "The folder of a run").required();
  arguments.add("--format", format, "CSV and JSON have every column").choices({"table", "csv", "json"});
  arguments.add("-o,--output", output, "Write to a file").value_name("FILE");
  arguments.add("--scenario", filter.scenarios, "Only this scenario; may be repeated").value_name("NAME");
  arguments.add("--op", filter.ops, "Only ops of this name or kind; may be repeated").value_name("NAME");
  arguments.add("--where", filter.where, "Only points with one of these values; may be repeated")
      .value_name("NAME=VALUE[,VALUE]");
  arguments.flag("--per-rank", filter.per_rank, "A row for each rank, from its own times");
  arguments.add("--ranks", ranks, "The same for these ranks only").value_name("0-3,7");
  arguments.parse({"crosstalk summary results", "crosstalk summary results --format csv -o results.csv",
                   "crosstalk summary results --op all_reduce --where size=4MiB --per-rank"});

  const analysis::Run run(folder);
  if (!ranks.empty()) filter.ranks = analysis::parse_ranks(ranks, run.world_size());
  const std::vector<analysis::SummaryRow> rows = analysis::summarise_where(run, filter);
  std::vector<std::string> warnings = run.warnings();
  if (rows.empty()) warnings.emplace_back("The run holds no points.");

  if (format == "table") {
    // A table that is pasted elsewhere must still say what is missing from it.
    std::string text = analysis::summary_table(rows);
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
