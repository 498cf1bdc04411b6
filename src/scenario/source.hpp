#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk::scenario {

/// The text of a scenario, and where it came from.
struct Source {
  std::string name;  // the file's name without folder and ".toml"
  std::string path;  // errors name it, and matrix files are looked for beside it
  std::string text;
};

/// A file of configs/, built into the program.
struct Shipped {
  std::string_view folder;  // below configs/; "" for the top
  std::string_view name;
  std::string_view text;
};

/// In the order of their paths.
std::span<const Shipped> shipped();

/// The shipped scenario "NAME" or "FOLDER/NAME", or all of a shipped "FOLDER". Empty for any other word.
std::vector<Source> find_shipped(std::string_view word);
/// The names of the shipped scenarios and of their folders.
std::vector<std::string_view> shipped_names();

/// What a word of the command line stands for: what find_shipped() gives, or else a file. Throws InputError.
std::vector<Source> find_sources(const std::string& word);

}  // namespace crosstalk::scenario
