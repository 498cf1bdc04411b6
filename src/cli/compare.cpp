#include "analysis/compare/compare.hpp"

#include <fmt/format.h>

#include "analysis/compare/launches.hpp"
#include "analysis/summary/output.hpp"
#include "cli/commands.hpp"
#include "core/at_place.hpp"
#include "core/units.hpp"

namespace crosstalk::cli {

ExitStatus compare_command(Arguments& arguments) {
  std::string first;
  std::string second;
  std::vector<std::string> base;
  std::vector<std::string> next;
  std::string tolerance = "5%";
  std::string format = "table";
  std::string junit;
  arguments.add("BASE", first, "A run, or a folder of runs that are launches of the same job");
  arguments.add("NEW", second, "Likewise");
  arguments.add("--base", base, "One more launch of the base").value_name("DIR");
  arguments.add("--new", next, "One more launch of the new side").value_name("DIR");
  arguments.add("--tolerance", tolerance, "Smaller changes of time do not count").value_name("PERCENT");
  arguments.add("--format", format, "How to print the result").choices({"table", "json"});
  arguments.add("--junit", junit, "Also write JUnit XML, for CI").value_name("FILE");
  arguments.parse({"crosstalk compare before after",
                   "crosstalk compare old-launches/ new-launches/ --tolerance 3% --junit gate.xml",
                   "crosstalk compare --base a1 --base a2 --new b1 --new b2"});

  if (!first.empty()) base.insert(base.begin(), first);
  if (!second.empty()) next.insert(next.begin(), second);
  if (base.empty() || next.empty() || first.empty() != second.empty()) {
    throw InputError("compare needs two sides: give BASE and NEW, or --base and --new");
  }
  const double allowed = at_place("--tolerance", [&] { return parse_percent(tolerance); });

  const auto comparison = compare::compare_runs(compare::open_runs(base), compare::open_runs(next), allowed);
  if (!junit.empty()) analysis::write_output(junit, compare::comparison_junit(comparison));
  if (junit != "-") {
    fmt::print("{}", format == "json" ? compare::comparison_json(comparison)
                                      : compare::comparison_table(comparison));
  }
  return comparison.regressed() ? ExitStatus::finding : ExitStatus::fine;
}

}  // namespace crosstalk::cli
