#include "analysis/report/report.hpp"

#include <fmt/format.h>

#include "analysis/compare/launches.hpp"
#include "analysis/summary/output.hpp"
#include "cli/commands.hpp"

namespace crosstalk::cli {

ExitStatus report_command(Arguments& arguments) {
  std::vector<std::string> folders;
  std::string output;
  arguments.add("DIR", folders, "A run, or a folder of runs; several add scaling curves").required();
  arguments.add("-o,--output", output, "The page to write, or - for standard output")
      .value_name("FILE.html")
      .required();
  arguments.parse({"crosstalk report results -o report.html",
                   "crosstalk report nodes-1 nodes-2 nodes-4 -o scaling.html"});

  const std::vector<analysis::Run> runs = compare::open_runs(folders);
  for (const analysis::Run& run : runs) {
    for (const std::string& warning : run.warnings()) fmt::print(stderr, "crosstalk: {}\n", warning);
  }
  if (!report::has_charts()) {
    fmt::print(stderr,
               "crosstalk: built without Plotly.js, so the page has no charts; install it and rebuild\n");
  }
  const std::string page = report::render(runs);
  analysis::write_output(output, page);
  if (output != "-")
    fmt::print(stderr, "Wrote {} ({:.1f} MB)\n", output, static_cast<double>(page.size()) / 1e6);
  return ExitStatus::fine;
}

}  // namespace crosstalk::cli
