#include "analysis/summary/run.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "analysis/summary/filter.hpp"
#include "core/error.hpp"
#include "tests/support/run_builder.hpp"
#include "trace/writer.hpp"

namespace crosstalk::analysis {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Folder : public testing::Test {
 protected:
  Folder() {
    builder.add(
        {.params = R"({"size":1024,"via":"mpi","wait":"500us"})", .ops = {support::compute("a", 10)}});
    builder.add({.params = R"({"size":4194304,"via":"p2p","wait":"1ms"})",
                 .ops = {support::compute("a.0", 10), support::collective("b", 8, 10)}});
    builder.add({.scenario = "other", .ops = {support::compute("c", 10)}});
    builder.write(folder);
  }

  void expect_refusal(const std::string& first, const std::string& second) const {
    EXPECT_THAT([&] { analysis::Run{folder}; },
                ThrowsMessage<InputError>(AllOf(HasSubstr(first), HasSubstr(second))));
  }

  [[nodiscard]] std::vector<std::string> ops_where(const SummaryFilter& filter) const {
    std::vector<std::string> names;
    for (const SummaryRow& row : summarise_where(analysis::Run(folder), filter)) names.push_back(row.op);
    return names;
  }

  support::TempFolder temporary;
  std::filesystem::path folder = temporary.path();
  support::RunBuilder builder{4};
};

TEST_F(Folder, AWholeRunHasNothingToWarnOf) {
  std::ofstream(folder / "notes.txt") << "other files are no concern";
  const analysis::Run run(folder);
  EXPECT_TRUE(run.complete());
  EXPECT_EQ(run.ranks().size(), 4);
  EXPECT_EQ(run.points().size(), 3);
  EXPECT_EQ(run.op_rows(1).begin, 1);
  EXPECT_EQ(run.ops_of(1).back().name, "b");
}

TEST_F(Folder, NamesWhatAKilledRunLacksAndSummarisesTheRest) {
  std::filesystem::remove(trace::rank_path(folder, 2));
  trace::Writer(folder, builder.header(0), 1).publish(false);
  const analysis::Run run(folder);
  EXPECT_FALSE(run.complete());
  EXPECT_EQ(run.lead().header.rank, 1);
  EXPECT_THAT(run.warnings(), ElementsAre(HasSubstr("not ended on rank 0"), HasSubstr("missing for rank 2"),
                                          HasSubstr("last points are missing for rank 0")));
  const std::vector<SummaryRow> rows = summarise(run);
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows.front().ranks_present, 3);
  EXPECT_EQ(rows.back().ranks_present, 2);
  EXPECT_EQ(rows.back().ranks, 4);
  EXPECT_EQ(rows.back().time_us, 0.01);
}

TEST_F(Folder, NeverMixesRuns) {
  builder.run_id = "stranger";
  support::write_trace(folder, builder.header(3), builder.rows(3));
  expect_refusal("rank-00003.h5", "stranger");
}

TEST_F(Folder, RefusesARankThatIsThereTwice) {
  std::filesystem::copy(folder / "rank-00001.h5", folder / "rank-00001 (copy).h5");
  expect_refusal("rank-00001 (copy).h5", "both hold rank 1");
}

TEST_F(Folder, RefusesWhatIsNoRun) {
  std::ofstream(folder / "rank-00002.h5") << "text";
  expect_refusal("rank-00002.h5", "cannot open");
  folder /= "empty";
  expect_refusal("empty", "No such file");
  std::filesystem::create_directory(folder);
  expect_refusal("empty", "no rank-*.h5");
}

TEST_F(Folder, RefusesARankThatDisagreesWithTheOthers) {
  const auto refuses = [&](const std::string& cause, auto spoil) {
    trace::Rows rows = builder.rows(2);
    spoil(rows);
    support::write_trace(folder, builder.header(2), rows);
    EXPECT_THAT([&] { summarise(analysis::Run(folder)); },
                ThrowsMessage<InputError>(AllOf(HasSubstr("rank-00002.h5: damaged"), HasSubstr(cause))));
  };
  refuses("batches of point 2", [](trace::Rows& rows) { rows.batches.pop_back(); });
  refuses("ops of point 0", [](trace::Rows& rows) { rows.ops[1].point = 0; });
  refuses("iteration 4000000000", [](trace::Rows& rows) { rows.events[5].iteration = 4'000'000'000; });
}

TEST_F(Folder, VisitsRanksInOrderAndPassesOnAFailure) {
  const analysis::Run run(folder);
  std::vector<int> ranks;
  const auto visitor = [&](RankTrace& rank) {
    if (rank.header.rank == 3) throw RunError("from the visitor");
    ranks.push_back(rank.header.rank);
    EXPECT_EQ(rank.events.size(), 200);
  };
  EXPECT_THROW(run.visit({{"events"}, {1, 2}}, visitor), RunError);
  EXPECT_THAT(ranks, ElementsAre(0, 1, 2));
}

TEST_F(Folder, WindowsGiveTheSameSamplesAsTheWhole) {
  const analysis::Run run(folder);
  EXPECT_THAT(run.windows(300), ElementsAre(testing::FieldsAre(0, 2), testing::FieldsAre(2, 3)));
  EXPECT_EQ(run.windows(1).size(), 3);
  EXPECT_EQ(read_samples(run, {1, 2}).at(0).ops.at(1).slowest_ns,
            read_samples(run).at(1).ops.at(1).slowest_ns);
}

TEST_F(Folder, FiltersTakeValuesAsUsersTypeThem) {
  for (const char* where :
       {"size=4M", "size=4194304", "size = 4 mib", "via=P2P", "wait=1000us", "size=7,4MiB"}) {
    EXPECT_THAT(ops_where({.where = {where}}), ElementsAre("a.0", "b")) << where;
  }
  EXPECT_THAT(ops_where({.ops = {"a"}}), ElementsAre("a", "a.0"));
  EXPECT_THAT(ops_where({.ops = {"all_reduce"}}), ElementsAre("b"));
  EXPECT_THAT(ops_where({.scenarios = {"other"}, .ranks = {1, 3}}), ElementsAre("c", "c"));
}

TEST(SameValue, IgnoresSpellingButNotFractions) {
  EXPECT_TRUE(same_value("4096", "4 KiB"));
  EXPECT_TRUE(same_value("10m", "600s"));
  EXPECT_TRUE(same_value("0", "0ns"));
  EXPECT_TRUE(same_value(".50", "0.5"));
  EXPECT_TRUE(same_value("-1.0", "-1"));
  EXPECT_FALSE(same_value("-1", "1"));
  EXPECT_TRUE(same_value("Tree", "tree"));
  EXPECT_FALSE(same_value("0.25", "0.5"));
  EXPECT_FALSE(same_value("1", "1.5"));
  EXPECT_FALSE(same_value("1000", "1us"));
}

TEST_F(Folder, AFilterThatLeavesNothingIsAnError) {
  const auto refuses = [&](const SummaryFilter& filter, const std::string& message) {
    EXPECT_THAT([&] { return ops_where(filter); }, ThrowsMessage<InputError>(HasSubstr(message)));
  };
  refuses({.scenarios = {"othr"}}, "did you mean 'other'");
  refuses({.where = {"sise=4M"}}, "no parameter 'sise'");
  refuses({.where = {"size"}}, "NAME=VALUE");
  refuses({.where = {"size=4M", "via=mpi"}}, "no row passes");
}

TEST(RankLists, AreReadAndWrittenAsStretches) {
  EXPECT_THAT(parse_ranks("7, 0-2,1", 8), ElementsAre(0, 1, 2, 7));
  for (const char* bad : {"8", "3-1", "-1", "", "a", "0-99999999999"})
    EXPECT_THROW(parse_ranks(bad, 8), InputError) << bad;
  EXPECT_EQ(format_ranks(std::vector{0, 1, 2, 7}), "0-2, 7");
  EXPECT_EQ(format_ranks(std::vector{0, 2, 4, 6, 8, 10, 12, 14, 16, 17}),
            "0, 2, 4, 6, 8, 10, 12, 14 and 2 more");
}

TEST(ClockMap, InterpolatesWithinALaunchAndHoldsOutside) {
  const std::vector<trace::Clock> rows{{1000, 50, 5, 0}, {3000, 250, 9, 0}, {2000, -7777, 1, 1}};
  const ClockMap clock(rows, 0);
  EXPECT_EQ(clock.common_ns(0), 50);
  EXPECT_EQ(clock.common_ns(1500), 1600);
  EXPECT_EQ(clock.common_ns(9000), 9250);
  EXPECT_EQ(clock.error_ns(1500), 9);
  EXPECT_EQ(ClockMap(rows, 1).common_ns(1500), 1500 - 7777);
  EXPECT_FALSE(ClockMap(rows, 2).known());
}

}  // namespace
}  // namespace crosstalk::analysis
