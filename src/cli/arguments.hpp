#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): the library's own name
class App;
class Option;
}  // namespace CLI

namespace crosstalk::cli {

/// Thrown by Arguments::parse for --help. It is no error: main prints the text.
struct HelpWanted {
  std::string text;
};

/// A declared option, to refine.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option& required();
  /// What --help calls the value: "DIR".
  Option& value_name(const std::string& name);
  /// Accepts any letter case, and stores the choice as spelt here.
  Option& choices(const std::vector<std::string>& words);
  Option& range(int min, int max);

 private:
  CLI::Option* option_;
};

/// The command line of one command, which declares its options into its own variables and then calls parse().
/// This keeps CLI11, which is slow to compile, in one file.
///
/// `names` is "-o,--output" for an option and "DIR" for a positional. A variable's value is the default.
class Arguments {
 public:
  /// `words` is the whole command line: the program, the command, and the rest.
  Arguments(std::span<const char* const> words, const std::string& summary);
  ~Arguments();
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  Option add(const std::string& names, std::string& value, const std::string& help);
  Option add(const std::string& names, int& value, const std::string& help);
  Option add(const std::string& names, std::optional<int>& value, const std::string& help);
  /// A positional takes all remaining words; an option takes one, and may be repeated.
  Option add(const std::string& names, std::vector<std::string>& values, const std::string& help);
  void flag(const std::string& names, bool& value, const std::string& help);
  /// What to say of options that the command lacks, but that people expect of it.
  void advise(const std::vector<std::string>& options, const std::string& advice);

  /// Fills the variables. `examples` end the help, a command a line. Throws InputError or HelpWanted.
  void parse(const std::vector<std::string>& examples);

  /// The whole command line, for the record.
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }

 private:
  std::vector<std::string> words_;
  std::unique_ptr<CLI::App> app_;
  std::map<std::string, std::string> advice_;  // by option
};

}  // namespace crosstalk::cli
