#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/clock.hpp"

namespace crosstalk {

// The parsers ignore letter case and spaces, and throw InputError with the text and the cause.

/// "4194304", "4M", "4 MiB", "4mb", "2.6MB". Every prefix is binary. Rounds down to whole bytes.
std::int64_t parse_size(std::string_view text);
/// "500us", "1.5 ms", "60s", "10m", "2h". Only zero may lack a unit.
Duration parse_duration(std::string_view text);
/// "5%" gives 0.05.
double parse_percent(std::string_view text);
/// "1.5", "1e6": finite, not negative, and with no unit.
double parse_number(std::string_view text);
std::int64_t parse_integer(std::string_view text);

/// Exact, in the largest unit that divides it, and read back by the parser: "4KiB", "1000B", "500us".
std::string exact_size(std::int64_t bytes);
std::string exact_duration(Duration duration);

/// Rounded for reading: "2.60 MiB", "41.2 us".
std::string format_size(std::int64_t bytes);
std::string format_time(double nanoseconds);

}  // namespace crosstalk
