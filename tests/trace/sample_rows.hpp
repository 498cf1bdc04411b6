#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <iterator>
#include <string>

#include "tests/support/run_builder.hpp"
#include "trace/columns.hpp"

namespace crosstalk::trace {

using support::write_trace;

inline const Header sample_header{"run-1", 3, 8, "nöde 7", "cpu", true};

/// Point number `point`, with two ops and `count` rows in every other table. No two values are alike, and
/// texts grow longer from point to point.
inline Rows sample_point(std::uint32_t point, std::size_t count) {
  Rows rows;
  std::int32_t serial = static_cast<std::int32_t>(point) * 1000;
  tables([&]<class Row>(std::string_view table, std::vector<Row> Rows::* part) {
    (rows.*part)
        .resize(table == "points" ? 1 : (table == "ops" ? 2 : (OfOp<Row> || OfPoint<Row> ? count : 1)));
    for (Row& row : rows.*part) {
      columns<Row>([&]<class T>(std::string_view name, T Row::* member) {
        if constexpr (std::is_same_v<T, std::string>) {
          row.*member =
              fmt::format("{}-µ{}{}", name, ++serial, std::string(std::size_t{3} * (point % 50), 'x'));
        } else {
          row.*member = static_cast<T>(++serial);
        }
      });
      if constexpr (OfPoint<Row>) row.point = point;
      if constexpr (OfOp<Row>) row.op = (2 * point) + (row.iteration % 3 == 0 ? 1 : 0);
    }
  });
  return rows;
}

inline Rows sample_rows(std::uint32_t points, std::size_t count) {
  Rows rows;
  for (std::uint32_t point = 0; point < points; ++point) append(rows, sample_point(point, count));
  return rows;
}

/// The first table or value in which they differ; "" if none.
inline std::string difference(const Rows& found, const Rows& wanted) {
  std::string first;
  tables([&]<class Row>(std::string_view table, std::vector<Row> Rows::* part) {
    const auto &a = found.*part, &b = wanted.*part;
    if (first.empty() && a.size() != b.size())
      first = fmt::format("{}: {} rows, not {}", table, a.size(), b.size());
    columns<Row>([&](std::string_view name, auto member) {
      for (std::size_t i = 0; first.empty() && i < a.size(); ++i) {
        if (a[i].*member == b[i].*member) continue;
        first = fmt::format("{}/{}[{}]: {}, not {}", table, name, i, a[i].*member, b[i].*member);
      }
    });
  });
  return first;
}

inline std::string file_bytes(const std::filesystem::path& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

class TraceTest : public testing::Test {
 protected:
  support::TempFolder temporary;
  std::filesystem::path folder = temporary.path();
  std::filesystem::path path = folder / "rank-00003.h5";
};

}  // namespace crosstalk::trace
