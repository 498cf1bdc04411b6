#include "analysis/compare/compare.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "analysis/compare/launches.hpp"
#include "analysis/import/import.hpp"
#include "core/error.hpp"
#include "tests/support/run_builder.hpp"

namespace crosstalk::compare {
namespace {

using support::PointSpec;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

PointSpec sum(int size, std::int64_t ns, const std::string& status = "ok") {
  PointSpec point{.params = fmt::format(R"({{"size":{}}})", size),
                  .label = fmt::format("size={}", size),
                  .ops = {support::collective("sum", size, ns)},
                  .batches = 6,
                  .iterations = 1,
                  .status = status};
  point.ops[0].op.args = R"({"type":"float","reduction":"sum","root":0,"in_place":false})";
  return point;
}

PointSpec with_hops(PointSpec point, int hops) {
  point.params.insert(1, fmt::format(R"("hops":{},)", hops));
  return point;
}

class CompareTest : public testing::Test {
 protected:
  using Edit = std::function<void(trace::Header&, trace::Rows&)>;

  std::string save(const std::string& name, const std::vector<PointSpec>& points, const Edit& edit = {},
                   int ranks = 2) {
    support::RunBuilder builder(ranks);
    builder.run_id = name;
    for (const PointSpec& point : points) builder.add(point);
    builder.write(path(name), edit);
    return path(name);
  }
  [[nodiscard]] std::string path(const std::string& name) const { return folder_.path() / name; }

  static Comparison between(const std::string& base, const std::string& next) {
    return compare_runs(open_runs({&base, 1}), open_runs({&next, 1}), 0.05);
  }
  static std::vector<std::string_view> verdicts(const Comparison& comparison) {
    std::vector<std::string_view> names;
    names.reserve(comparison.entries.size());
    for (const Entry& entry : comparison.entries) names.push_back(outcome_name(entry.outcome));
    return names;
  }

 private:
  support::TempFolder folder_;
};

TEST_F(CompareTest, JudgesEachPointAndStatus) {
  const Comparison comparison =
      between(save("a", {sum(1, 1000), sum(2, 1000), sum(3, 1000), sum(4, 1000), sum(5, 1, "failed"),
                         sum(6, 1, "failed"), sum(7, 1, "unsupported"), sum(8, 1000)}),
              save("b", {sum(9, 1000), sum(1, 1010), sum(2, 1200), sum(3, 800), sum(4, 1000, "failed"),
                         sum(5, 1000), sum(6, 1, "failed"), sum(7, 1, "unsupported")}));
  EXPECT_THAT(verdicts(comparison), ElementsAre("same", "slower", "faster", "now fails", "now passes",
                                                "fails", "unsupported", "only in base", "only in new"));
  EXPECT_NEAR(comparison.entries[1].judgement.value_or(Judgement()).change, 0.2, 1e-9);
  EXPECT_TRUE(comparison.regressed());
  EXPECT_THAT(comparison.caveats, testing::Contains(HasSubstr("One launch a side")));
  EXPECT_THAT(comparison_junit(comparison), HasSubstr(R"(tests="9" failures="2" errors="0" skipped="4")"));
}

TEST_F(CompareTest, APointThatNoLongerRunsIsARegression) {
  const std::string base = save("a", {sum(1, 1000), sum(2, 1000)});
  const Comparison one = between(base, save("b", {sum(1, 1000), sum(2, 1, "unsupported")}));
  EXPECT_THAT(verdicts(one), ElementsAre("same", "now fails"));
  EXPECT_TRUE(one.regressed());
  const Comparison all = between(base, save("c", {sum(1, 1, "unsupported"), sum(2, 1, "unsupported")}));
  EXPECT_THAT(verdicts(all), ElementsAre("now fails", "now fails"));
}

TEST_F(CompareTest, NotesAnotherMatrixWithTheSameTotals) {
  const auto traffic = [](const char* matrix) {
    PointSpec point = sum(8, 1000);
    point.ops[0].op.kind = "alltoallv";
    point.ops[0].op.args = fmt::format(R"({{"matrix":{}}})", matrix);
    return point;
  };
  const std::string base = save("a", {traffic("[[8,0],[0,8]]")});
  EXPECT_EQ(between(base, save("b", {traffic("[[8,0],[0,8]]")})).entries.at(0).note, "");
  EXPECT_THAT(between(base, save("c", {traffic("[[0,8],[8,0]]")})).entries.at(0).note,
              HasSubstr("other bytes"));
}

TEST_F(CompareTest, NotesOtherChunksOfAnyOpThatCommunicates) {
  const auto step = [](int chunks) {
    PointSpec point = sum(8, 1000);
    point.ops[0].op.kind = "exchange";
    point.ops[0].op.args = fmt::format(R"({{"chunks":{}}})", chunks);
    point.ops[0].op.name = "halo";
    point.ops.push_back(support::collective("beside", 8, 1000));
    return point;
  };
  EXPECT_EQ(between(save("a", {step(1)}), save("b", {step(64)})).entries.at(0).note,
            "halo: chunks=1 -> chunks=64");
}

TEST_F(CompareTest, ANewOrRenamedOpIsNoChangeOfMethod) {
  const auto step = [&](const std::string& run, const std::string& second, int chunks) {
    PointSpec point = sum(8, 1000);
    point.ops.push_back(support::collective(second, 8, 1000));
    point.ops[1].op.args = fmt::format(R"({{"chunks":{}}})", chunks);
    return save(run, {point});
  };
  const std::string base = step("base", "halo", 1);
  EXPECT_EQ(between(save("lone", {sum(8, 1000)}), base).entries.at(0).note, "other bytes, elements or flops");
  EXPECT_EQ(between(base, step("renamed", "edges", 1)).entries.at(0).note, "");
  EXPECT_EQ(between(base, step("changed", "edges", 4)).entries.at(0).note, "chunks=1 -> chunks=4");
}

TEST_F(CompareTest, AnEvenAlltoallvIsOtherWorkThanASkewedOne) {
  const auto saved = [&](const std::string& scenario, double skew) {
    PointSpec point = sum(8, 1000);
    point.scenario = scenario;
    point.ops[0].op.kind = "alltoallv";
    point.ops[0].op.args = fmt::format(R"({{"in_place":false,"skew":{}}})", skew);
    return save(scenario, {point});
  };
  const std::string even = saved("even", 0);
  EXPECT_THAT(verdicts(between(even, saved("alike", 0))), ElementsAre("same"));
  const std::string skewed = saved("skewed", 1);
  EXPECT_THAT([&] { between(even, skewed); }, ThrowsMessage<InputError>(HasSubstr("different work")));
}

TEST_F(CompareTest, RunsInsideARunsFolderCountToo) {
  const std::string outer = save("a", {sum(1, 1000)});
  save("a/2", {sum(1, 1000)});
  EXPECT_EQ(open_runs({&outer, 1}).size(), 2);
}

TEST_F(CompareTest, RefusesRunsThatShareNoPoint) {
  const std::string base = save("a", {sum(1, 1000)});
  EXPECT_THAT([&] { between(base, save("b", {sum(2, 1000)})); },
              ThrowsMessage<InputError>(HasSubstr("share no point")));
  EXPECT_THAT([&] { between(base, save("c", {sum(1, 1000)}, {}, 3)); },
              ThrowsMessage<InputError>(HasSubstr("on 3 ranks")));
  const std::string ring = save("ring", {with_hops(sum(1, 1000), 1)});
  EXPECT_THAT([&] { between(ring, save("d", {with_hops(sum(1, 1000), 2)})); },
              ThrowsMessage<InputError>(HasSubstr("Those two differ in hops (1 and 2).")));
  PointSpec renamed = sum(1, 1000);
  renamed.scenario = "copy";
  renamed.ops[0].op.kind = "spin";  // a collective would find its partner in any scenario
  EXPECT_THAT([&] { between(base, save("e", {renamed})); },
              ThrowsMessage<InputError>(HasSubstr("give both files one name")));
}

TEST_F(CompareTest, MatchesWithoutAParameterThatOneSideLacks) {
  PointSpec heavier = with_hops(sum(3, 4000), 64);
  heavier.ops[0].op.alg_bytes *= 4;
  const std::string old = save("old", {sum(1, 1000), sum(2, 1000), sum(3, 1000), sum(4, 1000)});
  const std::string gained = save("new", {with_hops(sum(1, 1000), 64), with_hops(sum(2, 2000), 64), heavier,
                                          with_hops(sum(4, 1000), 8), with_hops(sum(4, 1000), 9)});
  const Comparison comparison = between(old, gained);
  EXPECT_THAT(verdicts(comparison),
              ElementsAre("same", "slower", "different work", "only in base", "only in new", "only in new"));
  EXPECT_THAT(comparison.caveats,
              testing::Contains(HasSubstr("without the parameter hops=64 (not in " + old)));
  EXPECT_THAT(comparison.caveats, testing::Contains(HasSubstr("differ only in the parameter hops=8,9")));
  EXPECT_EQ(verdicts(between(gained, old)).at(1), "faster");
}

TEST_F(CompareTest, TheParametersOfCasesThatOneRunDidNotMeasureGetNoNote) {
  const std::string whole = save("whole", {sum(1, 1000), with_hops(sum(2, 1000), 8),
                                           with_hops(sum(2, 1000), 9), with_hops(sum(3, 1000), 8)});
  const Comparison comparison = between(whole, save("part", {sum(1, 1000)}));
  EXPECT_THAT(verdicts(comparison), ElementsAre("same", "only in base", "only in base", "only in base"));
  EXPECT_THAT(comparison.caveats, testing::Each(testing::Not(HasSubstr("hops"))));
}

TEST_F(CompareTest, LaunchesWithOtherValuesAreNotMerged) {
  save("new/1", {with_hops(sum(1, 1000), 1)});
  save("new/2", {with_hops(sum(1, 1000), 2)});
  EXPECT_THAT([&] { between(save("old", {sum(1, 1000)}), path("new")); },
              ThrowsMessage<InputError>(HasSubstr("hops=1,2")));
}

TEST_F(CompareTest, AFolderOfRunsIsSeveralLaunches) {
  save("base/1", {sum(1, 800)});
  save("base/2", {sum(1, 1250)});
  const Comparison comparison = between(path("base"), save("new", {sum(1, 1200)}));
  EXPECT_THAT(verdicts(comparison), ElementsAre("too noisy"));
  EXPECT_THAT(comparison_table(comparison),
              testing::AllOf(HasSubstr("\nToo noisy to tell at"), HasSubstr("add launches")));
  EXPECT_NEAR(comparison.entries[0].judgement.value_or(Judgement()).base, 1.0, 1e-9);
  std::filesystem::copy(path("base/1"), path("base/3"));
  EXPECT_THAT([&] { between(path("base"), path("new")); },
              ThrowsMessage<InputError>(HasSubstr("the same run")));
}

TEST_F(CompareTest, AHangFailsTheGateButAStopDoesNot) {
  const auto ended_by = [](const std::string& cause) {
    return [cause](trace::Header& header, trace::Rows& rows) {
      header.complete = false;
      if (!cause.empty()) rows.stalls.push_back({.cause = cause});
    };
  };
  const std::string base = save("a", {sum(1, 1000), sum(2, 1000)});
  EXPECT_THAT(verdicts(between(base, save("hung", {sum(1, 1000)}, ended_by("timeout")))),
              ElementsAre("same", "only in base", "now fails"));
  EXPECT_TRUE(between(base, save("killed", {}, ended_by(""))).regressed());
  EXPECT_FALSE(between(base, save("stopped", {sum(1, 1000)}, ended_by("stopped"))).regressed());
}

TEST_F(CompareTest, NamesWhatChangedOnAnyRank) {
  const auto with = [](const std::string& driver, const std::string& environment) {
    return [=](trace::Header& header, trace::Rows& rows) {
      rows.launches[0].info = fmt::format(R"({{"versions":{{"driver":"{}"}},"environment":{{{}}}}})",
                                          header.rank == 1 ? driver : "550", environment);
    };
  };
  const Comparison comparison =
      between(save("a", {sum(1, 1000)}, with("550", R"("SLURM_JOB_ID":"1")")),
              save("b", {sum(1, 1000)}, with("580", R"("SLURM_JOB_ID":"2","NCCL_ALGO":"Tree")")));
  EXPECT_THAT(comparison.changes, ElementsAre(testing::FieldsAre("environment.NCCL_ALGO", "", "Tree"),
                                              testing::FieldsAre("versions.driver", "550", "580, 550")));
  EXPECT_FALSE(comparison.regressed());
}

TEST_F(CompareTest, SaysWhenTheMethodChanged) {
  PointSpec before = sum(1, 1000);
  PointSpec after = before;
  before.ops[0].op.detail = R"({"path":"host memory"})";
  after.ops[0].op.detail = R"({"path":"peer memory"})";
  EXPECT_EQ(between(save("a", {before}), save("b", {after})).entries.at(0).note,
            "path=host memory -> path=peer memory");
}

PointSpec beside_a_load(PointSpec point, int passes, bool isolate) {
  trace::Op& load = point.ops.emplace_back(support::compute("load", std::int64_t{passes} * 1000)).op;
  load.args = R"({"match":"sum"})";
  load.detail = fmt::format(R"({{"passes":"{}"}})", passes);
  point.isolate = isolate;
  return point;
}

TEST_F(CompareTest, JudgesOnlyWhatAMatchedLoadLeavesFixed) {
  const Comparison comparison =
      between(save("a", {beside_a_load(sum(1, 1000), 2, true), beside_a_load(sum(2, 1000), 2, true),
                         beside_a_load(sum(3, 1000), 2, false), beside_a_load(sum(4, 3000), 2, false)}),
              save("b", {beside_a_load(sum(1, 1000), 9, true), beside_a_load(sum(2, 2000), 4, true),
                         beside_a_load(sum(3, 1000), 9, false), beside_a_load(sum(4, 6000), 2, false)}));
  EXPECT_THAT(verdicts(comparison), ElementsAre("same", "slower", "different work", "slower"));
  EXPECT_EQ(comparison.entries.at(0).name, "size=1 (comm alone)");
}

TEST_F(CompareTest, DoesNotPassRunsThatShareNoWork) {
  const std::string base = save("a", {beside_a_load(sum(1, 1000), 2, false)});
  const std::string next = save("b", {beside_a_load(sum(1, 1000), 9, false)});
  EXPECT_THAT([&] { between(base, next); }, ThrowsMessage<InputError>(HasSubstr("set `passes`")));
}

TEST_F(CompareTest, MatchesALogWithARunByWhatWasMeasured) {
  const auto imported = [&](const std::string& name, std::string_view rest) {
    std::ofstream(path(name + ".log"))
        << "# Collective test starting: all_reduce_perf\n# Rank 0 Pid 1 on a device 0 [0x00] G\n# Rank 1 Pid "
           "1 on a device 1 [0x01] G\n"
           "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
        << rest;
    logs::import_logs({path(name + ".log")}, path(name));
    return path(name);
  };
  const std::string log = imported(
      "log", "4096 1024 float sum -1 10.00 0.41 0.41 0 30.00 0.14 0.14 0\n# Out of bounds values : 0 OK\n");
  const std::string run = save("run", {sum(4096, 20'000), sum(8192, 10'000)});
  const Comparison comparison = between(log, run);
  EXPECT_THAT(verdicts(comparison), ElementsAre("slower", "only in base", "only in new"));
  EXPECT_EQ(comparison.entries[0].note, "via=nccl -> via=mpi");
  const std::string dead = imported("dead", "");
  EXPECT_TRUE(between(run, dead).regressed());
  EXPECT_FALSE(between(dead, imported("dead-again", "")).regressed());
}

TEST_F(CompareTest, ARootTellsApartOnlyTheCollectivesThatHaveOne) {
  const auto with_roots = [&](const std::string& kind) {
    std::vector<std::string> runs;
    for (const int root : {0, 1}) {
      PointSpec point = sum(4096, 10'000);
      point.scenario = fmt::format("from-{}", root);
      point.ops[0].op.kind = kind;
      point.ops[0].op.args = fmt::format(R"({{"root":{},"in_place":false}})", root);
      runs.push_back(save(fmt::format("{}-{}", kind, root), {point}));
    }
    return between(runs[0], runs[1]).entries.size();
  };
  EXPECT_EQ(with_roots("all_reduce"), 1);
  EXPECT_THROW(with_roots("pingpong"), InputError);
}

TEST(Junit, TextStaysText) {
  const Comparison comparison{
      .entries = {
          {.scenario = "<a>&\"", .name = "x\x01\xff\uFFFFé", .outcome = Outcome::broken, .note = "]]>"}}};
  EXPECT_THAT(
      comparison_junit(comparison),
      HasSubstr(
          "classname=\"&#60;a&#62;&#38;&#34;\" name=\"x \uFFFDé\"><failure message=\"now fails: ]]&#62;\">"));
}

}  // namespace
}  // namespace crosstalk::compare
