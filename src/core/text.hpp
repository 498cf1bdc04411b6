#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosstalk {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
/// The pieces between separators, empty ones too. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

/// An integer that is all of `word`.
template <class Integer>
std::optional<Integer> read_integer(std::string_view word) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  return error == std::errc() && end == word.end() ? std::optional(value) : std::nullopt;
}

/// "did you mean 'x'?" for the nearest known word if one is near, otherwise "use one of: a, b, c".
std::string suggest(std::string_view word, const std::vector<std::string_view>& known);

/// A user's UTF-8 file without its byte-order mark and with "\n" line ends.
/// Throws InputError, naming the file, if it is unreadable, not text, or longer than `limit` bytes.
std::string read_text_file(const std::string& path, std::int64_t limit);

}  // namespace crosstalk
