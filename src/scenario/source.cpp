#include "scenario/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"
#include "scenario/limits.hpp"

namespace crosstalk::scenario {

std::span<const Shipped> shipped() {
  static const std::vector<Shipped> files{
#include "shipped.inc"
  };
  return files;
}

std::vector<Source> find_shipped(std::string_view word) {
  std::vector<Source> sources;
  for (const Shipped& file : shipped()) {
    const std::string path = std::filesystem::path(file.folder) / file.name;
    if (word == file.name || word == path || (word == file.folder && !word.empty())) {
      sources.push_back({std::string(file.name), path + ".toml", std::string(file.text)});
    }
  }
  return sources;
}

std::vector<std::string_view> shipped_names() {
  std::vector<std::string_view> names;
  for (const Shipped& file : shipped()) {
    if (!file.folder.empty() && !std::ranges::contains(names, file.folder)) names.push_back(file.folder);
    names.push_back(file.name);
  }
  return names;
}

std::vector<Source> find_sources(const std::string& word) {
  namespace fs = std::filesystem;
  if (std::vector<Source> sources = find_shipped(word); !sources.empty()) return sources;
  std::error_code unreadable;  // reading it says why
  if (fs::is_directory(word, unreadable)) {
    throw InputError(fmt::format("{} is a folder: name its scenarios, as in {}", word,
                                 (fs::path(word) / "*.toml").string()));
  }
  if (!fs::exists(word, unreadable) && !unreadable) {
    throw InputError(fmt::format("'{}' is neither a file nor a shipped scenario: {}", word,
                                 fs::exists(word + ".toml", unreadable)
                                     ? fmt::format("did you mean '{}.toml'?", word)
                                     : suggest(fs::path(word).stem().string(), shipped_names())));
  }
  return {{fs::path(word).stem(), word, read_text_file(word, limits::file_bytes)}};
}

}  // namespace crosstalk::scenario
