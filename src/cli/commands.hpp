#pragma once

#include <array>
#include <string_view>

#include "cli/arguments.hpp"
#include "core/error.hpp"

namespace crosstalk::cli {

/// A command declares its options, calls Arguments::parse, and does its work. It may throw: main turns
/// InputError into exit status 2 and anything else into 3. Only commands that measure start MPI.
struct Command {
  std::string_view name;
  ExitStatus (*run)(Arguments&);
  std::string_view summary;
};

ExitStatus run_command(Arguments& arguments);
ExitStatus plan_command(Arguments& arguments);
ExitStatus list_command(Arguments& arguments);
ExitStatus coll_command(Arguments& arguments);
ExitStatus summary_command(Arguments& arguments);
ExitStatus scaling_command(Arguments& arguments);
ExitStatus report_command(Arguments& arguments);
ExitStatus compare_command(Arguments& arguments);
ExitStatus export_command(Arguments& arguments);
ExitStatus import_command(Arguments& arguments);
ExitStatus diagnose_command(Arguments& arguments);
ExitStatus doctor_command(Arguments& arguments);

inline constexpr std::array commands{
    Command{"run", run_command, "Measure scenarios, on one GPU for each MPI rank, and write their trace"},
    Command{"plan", plan_command, "Check scenarios and print their points, ops and memory; needs no GPU"},
    Command{"list", list_command, "Show the shipped scenarios, the kinds of op and their keys"},
    Command{"coll", coll_command, "Sweep one collective, with the flags and the table of nccl-tests"},
    Command{"summary", summary_command, "Give the figures of a run as a table, CSV or JSON"},
    Command{"scaling", scaling_command, "Give speed-up, efficiency, a latency-bandwidth fit and predictions"},
    Command{"report", report_command, "Write one HTML page with the verdicts, charts and tables of runs"},
    Command{"compare", compare_command,
            "Say what got faster or slower, and what changed; exit 1 on a regression"},
    Command{"export", export_command, "Write a timeline for Perfetto"},
    Command{"doctor", doctor_command, "Show where ranks would run, and what would spoil a measurement"},
    Command{"diagnose", diagnose_command,
            "Name the slow or failed GPU, node or link; exit 1 if there is one"},
    Command{"import", import_command, "Turn logs of nccl-tests into a run"},
};

}  // namespace crosstalk::cli
