#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace crosstalk::cli {
namespace {

/// Declares an option whose one value is a decimal int. CLI11 itself would read "010" as octal.
CLI::Option* add_integer(CLI::App& app, const std::string& names, const std::function<void(int)>& store,
                         const std::string& help) {
  const auto read = [store, names](const std::string& text) {
    try {
      const std::int64_t value = parse_integer(text);
      if (!std::in_range<int>(value)) throw InputError(fmt::format("'{}' is too large", text));
      store(static_cast<int>(value));
    } catch (const InputError& error) {
      throw CLI::ValidationError(names, error.what());
    }
  };
  return app.add_option_function<std::string>(names, read, help)->type_name("N");
}

/// A positional's own name says enough, where CLI11 would add "TEXT".
CLI::Option* without_positional_type(CLI::Option* option) {
  return option->get_positional() ? option->type_name("") : option;
}

/// CLI11 lists all words that are left over, a wrong option's value too, and in reverse.
std::string describe_surplus(const CLI::App& app, const std::map<std::string, std::string>& advice) {
  const std::vector<std::string> words = app.remaining();
  const auto option =
      std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
  if (option == words.end())
    return fmt::format("'{}' is one word too many", words.empty() ? "" : words.front());
  const std::string name = option->substr(0, option->find('='));
  if (advice.contains(name)) return fmt::format("there is no option '{}': {}", name, advice.at(name));
  if (!name.starts_with("--")) return fmt::format("there is no option '{}'", name);
  std::vector<std::string> known;
  for (const CLI::Option* declared : app.get_options()) {
    for (const std::string& spelling : declared->get_lnames()) known.push_back("--" + spelling);
  }
  return fmt::format("there is no option '{}': {}", name, suggest(name, {known.begin(), known.end()}));
}

}  // namespace

Option& Option::required() {
  option_->required();
  return *this;
}

Option& Option::value_name(const std::string& name) {
  option_->type_name(name);
  return *this;
}

Option& Option::choices(const std::vector<std::string>& words) {
  const auto choose = [words](std::string& text) -> std::string {
    const auto found = std::ranges::find(words, lower(text), lower);
    if (found == words.end()) {
      return fmt::format("'{}' is unknown: {}", text, suggest(text, {words.begin(), words.end()}));
    }
    text = *found;
    return {};
  };
  option_->transform(CLI::Validator(choose, ""))->type_name(fmt::format("{}", fmt::join(words, "|")));
  return *this;
}

Option& Option::range(int min, int max) {
  const auto check = [min, max](const std::string& text) -> std::string {
    try {
      const std::int64_t value = parse_integer(text);
      return value < min || value > max ? fmt::format("{} is not between {} and {}", value, min, max) : "";
    } catch (const InputError& error) {
      return error.what();
    }
  };
  option_->check(check);
  return *this;
}

Arguments::Arguments(std::span<const char* const> words, const std::string& summary)
    : words_(words.begin(), words.end()),
      app_(std::make_unique<CLI::App>(summary, "crosstalk " + words_.at(1))) {}

Arguments::~Arguments() = default;

Option Arguments::add(const std::string& names, std::string& value, const std::string& help) {
  return Option(without_positional_type(app_->add_option(names, value, help))->capture_default_str());
}

Option Arguments::add(const std::string& names, int& value, const std::string& help) {
  const auto store = [&value](int given) { value = given; };
  return Option(add_integer(*app_, names, store, help)->default_str(std::to_string(value)));
}

Option Arguments::add(const std::string& names, std::optional<int>& value, const std::string& help) {
  return Option(add_integer(*app_, names, [&value](int given) { value = given; }, help));
}

Option Arguments::add(const std::string& names, std::vector<std::string>& values, const std::string& help) {
  CLI::Option* option = without_positional_type(app_->add_option(names, values, help));
  if (names.starts_with('-')) option->allow_extra_args(false);
  return Option(option);
}

void Arguments::flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help);
}

void Arguments::advise(const std::vector<std::string>& options, const std::string& advice) {
  for (const std::string& option : options) advice_[option] = advice;
}

void Arguments::parse(const std::vector<std::string>& examples) {
  app_->footer(fmt::format("Example{}:\n  {}", examples.size() > 1 ? "s" : "", fmt::join(examples, "\n  ")));
  const auto refusal = [&](std::string_view cause) {
    return InputError(fmt::format("{}\nSee '{} --help'.", cause, app_->get_name()));
  };
  try {
    app_->parse(std::vector<std::string>(words_.rbegin(), words_.rend() - 2));
  } catch (const CLI::CallForHelp&) {
    throw HelpWanted{app_->help()};
  } catch (const CLI::ExtrasError&) {
    throw refusal(describe_surplus(*app_, advice_));
  } catch (const CLI::ParseError& error) {
    throw refusal(error.what());
  }
}

}  // namespace crosstalk::cli
