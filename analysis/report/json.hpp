#pragma once

// The page is drawn from one JSON document. The files of this folder each make a part of it, and those of
// page/ draw it. Its times are in microseconds, and its text is plain.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "core/order_stats.hpp"

namespace crosstalk::report {

using Json = nlohmann::json;

/// Five significant digits keep the page small.
inline Json number(std::optional<double> value) {
  return value ? Json(std::stod(fmt::format("{:.5g}", *value))) : Json();
}

inline Json microseconds(double nanoseconds) { return number(nanoseconds / 1e3); }

/// [value, low, high], or [value] without an interval, times `scale`.
inline Json estimate(std::optional<double> value, const std::optional<Interval>& interval, double scale = 1) {
  if (!value) return nullptr;
  if (!interval) return Json::array({number(*value * scale)});
  return Json::array({number(*value * scale), number(interval->low * scale), number(interval->high * scale)});
}

/// What a function makes of each item, as an array.
template <class Items, class Convert>
Json array_of(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace crosstalk::report
