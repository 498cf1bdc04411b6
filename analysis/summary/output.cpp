#include "analysis/summary/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include "core/error.hpp"
#include "core/handle.hpp"

namespace crosstalk::analysis {
namespace {

namespace fs = std::filesystem;

int close_stream(std::FILE* stream) { return std::fclose(stream); }

void write_stream(std::FILE* stream, std::string_view content) {
  if (std::fwrite(content.data(), 1, content.size(), stream) != content.size() || std::fflush(stream) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
}

void write_file(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  Handle<std::FILE*, close_stream> file(std::fopen(path.c_str(), "we"));
  if (!file) throw std::system_error(errno, std::generic_category());
  produce([&](std::string_view piece) { write_stream(file.get(), piece); });
  if (close_stream(file.release()) != 0) throw std::system_error(errno, std::generic_category());
}

}  // namespace

std::string printable(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(plain, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return plain;
}

std::size_t text_width(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](unsigned char c) { return c >> 6U != 2; }));
}

void append_cell(std::string& line, std::string_view cell, std::size_t width, Align align) {
  const std::string padding(width - std::min(width, text_width(cell)), ' ');
  if (!line.empty()) line += "  ";
  line += align == Align::left ? printable(cell) + padding : padding + printable(cell);
}

std::string end_line(std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

std::string TextTable::text() const {
  std::vector<std::size_t> widths(columns_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < std::min(row.size(), widths.size()); ++i) {
      if (!row[i].empty())
        widths[i] = std::max({widths[i], text_width(row[i]), text_width(columns_[i].heading)});
    }
  }
  const auto line_of = [&](const auto& cell) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] > 0) append_cell(line, cell(i), widths[i], columns_[i].align);
    }
    return end_line(std::move(line));
  };
  std::string text = rows_.empty() ? "" : line_of([&](std::size_t i) { return columns_[i].heading; });
  for (const auto& row : rows_) text += line_of([&](std::size_t i) { return i < row.size() ? row[i] : ""; });
  return text;
}

std::string format_figure(std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return "";
  constexpr int most_decimals = 6;
  const int magnitude = *value == 0 ? 3 : static_cast<int>(std::floor(std::log10(std::abs(*value))));
  return fmt::format("{:.{}f}", *value, std::clamp((magnitude < 0 ? 2 : 3) - magnitude, 0, most_decimals));
}

std::string csv_cell(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool formula = first != std::string_view::npos && std::string_view("=+-@\t\r").contains(text[first]);
  std::string cell = formula ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return text.find_first_of(",;\"\r\n\t") == std::string_view::npos ? cell : '"' + cell + '"';
}

void write_output(const fs::path& path, std::string_view content) {
  stream_output(path, [&](const Sink& sink) { sink(content); });
}

void stream_output(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  std::error_code absent;
  for (const fs::path& ending : {path.extension(), fs::canonical(path, absent).extension()}) {
    if (ending != ".h5" && ending != ".toml") continue;
    throw InputError(fmt::format("{}: that is the name of a {} file; give another", path.string(),
                                 ending == ".h5" ? "trace" : "scenario"));
  }
  fs::path draft;
  try {
    if (path == "-") {
      produce([](std::string_view piece) { write_stream(stdout, piece); });
    } else if (const auto status = fs::symlink_status(path);
               fs::exists(status) && !fs::is_regular_file(status)) {
      write_file(path, produce);  // A rename would replace the link, pipe or device itself.
    } else {
      draft = path.parent_path() / fmt::format(".crosstalk-{}.part", getpid());
      write_file(draft, produce);
      fs::rename(draft, path);
    }
  } catch (const std::system_error& error) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw RunError(fmt::format("cannot write {}: {}", path == "-" ? "to standard output" : path.string(),
                               error.code().message()));
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace crosstalk::analysis
