#include "core/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "core/error.hpp"
#include "core/text.hpp"

namespace crosstalk {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t factor;
};

constexpr std::int64_t kibi = 1024;
constexpr std::int64_t mebi = kibi * kibi;
constexpr std::int64_t second = 1'000'000'000;
constexpr auto printed_sizes =
    std::to_array<Unit>({{"B", 1}, {"KiB", kibi}, {"MiB", mebi}, {"GiB", mebi * kibi}, {"TiB", mebi * mebi}});
constexpr auto printed_times =
    std::to_array<Unit>({{"ns", 1}, {"us", 1000}, {"ms", 1'000'000}, {"s", second}});
// clang-format off
constexpr auto typed_sizes = std::to_array<Unit>({
    {"", 1}, {"b", 1}, {"k", kibi}, {"kb", kibi}, {"kib", kibi}, {"m", mebi}, {"mb", mebi}, {"mib", mebi},
    {"g", mebi * kibi}, {"gb", mebi * kibi}, {"gib", mebi * kibi},
    {"t", mebi * mebi}, {"tb", mebi * mebi}, {"tib", mebi * mebi}});
constexpr auto typed_times = std::to_array<Unit>({
    {"ns", 1}, {"us", 1000}, {"\u00b5s", 1000}, {"\u03bcs", 1000}, {"ms", 1'000'000}, {"s", second},
    {"m", 60 * second}, {"min", 60 * second}, {"h", 3600 * second}});
// clang-format on
/// Whole numbers up to here are exact in a double: 8 PiB, or 104 days.
constexpr double largest_quantity = 0x1p53;

struct Quantity {
  double value = 0;     // in the smallest unit
  bool scaled = false;  // it was given in a larger one
};

Quantity parse_quantity(std::string_view text, std::span<const Unit> units, std::string_view what) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("'{}' is not {}: {}", text, what, cause));
  };
  const std::string_view body = trim(text);
  if (body.contains(',')) throw refuse("use a decimal point and no comma");
  double number = 0;
  const auto [rest, error] = std::from_chars(body.data(), body.data() + body.size(), number);
  if (error == std::errc::result_out_of_range) throw refuse("it is out of range");
  if (error != std::errc{} || !std::isfinite(number)) throw refuse("it does not start with a number");
  if (number < 0) throw refuse("it is negative");
  const std::string name = lower(trim(body.substr(static_cast<std::size_t>(rest - body.data()))));
  if (number == 0 && name.empty()) return {};
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (unit == units.end()) throw refuse(name.empty() ? "it has no unit" : "its unit is unknown");
  const double value = number * static_cast<double>(unit->factor);
  if (value >= largest_quantity) throw refuse("it is too large");
  return {value, unit->factor > 1};
}

std::string exact(std::int64_t value, std::span<const Unit> units) {
  Unit best = units.front();
  for (const Unit& unit : units) {
    if (value != 0 && value % unit.factor == 0) best = unit;
  }
  return fmt::format("{}{}", value / best.factor, best.name);
}

std::string rounded(double value, std::span<const Unit> units) {
  Unit best = units.front();
  for (const Unit& unit : units) {
    if (std::abs(value) >= static_cast<double>(unit.factor)) best = unit;
  }
  const double scaled = value / static_cast<double>(best.factor);
  int decimals = std::abs(scaled) < 10 ? 2 : 1;
  if (std::abs(scaled) >= 100 || scaled == std::round(scaled)) decimals = 0;
  return fmt::format("{:.{}f} {}", scaled, decimals, best.name);
}

}  // namespace

std::int64_t parse_size(std::string_view text) {
  const auto [bytes, scaled] = parse_quantity(text, typed_sizes, "a size such as 4096, 64KiB or 2.5MB");
  // "2.5" lacks its unit, and "4.096" has a separator of thousands.
  if (!scaled && bytes != std::floor(bytes)) {
    throw InputError(fmt::format("'{}' is not a whole number of bytes: add a unit, as in 2.5MB", text));
  }
  return static_cast<std::int64_t>(bytes);
}

Duration parse_duration(std::string_view text) {
  return Duration(
      std::llround(parse_quantity(text, typed_times, "a duration such as 500us, 60s or 10m").value));
}

double parse_percent(std::string_view text) {
  static constexpr auto percent = std::to_array<Unit>({{"%", 1}});
  return parse_quantity(text, percent, "a percentage such as 5%").value / 100;
}

double parse_number(std::string_view text) {
  static constexpr auto none = std::to_array<Unit>({{"", 1}});
  return parse_quantity(text, none, "a number such as 12.5").value;
}

std::int64_t parse_integer(std::string_view text) {
  const std::string_view body = trim(text);
  std::int64_t value = 0;
  const auto [rest, error] = std::from_chars(body.data(), body.data() + body.size(), value);
  if (error == std::errc::result_out_of_range) throw InputError(fmt::format("'{}' is too large", text));
  if (error != std::errc{} || rest != body.data() + body.size()) {
    throw InputError(fmt::format("'{}' is not a whole number", text));
  }
  return value;
}

std::string exact_size(std::int64_t bytes) { return exact(bytes, printed_sizes); }
std::string exact_duration(Duration duration) { return exact(duration.count(), printed_times); }
std::string format_size(std::int64_t bytes) { return rounded(static_cast<double>(bytes), printed_sizes); }
std::string format_time(double nanoseconds) { return rounded(nanoseconds, printed_times); }

}  // namespace crosstalk
