#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/commands.hpp"
#include "core/text.hpp"
#include "core/version.hpp"

namespace crosstalk::cli {
namespace {

std::string overview() {
  std::string text =
      "Crosstalk measures how GPUs communicate while they compute.\n\n"
      "Usage: crosstalk COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text +
         "\n'crosstalk COMMAND --help' describes one, and 'crosstalk --version' gives the version.\n"
         "Exit status: 0 fine, 1 a finding, 2 bad usage or input, 3 the run failed.\n\n"
         "Example:\n  mpirun -n 2 --bind-to none crosstalk run collectives -o results\n";
}

ExitStatus dispatch(std::span<const char* const> words) {
  if (words.size() < 2) {
    fmt::print(stderr, "{}", overview());
    return ExitStatus::usage;
  }
  const std::string_view name = words[1];
  if (name == "help" && words.size() > 2 && words[2] != name) {
    return dispatch(std::array{words[0], words[2], "--help"});
  }
  if (name == "--help" || name == "-h" || name == "help") {
    fmt::print("{}", overview());
    return ExitStatus::fine;
  }
  if (name == "--version") {
    fmt::print("crosstalk {} (commit {})\nBuilt with {}\n", version(), commit(), built_with());
    return ExitStatus::fine;
  }
  const auto* command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    std::vector<std::string_view> known(commands.size());
    std::ranges::transform(commands, known.begin(), &Command::name);
    throw InputError(fmt::format("'{}' is not a command: {}", name, suggest(name, known)));
  }
  try {
    Arguments arguments(words, std::string(command->summary));
    return command->run(arguments);
  } catch (const HelpWanted& help) {
    fmt::print("{}", help.text);
    return ExitStatus::fine;
  }
}

int fail(const std::exception& error, ExitStatus status) {
  std::fprintf(stderr, "crosstalk: %s\n", error.what());
  return static_cast<int>(status);
}

}  // namespace
}  // namespace crosstalk::cli

int main(int argc, char** argv) {
  using namespace crosstalk;
  try {
    const ExitStatus status = cli::dispatch({argv, static_cast<std::size_t>(argc)});
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    }
    return static_cast<int>(status);
  } catch (const InputError& error) {
    return cli::fail(error, ExitStatus::usage);
  } catch (const std::exception& error) {
    return cli::fail(error, ExitStatus::failure);
  }
}
