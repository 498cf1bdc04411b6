#include "coll/table.hpp"

#include <gmock/gmock.h>

namespace crosstalk::coll {
namespace {

using ::testing::HasSubstr;

const trace::Point fine{.status = "ok"};

Args placed(bool in_place) {
  return {{{"in_place", in_place}, {"type", "float"}, {"reduction", "sum"}, {"root", std::int64_t{0}}}};
}

std::string row(Table& table, const trace::Op& op, double time_us, const trace::Point& second = fine) {
  EXPECT_EQ(table.add(fine, op, placed(false), time_us), "");
  return table.add(second, op, placed(true), time_us);
}

/// All-reduce of a GiB on 256 ranks, from a published log.
const trace::Op gibibyte{.bytes = 1 << 30,
                         .count = 1 << 28,
                         .alg_bytes = 1 << 30,
                         .bus_factor = 2 * 255.0 / 256,
                         .group_size = 256};

TEST(CollTable, PrintsPublishedRows) {
  Table reduce({.flags = {.name = "all_reduce"}});
  EXPECT_EQ(row(reduce, gibibyte, 29896),
            "  1073741824     268435456     float     sum      -1  29896.0   35.92   71.55       0"
            "  29896.0   35.92   71.55       0\n");
  EXPECT_THAT(reduce.end(),
              ::testing::AllOf(HasSubstr("not the rate of any wire"),
                               HasSubstr("# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 71.55")));
  Table gather({.flags = {.name = "all_gather"}});
  const trace::Op large{
      .bytes = 1LL << 32, .count = 1 << 27, .alg_bytes = 0x1p32, .bus_factor = 0.875, .group_size = 8};
  EXPECT_THAT(row(gather, large, 29122),
              HasSubstr("4294967296     134217728     float    none      -1  29122.0  147.48  129.05 "));
}

TEST(CollTable, GivesTheTimeOfOneGroupedCall) {
  Table table({.flags = {.name = "broadcast", .aggregate = 4}});
  EXPECT_THAT(row(table, {.bytes = 1000, .alg_bytes = 4000, .bus_factor = 1, .group_size = 2}, 8),
              HasSubstr("none       0     2.00    0.50    0.50 "));
}

TEST(CollTable, GivesNoFiguresForWrongData) {
  Table table({.flags = {.name = "all_reduce"}});
  EXPECT_THAT(row(table, gibibyte, 1, {.status = "failed", .reason = "wrong\ndata", .wrong = 3}),
              ::testing::EndsWith("      N/A     N/A     N/A       3\n"));
  EXPECT_THAT(table.end(), HasSubstr("# Failed: wrong data\n# Out of bounds values : 1 FAILED"));
}

TEST(CollTable, CompletesARowThatTheJobLeftHalfDone) {
  Table table({.flags = {.name = "all_reduce"}});
  table.add(fine, gibibyte, placed(false), 29896);
  EXPECT_THAT(table.end(), HasSubstr("71.55       0      N/A     N/A     N/A     N/A\n"));
}

TEST(CollTable, AllowsATenthBelowTheLeastBandwidth) {
  for (const double least : {79.0, 80.0}) {
    Table table({.flags = {.name = "all_reduce"}, .min_bandwidth = least});
    row(table, gibibyte, 29896);
    EXPECT_EQ(table.too_slow(), least == 80);
  }
}

TEST(CollTable, FitsNumbersToTheirColumns) {
  EXPECT_EQ(fit(1494.278, 7), "1494.28");
  EXPECT_EQ(fit(128070.4, 7), "128070");
  EXPECT_EQ(fit(1.6e7, 7), "1.6e+07");
  EXPECT_EQ(fit(2e6, 6), "2e+06");
}

}  // namespace
}  // namespace crosstalk::coll
