#pragma once

// Figures and lists as the verdicts' sentences and tables write them.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/verdict/figure.hpp"

namespace crosstalk::analysis {

using NumberFormat = std::string (*)(double);

/// "25%" for 0.25, with a decimal under 10%.
std::string percent_text(double share);
/// "1.25x", "21.6x".
std::string factor_text(double factor);
/// "25% (23% to 26%)", or the value alone if it has no interval.
std::string figure_text(const Figure& figure, NumberFormat format);
/// "12% to 30%" for the least and the greatest of `values`, or one of them if they read the same.
std::string range_text(std::span<const double> values, NumberFormat format);
/// "a, b and c".
std::string list_text(std::span<const std::string> items, std::string_view conjunction = "and");

}  // namespace crosstalk::analysis
