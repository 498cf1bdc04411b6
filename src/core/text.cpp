#include "core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/handle.hpp"
#include "core/units.hpp"

namespace crosstalk {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& known) {
  if (known.empty()) return "there are none";
  const std::string typed = lower(word.substr(0, 64));
  const auto distance = [&](std::string_view other) { return edit_distance(typed, lower(other)); };
  const auto nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::min<std::size_t>(3, (typed.size() + 2) / 3)) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  return fmt::format("use one of: {}", fmt::join(known, ", "));
}

std::string read_text_file(const std::string& path, std::int64_t limit) {
  const auto unreadable = [&] {
    return InputError(fmt::format("{}: {}", path, std::generic_category().message(errno)));
  };
  const Handle<std::FILE*, std::fclose> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw unreadable();
  const auto require_within_limit = [&](std::uintmax_t size) {
    if (std::cmp_less_equal(size, limit)) return;
    throw InputError(fmt::format("{}: the file is larger than the limit of {}", path, format_size(limit)));
  };
  std::string text;
  std::error_code unknown;  // a pipe has no size
  if (const std::uintmax_t size = std::filesystem::file_size(path, unknown); !unknown) {
    require_within_limit(size);
    text.reserve(size);
  }
  std::array<char, 65536> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    if (std::string_view(block.data(), count).contains('\0')) {
      throw InputError(fmt::format("{}: this is a binary or UTF-16 file; save it as UTF-8 text", path));
    }
    require_within_limit(text.size() + count);
    text.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  return text;
}

}  // namespace crosstalk
