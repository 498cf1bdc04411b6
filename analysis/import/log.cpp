#include "analysis/import/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "core/text.hpp"

namespace crosstalk::logs {

std::vector<Test> read_log(std::string text, const std::string& name) {
  if (trim(text).starts_with('{')) return read_json_log(text, name);
  // A log that was copied from a web page keeps its columns apart with these.
  constexpr std::string_view no_break_space = "\u00A0";
  for (auto at = text.find(no_break_space); at != std::string::npos; at = text.find(no_break_space, at)) {
    text.replace(at, no_break_space.size(), no_break_space.size(), ' ');
  }
  return read_text_log(text, name);
}

std::optional<Figure> read_figure(std::string_view text) {
  Figure figure;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), figure.value);
  if (error != std::errc() || end != text.end() || !std::isfinite(figure.value) || figure.value < 0)
    return {};
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  const std::size_t point = digits.find('.');
  const auto decimals = static_cast<double>(point == std::string_view::npos ? 0 : digits.size() - point - 1);
  const bool scaled = digits.size() < text.size() && figure.value > 0;
  figure.error = 0.5 * std::pow(10.0, (scaled ? std::floor(std::log10(figure.value)) : 0) - decimals);
  return figure;
}

std::string program_kind(std::string_view text) {
  constexpr std::string_view suffix = "_perf";
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  const std::size_t end = text.rfind(suffix);
  if (end == std::string_view::npos) return {};
  const std::string_view rest = text.substr(end + suffix.size());
  if (!rest.empty() && !rest.starts_with("_mpi") && rest.front() != ' ' && rest.front() != '\t') return {};
  std::size_t begin = end;
  while (begin > 0 && in_name(text[begin - 1])) --begin;
  return lower(text.substr(begin, end - begin));
}

int element_size(std::string_view type) {
  constexpr auto sizes = std::to_array<std::pair<std::string_view, int>>({{"float", 4},
                                                                          {"double", 8},
                                                                          {"half", 2},
                                                                          {"bfloat16", 2},
                                                                          {"int8", 1},
                                                                          {"uint8", 1},
                                                                          {"int32", 4},
                                                                          {"uint32", 4},
                                                                          {"int64", 8},
                                                                          {"uint64", 8},
                                                                          {"f8e4m3", 1},
                                                                          {"f8e5m2", 1},
                                                                          {"char", 1},
                                                                          {"int", 4}});
  const auto* found = std::ranges::find(sizes, type, &std::pair<std::string_view, int>::first);
  return found == sizes.end() ? 0 : found->second;
}

}  // namespace crosstalk::logs
