#include "analysis/diagnose/diagnose.hpp"

#include <fmt/format.h>

#include "analysis/compare/launches.hpp"
#include "analysis/summary/output.hpp"
#include "cli/commands.hpp"
#include "core/units.hpp"

namespace crosstalk::cli {

ExitStatus diagnose_command(Arguments& arguments) {
  std::vector<std::string> folders;
  std::string format = "table";
  std::string tolerance = "5%";
  arguments
      .add("DIR", folders,
           "Runs, or folders of runs; the devices and links of several are compared with each other")
      .required();
  arguments.add("--format", format, "How to print the findings").choices({"table", "json"});
  arguments.add("--tolerance", tolerance, "Smaller slowdowns are never findings").value_name("PERCENT");
  arguments.parse({"crosstalk diagnose results", "crosstalk diagnose results --format json --tolerance 10%"});
  const analysis::DiagnoseOptions options{.tolerance = parse_percent(tolerance)};

  const std::vector<analysis::Run> runs = compare::open_runs(folders);
  std::vector<const analysis::Run*> all;
  for (const analysis::Run& run : runs) {
    all.push_back(&run);
    for (const std::string& warning : run.warnings()) {
      fmt::print(stderr, "crosstalk: {}\n", analysis::printable(warning));
    }
  }
  const analysis::Diagnosis diagnosis = analysis::diagnose(all, options);
  fmt::print("{}",
             format == "json" ? analysis::diagnosis_json(diagnosis) : analysis::diagnosis_text(diagnosis));
  return diagnosis.findings.empty() ? ExitStatus::fine : ExitStatus::finding;
}

}  // namespace crosstalk::cli
