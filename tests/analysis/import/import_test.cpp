#include "analysis/import/import.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <fstream>
#include <ranges>

#include "analysis/import/archive.hpp"
#include "analysis/summary/summary.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "tests/analysis/import/log_pieces.hpp"
#include "tests/support/run_builder.hpp"

namespace crosstalk::logs {
namespace {

using analysis::SummaryRow;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr std::string_view row = "1000000 250000 float sum -1 100.00 10.00 10.00 0 125.00 8.00 8.00 0\n";

std::string seed(const std::string& name) { return read_text_file(SEEDS "/" + name, 1 << 20); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string start(std::string_view program, std::string_view first = "a", std::string_view second = "b") {
  return fmt::format(
      "# Collective test starting: {}_perf\n# Rank 0 Group 0 Pid 1 on {} device 0 [0x00] G\n"
      "# Rank 1 Group 0 Pid 1 on {} device 0 [0x00] G\n{}",
      program, first, second, header);
}

std::string pair_log(std::string_view rows, std::string_view program = "all_reduce") {
  return fmt::format("{}{}{}", start(program), rows, footer);
}

class ImportTest : public testing::Test {
 protected:
  std::filesystem::path save(const std::string& name, std::string_view text) {
    const auto path = folder_.path() / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << text;
    return path;
  }
  std::filesystem::path fresh() { return folder_.path() / fmt::format("run{}", ++runs_); }
  analysis::Run run_of(const std::filesystem::path& path, const Hints& hints = {}) {
    const auto output = fresh();
    import_logs({path}, output, hints);
    return analysis::Run(output);
  }
  std::vector<SummaryRow> rows_of(std::string_view text, const std::string& name = "a.log",
                                  const Hints& hints = {}) {
    return summarise(run_of(save(name, text), hints));
  }
  void expect_refusal(std::string_view text, std::string_view words, const Hints& hints = {}) {
    EXPECT_THAT([&] { rows_of(text, "a.log", hints); },
                ThrowsMessage<InputError>(HasSubstr(std::string(words))));
  }

 private:
  support::TempFolder folder_;
  int runs_ = 0;
};

void expect_figures(const SummaryRow& found, double time_us, double algbw, double busbw) {
  EXPECT_NEAR(found.time_us.value_or(0), time_us, 1e-9 * time_us);
  EXPECT_NEAR(found.algbw_gbps.value_or(0), algbw, 1e-6);
  EXPECT_NEAR(found.busbw_gbps.value_or(0), busbw, 1e-6);
}

std::vector<std::string> statuses(const std::vector<SummaryRow>& rows) {
  std::vector<std::string> found(rows.size());
  std::ranges::transform(rows, found.begin(), &SummaryRow::status);
  return found;
}

TEST_F(ImportTest, KeepsFiguresAsMeansWithTheSizesThatWereAskedFor) {
  const auto rows = rows_of(seed("current.log"));
  ASSERT_EQ(rows.size(), 8);
  expect_figures(rows[6], 104.86, 10.00, 6.67);
  expect_figures(rows[7], 100.00, 10.49, 6.99);
  EXPECT_EQ(rows[6].bytes, 1048560);
  EXPECT_EQ(rows[6].label, "kind=all_gather size=1MiB in_place=false");
  EXPECT_EQ(rows[1].label, "kind=all_gather size=32B in_place=true");
  EXPECT_THAT(rows, Each(AllOf(Field(&SummaryRow::samples, 0), Field(&SummaryRow::p50_us, std::nullopt),
                               Field(&SummaryRow::ranks, 3), Field(&SummaryRow::backend, "imported"))));
}

TEST_F(ImportTest, PassesOverTagsWithinARow) {
  for (const std::string_view tag :
       {"[0] ", "[1,0]<stdout>: ", "[0] a:1:2 [0] NCCL INFO 1 2 3 4\n[0] ",
        "[2025-06-01 10:00:00] a:1:2 [0] NCCL INFO x\n", "[1699.5] [a:1 :0] ucp_ep.c:1 UCX WARN x\n"}) {
    const auto rows = rows_of(pair_log(
        fmt::format("1000000 250000 float sum -1{0} 100.00 10.00 10.00 0{0} 125.00 8.00 8.00 0\n", tag)));
    expect_figures(rows.at(0), 100, 10, 10);
    expect_figures(rows.at(1), 125, 8, 8);
  }
}

TEST_F(ImportTest, RefusesCopiesThatPrintedAtOnce) {
  expect_refusal(start("all_reduce") + pair_log(row) + std::string(row) + std::string(footer),
                 "the test of line 5 ends twice");
}

TEST_F(ImportTest, NamesASplitByTheGroupsOfItsProcesses) {
  const auto label = [&](std::string_view groups, int gpus = 1) {
    std::string text = fmt::format("# Collective test starting: reduce_perf\n# nThread 1 nGpus {}\n", gpus);
    for (const auto [rank, group] : std::views::enumerate(groups))
      text += replaced(gpu_line(static_cast<int>(rank), "a"), "Group 0", fmt::format("Group {}", group));
    return rows_of(fmt::format("{}{}{}{}", text, header, row, footer)).at(0).label;
  };
  EXPECT_THAT(label("3333"), Not(HasSubstr("split")));
  EXPECT_THAT(label("000111"), HasSubstr(" split=div3 "));
  EXPECT_THAT(label("11335577"), HasSubstr(" split=div2 "));
  EXPECT_THAT(label("0123"), HasSubstr(" split=mod4 "));
  EXPECT_THAT(label("0011", 2), HasSubstr(" split=mod2 "));
  EXPECT_THAT(label("01014545"), HasSubstr(" split=and0x5 "));
  EXPECT_THAT(label("0120120"), HasSubstr(" split=mod3 "));
  EXPECT_THAT(label("00220022"), HasSubstr(" split=and0x2 "));
  EXPECT_THAT(label("00110011", 2), HasSubstr(" split=mod2 "));
}

TEST_F(ImportTest, NamesTheTestsOfALogByLineWhereTheyDifferUnseen) {
  const std::string elsewhere = fmt::format("{}{}{}", start("all_reduce", "c", "d"), row, footer);
  const auto rows = rows_of(pair_log(row) + elsewhere + pair_log(row));
  EXPECT_THAT(rows.at(0).label, HasSubstr("log=a.log:1 "));
  EXPECT_THAT(rows.at(2).label, HasSubstr("log=a.log:7 "));
  EXPECT_EQ(rows.at(4).label, rows.at(0).label);
  EXPECT_THAT(rows_of(pair_log(row) + pair_log(row)).at(2).label, Not(HasSubstr("log=")));
}

TEST_F(ImportTest, TellsTheGpusOfOneHostApartByAddress) {
  const auto on = [](std::string_view first, std::string_view second) {
    const std::string text = replaced(replaced(start("all_reduce", "a", "a"), "0x00", first), "0 [0x00]",
                                      fmt::format("1 [{}]", second));
    return fmt::format("{}{}{}", text, row, footer);
  };
  const analysis::Run run = run_of(save("a.log", on("0x1", "0x2") + on("0x2", "0x3") + on("0x3", "0x1")));
  EXPECT_EQ(run.world_size(), 3);
  EXPECT_THAT(run.points().at(2).label, HasSubstr("log=a.log:7 "));
  EXPECT_EQ(run_of(save("b.log", pair_log(row) + replaced(pair_log(row), "0x00", "0x01"))).world_size(), 2);
}

TEST_F(ImportTest, JoinsARowThatNcclInterruptedAndFailsOnlyTheWrongHalf) {
  const auto rows = rows_of(seed("old.log"));
  EXPECT_THAT(statuses(rows), ElementsAre("ok", "ok", "failed", "ok"));
  expect_figures(rows[0], 100, 10.49, 15.73);
  EXPECT_EQ(rows[0].kind, "all_reduce");
  EXPECT_EQ(rows[0].ranks, 4);
  const std::string cut =
      replaced(std::string(row), "-1", "-1elsewhere:1:2 [0] NCCL INFO 1 2 3 4\nNCCL version 2.1.2+cuda\n");
  expect_figures(rows_of(pair_log(cut)).at(1), 125, 8, 8);
}

TEST_F(ImportTest, ReadsJsonAndKeepsNoSecret) {
  const analysis::Run run = run_of(save("r.json", seed("result.json")));
  const auto rows = summarise(run);
  EXPECT_THAT(statuses(rows), ElementsAre("ok", "ok", "failed", "unsupported"));
  expect_figures(rows[0], 14.278386, 0.071717, 0.071717);
  EXPECT_EQ(rows[0].label, "kind=reduce reduction=max root=1 size=1KiB in_place=false");
  EXPECT_EQ(run.world_size(), 4);
  EXPECT_THAT(run.launches().at(0).info,
              AllOf(HasSubstr("NCCL_ALGO"), HasSubstr("2.28.7"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT([&] { rows_of(replaced(seed("result.json"), "hunter2", "hunter2\\q")); },
              ThrowsMessage<InputError>(Not(HasSubstr("hunter2"))));
}

TEST_F(ImportTest, KeepsTheWholeResultsOfJsonThatWasCutOff) {
  const std::string text = seed("result.json");
  EXPECT_THAT(statuses(rows_of(text.substr(0, text.find("3.000000")))), ElementsAre("ok", "ok", "failed"));
  expect_refusal("{\"a\":" + std::string(100'000, '['), "nests deeper");
}

TEST_F(ImportTest, FailedTestsStayFailed) {
  const std::string begun = start("alltoall");
  EXPECT_THAT(statuses(rows_of(begun)), ElementsAre("failed"));
  EXPECT_THAT(rows_of(begun + "8 1 float none -1b: Test NCCL failure x.cu:1 'gone'\n").at(0).reason,
              testing::StartsWith("b: Test NCCL failure"));
  EXPECT_THAT(statuses(rows_of(begun + std::string(row) + pair_log(row))),
              ElementsAre("ok", "ok", "failed", "ok", "ok"));
  EXPECT_THAT(statuses(rows_of(replaced(pair_log(row), "0 OK", "2 FAILED"))),
              ElementsAre("failed", "failed"));
  EXPECT_THAT(statuses(rows_of(replaced(pair_log(row), "10.00 0", "10.00 1e+06"))),
              ElementsAre("failed", "ok"));
  EXPECT_THAT(statuses(rows_of(pair_log(row) + "# Avg bus bandwidth : 9 FAILED\n")),
              ElementsAre("ok", "ok", "failed"));
  EXPECT_THAT(statuses(rows_of(pair_log("", "hypercube"))), ElementsAre("unsupported"));
}

TEST_F(ImportTest, RecoversTimesFromTheBandwidth) {
  const auto rows =
      rows_of(pair_log("16000000000 2000000000 double sum -1 1.6e+07 1.02 1.02 0 9876543 1.62 1.62 0\n"));
  expect_figures(rows[0], 16e6 / 1.02, 1.02, 1.02);
  expect_figures(rows[1], 9876543, 1.62, 1.62);
  const std::string enqueue = replaced(
      pair_log("1000000 250000 float sum -1 3.00 10.00 10.00 0 3.00 0.01 0.01 0\n"), " time", " cputime");
  EXPECT_THAT(statuses(rows_of(enqueue)), ElementsAre("ok", "unsupported"));
  expect_figures(rows_of(enqueue)[0], 100, 10, 10);
}

TEST_F(ImportTest, FollowsTheHeaderForExtraAndBlankColumns) {
  std::string text = pair_log(
      "1000000 125000 float -1 100.00 5.00 5.00 0 1 2 3 4 125.00 4.00 4.00 0 1 2 3 4 2026-01-01 10:00:00\n",
      "hypercube");
  text = replaced(text, "#wrong time algbw busbw #wrong",
                  "#wrong i_min i_max i_p99 i_cv% time algbw busbw #wrong i_min i_max i_p99 i_cv% timestamp");
  expect_figures(rows_of(text).at(1), 125, 4, 4);
}

TEST_F(ImportTest, AsksForWhatTheLogDoesNotTell) {
  const std::string unchecked = "1000000 250000 float sum -1 100.00 10.00 10.00 N/A 100.00 10.00 10.00 N/A\n";
  const std::string nameless = replaced(pair_log(unchecked), "Collective test starting: all_reduce_perf", "");
  expect_refusal(nameless,
                 "a.log:2: the log does not tell which collective it is; give --collective with one of: "
                 "all_reduce, sendrecv");
  expect_refusal(nameless, "not those of gather", {.collective = "gather"});
  EXPECT_EQ(rows_of(nameless, "a.log", {.collective = "sendrecv"})[0].kind, "sendrecv");
  EXPECT_EQ(rows_of(nameless, "My All-Reduce.txt")[0].kind, "all_reduce");
  EXPECT_EQ(rows_of("$ ./sendrecv_perf -b 8\n" + nameless)[0].kind, "sendrecv");
  expect_refusal("built gather_perf\n" + nameless, "give --collective");

  const std::string bare = fmt::format("{}{}{}", header, replaced(unchecked, "sum -1", "none 0"), footer);
  expect_refusal(bare, "give --ranks");
  EXPECT_EQ(rows_of(bare, "a.log", {.ranks = 5})[0].ranks, 5);
  const std::string ring = "1000000 250000 float sum -1 10.00 100.00 175.00 0 10.00 100.00 175.00 0\n";
  EXPECT_EQ(rows_of(fmt::format("{}{}{}", header, ring, footer))[0].ranks, 8);
}

TEST_F(ImportTest, RefusesWhatItWouldMisread) {
  expect_refusal(replaced(pair_log(row), "100.00", "100,00"),
                 "a.log:5: '100,00' is not a time (numbers take no comma)");
  expect_refusal(replaced(pair_log(row), "1000000", "99999999999999999999"), "is not a size");
  expect_refusal(replaced(pair_log(row), " 8.00 0", ""), "the row of line 5 has too few columns");
  expect_refusal(replaced(pair_log(row), "Rank 1", "Rank 9999999"), "past the limit");
  expect_refusal("1 2 3\n", "holds no output of nccl-tests");
}

TEST_F(ImportTest, MakesAPairMatrixOfAFolder) {
  save("logs/ab.log", pair_log(row));
  save("logs/notes.txt", "nothing here");
  save("logs/ça va/bc.log",
       start("all_reduce", "b", "c") + replaced(std::string(row), "100.00", "50.00") + std::string(footer));
  const analysis::Run run = run_of(save("logs/ac.log", start("all_reduce", "a", "c")).parent_path());
  const auto rows = summarise(run);
  EXPECT_THAT(statuses(rows), ElementsAre("ok", "ok", "failed", "ok", "ok"));
  EXPECT_EQ(rows[3].time_us, 50);
  EXPECT_THAT(rows[3].params, HasSubstr(R"("log":"bc.log")"));
  EXPECT_THAT(rows, Each(Field(&SummaryRow::ranks, 2)));
  const analysis::RankTrace c = run.read(2, {});
  EXPECT_EQ(c.header.host, "c");
  EXPECT_EQ(c.ops[0].group_size, 0);
  EXPECT_EQ(c.ops[2].sends_to, "[0]");
  EXPECT_EQ(c.ops[3].receives_from, "[1]");
  EXPECT_THAT(c.batches, ElementsAre(Field(&trace::Batch::point, 3), Field(&trace::Batch::point, 4)));
}

TEST_F(ImportTest, TellsApartGpusThatAreAllDeviceZero) {
  EXPECT_EQ(run_of(save("a.log", start("reduce", "a", "a"))).world_size(), 2);
}

TEST_F(ImportTest, CountsRanksThatTheListLeavesOut) {
  const auto alone = [](std::string_view program, std::string_view rows) {
    return replaced(pair_log(rows, program), "# Rank 1 Group 0 Pid 1 on b device 0 [0x00] G\n", "");
  };
  const std::string of_8 = "1000000 250000 float sum -1 10.00 100.00 175.00 0 10.00 100.00 175.00 0\n";
  EXPECT_EQ(rows_of(alone("all_reduce", of_8))[0].ranks, 8);
  EXPECT_EQ(rows_of(pair_log(of_8))[0].ranks, 8);
  EXPECT_EQ(rows_of(pair_log(row), "a.log", {.ranks = 8})[0].ranks, 2);
  const std::string of_6 = "65440 2728 float none -1 10.00 6.54 5.45 0 10.00 6.54 5.45 N/A\n";
  EXPECT_EQ(rows_of(alone("alltoallv", of_6))[0].ranks, 6);

  const std::string of_64 = "15872 64 float none -1 10.00 1.59 1.56 0 10.00 1.59 1.56 N/A\n";
  expect_refusal(alone("alltoallv", of_64), "give --ranks");
  EXPECT_EQ(rows_of(alone("alltoallv", of_64), "a.log", {.ranks = 64})[0].ranks, 64);
  const auto nameless =
      rows_of(replaced(alone("all_reduce", of_8), "Collective test starting: all_reduce_perf", ""));
  EXPECT_EQ(nameless[0].kind, "all_reduce");
  EXPECT_EQ(nameless[0].ranks, 8);

  const std::string of_many = "1000000 250000 float sum -1 100.00 10.00 19.98 0 100.00 10.00 19.98 0\n";
  expect_refusal(pair_log(of_many), "more than the 2 ranks that it lists; give --ranks");
  EXPECT_EQ(rows_of(pair_log(of_many), "a.log", {.ranks = 1024})[0].ranks, 1024);
  const std::string rooted = replaced(std::string(row), "sum -1", "none 0");
  EXPECT_EQ(rows_of(alone("broadcast", rooted), "a.log", {.ranks = 4})[0].ranks, 4);
  EXPECT_EQ(rows_of(pair_log(rooted, "broadcast"), "a.log", {.ranks = 4})[0].ranks, 2);
}

TEST_F(ImportTest, CountsTheProcessesOfJsonFromALaunchWithoutMpi) {
  const std::string first_only = replaced(seed("result.json"), R"(,
{"rank":2,"group":0,"pid":1,"hostname":"nodeB","device":0,"device_hex":"0000:1b:00","device_info":"Model X"})",
                                          "");
  const auto ranks = [&](const std::string& text, const std::string& variables) {
    const std::string current = replaced(text, R"("version":3)", R"("version":4)");
    return rows_of(replaced(current, R"("NCCL_ALGO=Ring")", variables))[0].ranks;
  };
  EXPECT_EQ(ranks(first_only, R"("NCCL_COMM_ID=a:1","SLURM_NTASKS=9","NCCL_TESTS_COMM_NRANKS=3")"), 6);
  EXPECT_EQ(ranks(first_only, R"("NCCL_COMM_ID=a:1","SLURM_NTASKS=9")"), 18);
  EXPECT_EQ(ranks(first_only, R"("SLURM_NTASKS=9")"), 2);
  EXPECT_EQ(rows_of(replaced(first_only, "NCCL_ALGO=Ring", R"(NCCL_COMM_ID=a:1","SLURM_NTASKS=9)"))[0].ranks,
            2);
  EXPECT_EQ(ranks(seed("result.json"), R"("NCCL_COMM_ID=a:1","SLURM_NTASKS=9")"), 4);
}

TEST_F(ImportTest, KeepsTheFlagsThatChangeWhatATimeMeans) {
  const auto label = [&](const std::string& words) {
    return rows_of(replaced(seed("result.json"), R"("-J")", words + R"(,"-J")"))[0].label;
  };
  EXPECT_THAT(label(R"("-R","1","-D3","--average=3","-R","2","--cta_policy","1")"),
              HasSubstr("flags=-D3,-R2,-a3,-x1 "));
  EXPECT_THAT(label(R"("-dhalf","-r","-1","-a","1","-z","1","--minbytes","8")"), Not(HasSubstr("flags")));
  const std::string heading =
      "_perf\n# nThread 1 nGpus 1 graph: 0 unalign: 3\n# Blocking Enabled: wait (-m), no barrier\n";
  EXPECT_THAT(rows_of(replaced(pair_log(row), "_perf\n", heading))[0].label, HasSubstr("flags=-u3,-z2 "));
}

TEST_F(ImportTest, KeepsTheTuningOfTheCallThatItIsOf) {
  const std::string text = replaced(
      pair_log(replaced(std::string(row), "\n", " 2027-01-08 07:30:11 GEN TREE LL N/A N/A 4 17 512\n")),
      "#wrong\n", "#wrong timestamp impl algo proto kernelVariant sync #channels #warps netChunkSize\n");
  EXPECT_THAT(rows_of(text), ElementsAre(Field(&SummaryRow::detail, "algorithm=TREE channels=4 protocol=LL"),
                                         Field(&SummaryRow::detail, "")));
}

TEST_F(ImportTest, ReadsAlltoallvAsItRoundsAndInterruptsItsRows) {
  const std::string summary = "# NCCL_TESTS_ALLTOALLV_PRINT_SUMMARY: nranks=6\n#   rank=0 send_bytes=4000\n";
  const auto rows = rows_of(
      fmt::format("# Collective test starting: alltoallv_perf\n# nThread 1 minBytes 4096 step: 2(factor)\n{0}"
                  "4000 168 float none -1{1} 10.00 0.40 0.33 0{1} 20.00 0.20 0.17 N/A\n{2}",
                  header, summary, footer));
  ASSERT_EQ(rows.size(), 2);
  expect_figures(rows[1], 20, 0.2, 0.17);
  EXPECT_EQ(rows[0].label, "kind=alltoallv size=4KiB in_place=false");
}

TEST_F(ImportTest, KeepsTheFailureOfAProcessThatIsNotTheFirst) {
  EXPECT_THAT(statuses(rows_of(gpu_line(1, "b") + "b: Test NCCL failure common.cu:1 'x'\n")),
              ElementsAre("failed"));
}

TEST_F(ImportTest, NeverWritesOverARun) {
  const auto output = fresh();
  import_logs({save("a.log", pair_log(row))}, output);
  const std::string id = analysis::Run(output).run_id();
  EXPECT_THAT([&] { import_logs({save("a.log", seed("current.log"))}, output); },
              ThrowsMessage<InputError>(HasSubstr("already holds a run")));
  EXPECT_EQ(analysis::Run(output).run_id(), id);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(output), {}), 2);
}

std::vector<std::int64_t> durations_in(const std::string& text) {
  Archive archive;
  for (const auto& test : read_log(text, "log"))
    archive.add(test, identify(test, "all_gather", {.ranks = 3}), "");
  std::vector<std::int64_t> durations;
  if (archive.ranks() == 0) return durations;
  for (const trace::Batch& batch : archive.own_rows(0).batches) durations.push_back(batch.duration_ns);
  return durations;
}

TEST(TextLog, PrefixesAndOtherOutputChangeNothing) {
  const std::string clean = seed("current.log");
  const auto expected = durations_in(clean);
  ASSERT_EQ(expected.size(), 8);
  EXPECT_TRUE(rc::check([&] {
    const std::string prefix = *rc::gen::element<std::string>(
        "", "    ", "\t", " 0: ", "[1,0]<stdout>:", "[0] ", "node7: ", "2026-01-01T00:00:00.1Z ", "> ");
    std::string text;
    for (const std::string_view line : split(clean, '\n')) {
      text += prefix + std::string(*rc::gen::arbitrary<bool>() ? line : trim(line)) + "\n";
      text +=
          *rc::gen::element<std::string>("", "\n", "nodeA:1:1 [0] NCCL INFO Channel 00/02 : 0 1 2 3 float\n",
                                         "4 8.12 16 32\n", "| 0 NVIDIA On |\n", "# Size Latency\n");
    }
    RC_ASSERT(durations_in(text) == expected);
  }));
}

TEST(TextLog, NoBreakSpacesAreSpaces) {
  const std::string clean = seed("current.log");
  EXPECT_EQ(durations_in(fmt::to_string(fmt::join(split(clean, ' '), "\u00A0"))), durations_in(clean));
}

TEST(TextLog, ALogCutAnywhereGivesOnlyRightTimes) {
  const std::string clean = seed("current.log");
  const auto expected = durations_in(clean);
  for (std::size_t size = clean.find("1.25"); size < clean.size(); size += 3) {
    const auto found = durations_in(clean.substr(0, size));
    ASSERT_LE(found.size(), expected.size());
    EXPECT_TRUE(std::equal(found.begin(), found.end(), expected.begin())) << size;
  }
}

}  // namespace
}  // namespace crosstalk::logs
