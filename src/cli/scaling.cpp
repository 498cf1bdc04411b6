#include "analysis/scaling/scaling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/compare/launches.hpp"
#include "cli/commands.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace crosstalk::cli {

ExitStatus scaling_command(Arguments& arguments) {
  constexpr int most_predicted = 1 << 24;
  std::vector<std::string> folders;
  std::string mode = "auto";
  std::string predict;
  std::string format = "table";
  arguments.add("DIR", folders, "Runs at different numbers of ranks, or a folder of them").required();
  arguments.add("--mode", mode, "auto follows the `scaling` keys of the ops")
      .choices({"auto", "strong", "weak"});
  arguments.add("--predict", predict, "Larger numbers of ranks; by default 2, 4 and 8 times the largest")
      .value_name("N,N");
  arguments.add("--format", format, "How to print the result").choices({"table", "json"});
  arguments.parse({"crosstalk scaling run-8 run-16 run-32 --predict 64,256"});

  scaling::Options options;
  if (mode != "auto") options.mode = mode == "strong" ? scaling::Mode::strong : scaling::Mode::weak;
  for (const std::string_view word :
       predict.empty() ? std::vector<std::string_view>() : split(predict, ',')) {
    const std::int64_t ranks = parse_integer(word);
    if (ranks < 2 || ranks > most_predicted)
      throw InputError(fmt::format("--predict {}: give 2 to {} ranks", ranks, most_predicted));
    options.predict.push_back(static_cast<int>(ranks));
  }
  const scaling::Study study = scaling::study(compare::open_runs(folders), options);
  if (study.curves.empty() && study.sweeps.empty()) {
    throw InputError(
        fmt::format("no point was measured at two numbers of ranks, and none at {} sizes; run the same "
                    "scenario and parameters on more ranks. {}",
                    scaling::sizes_for_fit, fmt::join(study.notes, " ")));
  }
  fmt::print("{}", format == "json" ? scaling::study_json(study) : scaling::study_table(study));
  return ExitStatus::fine;
}

}  // namespace crosstalk::cli
