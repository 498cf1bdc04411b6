#include "analysis/summary/render.hpp"

#include <gmock/gmock.h>

#include <sstream>

#include "analysis/summary/output.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "tests/support/run_builder.hpp"

namespace crosstalk::analysis {
namespace {

using testing::HasSubstr;

SummaryRow timed_row(std::uint32_t point, std::string label, std::string op, double time_us) {
  return {.point = point,
          .scenario = "demo",
          .label = std::move(label),
          .op = std::move(op),
          .ranks = 2,
          .ranks_present = 2,
          .backend = "cpu",
          .status = "ok",
          .time_us = time_us};
}

TEST(SummaryTable, FoldsCopiesAndSaysWhyAPointHasNoFigures) {
  std::vector rows{timed_row(0, "n=1", "step.0", 9), timed_row(0, "n=1", "sum", 1234.56),
                   timed_row(0, "n=1", "step.1", 1), timed_row(0, "n=1", "step.2", 2),
                   timed_row(1, "n=2", "step.0", 0), timed_row(1, "n=2", "sum", 0)};
  rows[1].throttled = true;
  rows[1].ranks_present = 1;
  for (SummaryRow& row : std::span(rows).last(2)) {
    row.status = "failed";
    row.reason = "wrong\ndata";
    row.time_us.reset();
  }
  EXPECT_EQ(summary_table(rows),
            "demo: 2 ranks, cpu; pipelined times in us, bandwidths in GB/s\n"
            "point  op        time\n"
            "n=1    step x3  2.000  copies from 1.000 to 9.000\n"
            "       sum       1235  1 of 2 ranks, throttled\n"
            "n=2                    failed: wrong data\n");
}

TEST(SummaryTable, GivesTheRangeOfCopiesThatDifferByMoreThanFivePercent) {
  std::vector rows{timed_row(0, "", "back.0", 2520), timed_row(0, "", "back.1", 2410)};
  EXPECT_THAT(summary_table(rows), testing::EndsWith("back x2  2410\n"));
  rows[0].time_us = 2540;
  EXPECT_THAT(summary_table(rows), testing::EndsWith("back x2  2410  copies from 2410 to 2540\n"));
}

TEST(SummaryTable, ALongLabelGetsItsOwnLineAboveSeveralOpsOrWhereTheLineIsTooLong) {
  const std::string label(40, 'x');
  std::vector rows{timed_row(0, label, "a", 1), timed_row(0, label, "b", 2)};
  EXPECT_THAT(summary_table(rows),
              testing::EndsWith("\n  op   time\n" + label + "\n  a   1.000\n  b   2.000\n"));
  rows.push_back(timed_row(1, label, "c", 3));
  EXPECT_THAT(summary_table(rows), testing::EndsWith("\n" + label + "  c   3.000\n"));
  rows.back().label = std::string(129, 'x');  // and 11 for the op and its time
  EXPECT_THAT(summary_table(rows), testing::EndsWith("x  c   3.000\n"));
  rows.back().label += 'x';
  EXPECT_THAT(summary_table(rows), testing::EndsWith("x\n  c   3.000\n"));
}

SummaryRow unsupported_row(std::uint32_t point, std::string label, std::string reason) {
  SummaryRow row = timed_row(point, std::move(label), "a", 0);
  row.status = "unsupported";
  row.reason = std::move(reason);
  return row;
}

TEST(SummaryTable, SumsUpUnsupportedPointsByReason) {
  const std::vector rows{unsupported_row(0, "via=p2p n=1", "no peer"),
                         unsupported_row(0, "via=p2p n=1", "no peer"), timed_row(1, "n=1", "a", 1),
                         unsupported_row(2, "via=p2p n=2", "no peer"),
                         unsupported_row(3, "n=9", "too large")};
  EXPECT_THAT(summary_table(rows), testing::EndsWith("GB/s\n"
                                                     "point  op   time\n"
                                                     "n=1    a   1.000\n"
                                                     "2 points unsupported (via=p2p): no peer\n"
                                                     "1 point unsupported (n=9): too large\n"));
}

TEST(LiveTable, KeepsTheLayoutOfItsSketchAndEndsWithWhatWasUnsupported) {
  std::vector sketch{timed_row(0, "n=1", "a", 1), timed_row(1, "n=2", "a", 1),
                     timed_row(2, "n=1000", "long", 1)};
  sketch[2].p99_us = 4;
  std::ostringstream out;
  LiveTable table(out);
  table.expect(sketch);
  table.print(std::vector{unsupported_row(0, "n=1", "no peer")});
  table.print(std::vector{timed_row(1, "n=2", "a", 123'456'789)});
  table.print(std::span(sketch).last(1));
  EXPECT_EQ(out.str(),
            "demo: 2 ranks, cpu; pipelined times in us, bandwidths in GB/s\n"
            "point   op       time     p99\n"
            "n=2     a     123456789\n"
            "n=1000  long    1.000   4.000\n"
            "1 point unsupported (n=1): no peer\n");
}

TEST(LiveTable, RepeatsItsHeadingForAColumnThatWasNotForeseen) {
  std::ostringstream out;
  LiveTable table(out);
  SummaryRow row = timed_row(0, "n=1", "a", 3);
  table.print(std::vector{row});
  row.p99_us = 4;
  table.print(std::vector{row});
  EXPECT_THAT(out.str(), testing::EndsWith("point  op     time     p99\nn=1    a     3.000   4.000\n"));
}

TEST(SummaryRecords, KeepTextAsTextAndNumbersAsNumbers) {
  SummaryRow row = timed_row(0, "", "=cmd|\"x\"", 1.5);
  row.params = R"({"n":1})";
  row.observer_us = -0.25;
  const std::string csv = summary_csv(std::vector{row});
  EXPECT_THAT(csv, HasSubstr(R"(demo,0,,"{""n"":1}","'=cmd|""x""",)"));
  EXPECT_THAT(csv, HasSubstr(",-0.25,"));
  EXPECT_THAT(summary_json(std::vector{row}),
              HasSubstr(R"("label": null, "params": {"n":1}, "op": "=cmd|\"x\"")"));
  EXPECT_EQ(summary_json({}), "[\n]\n");
}

TEST(Output, NoCsvCellStartsAFormula) {
  for (const std::string text : {"=1", "+1", "-1", "@a", " =1"}) EXPECT_EQ(csv_cell(text), "'" + text);
  EXPECT_EQ(csv_cell("a=1"), "a=1");
  EXPECT_EQ(csv_cell("a,b\n"), "\"a,b\n\"");
}

TEST(Output, TablesAlignByCharactersAndDropEmptyColumns) {
  TextTable table({{"name"}, {"unused"}, {"n", Align::right}});
  table.add({"größe", "", "10"});
  table.add({"a\x1b"});
  EXPECT_EQ(table.text(), "name    n\ngröße  10\na\n");
}

TEST(Output, FiguresHaveNoExponent) {
  EXPECT_EQ(format_figure(12'345'678.9), "12345679");
  EXPECT_EQ(format_figure(41.234), "41.23");
  EXPECT_EQ(format_figure(-0.51234), "-0.512");
  EXPECT_EQ(format_figure(0), "0");
  EXPECT_EQ(format_figure(std::nullopt), "");
}

TEST(Output, WritesThroughLinksAndNamesFailures) {
  const support::TempFolder folder;
  write_output(folder.path() / "a.csv", "old");
  std::filesystem::create_symlink("a.csv", folder.path() / "link");
  write_output(folder.path() / "link", "new");
  EXPECT_EQ(read_text_file(folder.path() / "a.csv", 10), "new");
  EXPECT_THAT([&] { write_output(folder.path() / "none" / "b.csv", ""); },
              testing::ThrowsMessage<RunError>(HasSubstr("none/b.csv: No such file or directory")));
}

TEST(Output, NeverReplacesATraceOrAScenario) {
  const support::TempFolder folder;
  for (const char* name : {"rank-00000.h5", "step.toml"}) {
    EXPECT_THAT([&] { write_output(folder.path() / name, ""); },
                testing::ThrowsMessage<InputError>(HasSubstr("give another")));
    EXPECT_FALSE(std::filesystem::exists(folder.path() / name));
  }
}

}  // namespace
}  // namespace crosstalk::analysis
