#pragma once

#include <chrono>
#include <cstdint>

namespace crosstalk {

using Duration = std::chrono::nanoseconds;

/// The rank's monotonic clock, on which every time in a trace stands.
inline std::int64_t now_ns() { return Duration(std::chrono::steady_clock::now().time_since_epoch()).count(); }

inline Duration since(std::int64_t start_ns) { return Duration(now_ns() - start_ns); }

}  // namespace crosstalk
