#pragma once

// Input past these is refused before the work that it would cause. docs/scenarios.md states them.

#include <cstdint>

namespace crosstalk::scenario::limits {

constexpr std::int64_t file_bytes = 256 << 10;
constexpr std::int64_t matrix_bytes = 16 << 20;
constexpr int matrix_rows = 1024;
constexpr int dots_in_a_line = 200;
constexpr int name_length = 100;
constexpr int value_length = 1000;
constexpr int parameters = 64;  // with the case axes
constexpr int reach = 1000;     // passes or iterations that an edge goes back
constexpr int ranks = 1 << 20;
constexpr std::int64_t points = 50'000;
constexpr std::int64_t ops = 100'000;              // in all points together
constexpr std::int64_t edges = 1'000'000;          // likewise
constexpr std::int64_t matrix_cells = 16'000'000;  // likewise

}  // namespace crosstalk::scenario::limits
