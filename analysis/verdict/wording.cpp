#include "analysis/verdict/wording.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace crosstalk::analysis {

std::string percent_text(double share) {
  const double percent = std::round(share * 1000) / 10;
  if (percent == 0) return "0%";
  return fmt::format("{:.{}f}%", percent, std::abs(percent) < 10 ? 1 : 0);
}

std::string factor_text(double factor) { return fmt::format("{:.{}f}x", factor, factor < 10 ? 2 : 1); }

std::string figure_text(const Figure& figure, NumberFormat format) {
  if (!figure.interval) return format(figure.value);
  return fmt::format("{} ({} to {})", format(figure.value), format(figure.interval->low),
                     format(figure.interval->high));
}

std::string range_text(std::span<const double> values, NumberFormat format) {
  const auto [least, greatest] = std::ranges::minmax(values);
  const std::string low = format(least);
  const std::string high = format(greatest);
  return low == high ? low : fmt::format("{} to {}", low, high);
}

std::string list_text(std::span<const std::string> items, std::string_view conjunction) {
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} {} {}", fmt::join(items.first(items.size() - 1), ", "), conjunction, items.back());
}

}  // namespace crosstalk::analysis
