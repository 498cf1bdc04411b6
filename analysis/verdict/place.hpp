#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace crosstalk::analysis {

/// Where a point or a group of points lies in its sweep: the axes that vary there, and their values.
struct Place {
  std::vector<std::pair<std::string, std::string>> values;

  /// From a label such as "load=gemm size=4MiB".
  static Place parse(std::string_view label);

  /// "" if the axis does not vary here.
  [[nodiscard]] std::string value(std::string_view axis) const;
  [[nodiscard]] Place only(std::span<const std::string> axes) const;
  [[nodiscard]] Place without(std::span<const std::string> axes) const;
  [[nodiscard]] std::string label() const;
  auto operator<=>(const Place&) const = default;
};

/// The start of a sentence that is true of `some` out of `all` places, in as few words as pick them out:
/// "For size=1MiB or 4MiB", "In 7 of 36 cases", "In every case", or "In this run" if there is only one.
std::string scope_text(std::span<const Place> some, std::span<const Place> all);

}  // namespace crosstalk::analysis
