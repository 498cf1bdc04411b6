#include "analysis/import/flags.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

namespace crosstalk::logs {
namespace {

struct Flag {
  char letter;
  const char* name;
  std::int64_t usual = 0;
};

constexpr std::array flags{Flag{'a', "average", 1},
                           Flag{'D', "device_implementation"},
                           Flag{'H', "host_rma_implementation"},
                           Flag{'R', "local_register"},
                           Flag{'u', "unalign"},
                           Flag{'V', "device_cta_count", 16},
                           Flag{'x', "cta_policy"},
                           Flag{'y', "stream_null"},
                           Flag{'z', "blocking"}};

}  // namespace

void add_flag(Test& test, char letter, std::int64_t value) {
  const auto* flag = std::ranges::find(flags, letter, &Flag::letter);
  // A point's pacing says all there is to say of -z 1.
  if (flag != flags.end() && value != flag->usual && (letter != 'z' || value != 1))
    test.flags.insert(fmt::format("-{}{}", letter, value));
}

void add_flags(Test& test, std::vector<std::string> words) {
  std::string letters = "-";  // Each of its options takes a value, which must not pass for more options.
  for (char letter = 'a'; letter <= 'z'; ++letter)
    letters += fmt::format("{}:{:c}:", letter, letter - 'a' + 'A');
  std::vector<option> names(flags.size() + 1);
  std::ranges::transform(flags, names.begin(), [](const Flag& flag) {
    return option{flag.name, required_argument, nullptr, flag.letter};
  });
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const auto next = [&] {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): logs are read on one thread
    return getopt_long(static_cast<int>(words.size()), argv.data(), letters.c_str(), names.data(), nullptr);
  };
  std::map<char, std::int64_t> last;
  opterr = optind = 0;
  for (int found = next(); found != -1; found = next()) {
    if (optarg != nullptr) last[static_cast<char>(found)] = std::strtoll(optarg, nullptr, 0);
  }
  for (const auto& [letter, value] : last) add_flag(test, letter, value);
}

}  // namespace crosstalk::logs
