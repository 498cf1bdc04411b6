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

std::vector<Source> find_sources(const std::string& word) {
  std::vector<Source> sources;
  std::vector<std::string_view> known;
  for (const Shipped& file : shipped()) {
    const std::string path = std::filesystem::path(file.folder) / file.name;
    if (word == file.name || word == path || (word == file.folder && !word.empty())) {
      sources.push_back({std::string(file.name), path + ".toml", std::string(file.text)});
    }
    known.push_back(file.name);
    if (!file.folder.empty() && std::ranges::count(known, file.folder) == 0) known.push_back(file.folder);
  }
  if (!sources.empty()) return sources;
  std::error_code ignored;
  if (word.find_first_of("/.") == std::string::npos && !std::filesystem::exists(word, ignored)) {
    throw InputError(
        fmt::format("'{}' is neither a file nor a shipped scenario: {}", word, suggest(word, known)));
  }
  return {{std::filesystem::path(word).stem(), word, read_text_file(word, limits::file_bytes)}};
}

}  // namespace crosstalk::scenario
