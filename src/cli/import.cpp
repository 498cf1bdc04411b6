#include "analysis/import/import.hpp"

#include <fmt/format.h>

#include "analysis/summary/output.hpp"
#include "cli/commands.hpp"

namespace crosstalk::cli {

ExitStatus import_command(Arguments& arguments) {
  std::vector<std::string> paths;
  std::string folder;
  logs::Hints hints;
  arguments.add("LOG", paths, "Text logs or JSON files of nccl-tests, or folders of them").required();
  arguments.add("-o,--output", folder, "The folder of the new run").required().value_name("DIR");
  arguments.add("--collective", hints.collective, "The collective of logs that do not tell")
      .choices(logs::collective_names())
      .value_name("NAME");
  arguments.add("--ranks", hints.ranks, "The number of ranks of logs that do not tell")
      .range(1, logs::most_ranks);
  arguments.parse({"crosstalk import all_reduce.log -o before", "crosstalk import pairwise-logs/ -o pairs",
                   "crosstalk import 2020.log --collective all_gather -o old"});

  const logs::Imported imported = logs::import_logs({paths.begin(), paths.end()}, folder, hints);
  for (const std::string& note : imported.notes)
    fmt::print(stderr, "crosstalk: {}\n", analysis::printable(note));
  fmt::print("Imported into {}: logs {}, tests {} ({} failed), points {}, ranks {}\n",
             analysis::printable(folder), imported.logs, imported.tests, imported.failed_tests,
             imported.points, imported.ranks);
  return ExitStatus::fine;
}

}  // namespace crosstalk::cli
