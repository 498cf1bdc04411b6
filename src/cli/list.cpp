#include <fmt/format.h>

#include "cli/commands.hpp"
#include "scenario/source.hpp"

namespace crosstalk::cli {

ExitStatus list_command(Arguments& arguments) {
  arguments.parse({"crosstalk list"});
  for (const scenario::Shipped& file : scenario::shipped()) fmt::print("{}\n", file.name);
  return ExitStatus::fine;
}

}  // namespace crosstalk::cli
