#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "analysis/export/chrome_trace.hpp"
#include "analysis/export/timeline.hpp"
#include "analysis/summary/filter.hpp"
#include "analysis/summary/output.hpp"
#include "cli/commands.hpp"
#include "core/units.hpp"

namespace crosstalk::cli {
namespace {

constexpr std::uint64_t comfortable_timeline_bytes = std::uint64_t{512} << 20;

/// Whether `path` is an earlier timeline, the only kind of file that is replaced.
bool replaces_timeline(const std::string& path) {
  std::error_code absent;
  if (path == "-" || !std::filesystem::is_regular_file(path, absent) || std::filesystem::is_empty(path))
    return false;
  std::string start(timeline::signature.size(), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  if (start == timeline::signature) return true;
  throw InputError(
      fmt::format("{}: it exists and is not a timeline of Crosstalk; give -o another name", path));
}

std::vector<bool> exported_points(const analysis::Run& run, const analysis::SummaryFilter& filter,
                                  const std::vector<std::string>& rows) {
  std::vector<bool> kept = analysis::chosen_points(run, filter);
  if (rows.empty()) return kept;
  std::vector<bool> listed(kept.size());
  for (const std::string& text : rows) {
    const std::int64_t row = parse_integer(text);
    if (row < 0 || row >= std::ssize(kept)) {
      throw InputError(fmt::format("--point {}: the run has {} points, counted from 0", row, kept.size()));
    }
    listed[static_cast<std::size_t>(row)] = kept[static_cast<std::size_t>(row)];
  }
  return listed;
}

}  // namespace

ExitStatus export_command(Arguments& arguments) {
  std::string folder;
  std::string output;
  std::string ranks;
  std::vector<std::string> points;
  analysis::SummaryFilter filter;
  std::string from;
  std::string to;
  arguments.add("DIR", folder, "The folder of a run").required();
  arguments.add("-o,--output", output, "The JSON file to open in Perfetto, or - for standard output")
      .required()
      .value_name("FILE");
  arguments.add("--ranks", ranks, "Only these ranks").value_name("0-3,7");
  arguments.add("--point", points, "Only this point, counted from 0; may be repeated").value_name("N");
  arguments.add("--scenario", filter.scenarios, "Only this scenario; may be repeated").value_name("NAME");
  arguments.add("--where", filter.where, "Only points with one of these values; may be repeated")
      .value_name("NAME=VALUE[,VALUE]");
  arguments.add("--from", from, "Only from this time after the first point began").value_name("TIME");
  arguments.add("--to", to, "Only up to this time").value_name("TIME");
  arguments.parse(
      {"crosstalk export results -o timeline.json",
       "crosstalk export results --ranks 0-3 --where size=4MiB --from 1.2s --to 1.3s -o part.json"});

  const analysis::Run run(folder);
  timeline::Selection selection{.points = exported_points(run, filter, points)};
  if (!ranks.empty()) selection.ranks = analysis::parse_ranks(ranks, run.world_size());
  if (!from.empty()) selection.from = parse_duration(from);
  if (!to.empty()) selection.to = parse_duration(to);
  if (selection.to && selection.from > selection.to)
    throw InputError(fmt::format("--from {} is after --to {}", from, to));

  const bool replacing = replaces_timeline(output);
  timeline::Written written;
  std::uint64_t bytes = 0;
  analysis::stream_output(output, [&](const analysis::Sink& sink) {
    written = timeline::write_timeline(run, selection, [&](std::string_view block) {
      bytes += block.size();
      sink(block);
    });
  });

  std::vector<std::string> notes = run.warnings();
  notes.push_back(fmt::format("{} {}: ops {}, ranks {}, {}; each rank's clock is right within {}",
                              replacing ? "replaced the earlier timeline" : "wrote", output, written.ops,
                              written.ranks, format_size(static_cast<std::int64_t>(bytes)),
                              format_time(static_cast<double>(written.clock_error_ns))));
  if (written.unsynchronised_ranks > 0) {
    notes.push_back(fmt::format("ranks without a clock synchronisation, whose times do not line up: {}",
                                written.unsynchronised_ranks));
  }
  if (bytes > comfortable_timeline_bytes)
    notes.emplace_back("a browser may not hold this much; narrow it with --ranks, --point or --to");
  for (const std::string& note : notes) fmt::print(stderr, "crosstalk: {}\n", analysis::printable(note));
  return ExitStatus::fine;
}

}  // namespace crosstalk::cli
