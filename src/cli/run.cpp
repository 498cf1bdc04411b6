#include <limits>

#include "analysis/verdict/verdict.hpp"
#include "cli/commands.hpp"
#include "cli/job_arguments.hpp"
#include "job/table_printer.hpp"
#include "ops/catalog.hpp"
#include "run/faults.hpp"

namespace crosstalk::cli {

ExitStatus run_command(Arguments& arguments) {
  std::vector<std::string> scenarios;
  std::vector<std::string> sets;
  std::optional<int> iterations;
  std::string soak;
  bool resume = false;
  bool dry_run = false;
  arguments.add("SCENARIO", scenarios, "TOML files, or names that 'crosstalk list' shows").required();
  arguments.add("--set", sets, "Replace a parameter, or pick cases").value_name("NAME=VALUE[,VALUE]");
  arguments
      .add("--iterations", iterations,
           "Trace exactly this many, instead of sampling until the median is sure")
      .value_name("N")
      .range(1, std::numeric_limits<int>::max());
  JobArguments job_arguments(arguments);
  arguments.flag("--resume", resume, "Continue the run in the output folder, or start it if there is none");
  arguments.add("--soak", soak, "Cycle through the points for this long").value_name("TIME");
  arguments.flag("--dry-run", dry_run, "Only check the options and read the scenarios, without MPI or a GPU");

  job::Options options;
  try {
    arguments.parse({"mpirun -n 8 crosstalk run overlap -o results",
                     "srun --mpi=pmix crosstalk run mine.toml --set size=1M,64M -o results --resume",
                     "mpirun -n 8 crosstalk run health --soak 10m",
                     "mpirun -n 2 crosstalk run links --backend cpu --set size=1M"});
    options = job_arguments.options();
    options.iterations = iterations;
    options.resume = resume;
    options.resumable = true;
    if (!soak.empty()) options.soak = positive_duration("--soak", soak);
    if (resume && options.output.empty())
      throw InputError("--resume needs the folder of the run: add -o DIR");
  } catch (const InputError& error) {
    return job::refuse_job(error);
  }
  job::TablePrinter printer;
  const auto load = [&](int /*ranks*/) {
    return scenario::load(scenarios, sets, {ops::schemas(), analysis::verdict_schemas()});
  };
  if (dry_run) {
    load(1);
    for (const std::string& fault : options.faults) run::parse_fault(fault, std::numeric_limits<int>::max());
    return ExitStatus::fine;
  }
  return job::run_job(options, load, printer);
}

}  // namespace crosstalk::cli
