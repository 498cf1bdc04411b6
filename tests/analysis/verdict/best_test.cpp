#include <fmt/format.h>

#include "tests/analysis/verdict/study.hpp"

namespace crosstalk::support {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* best_way = R"("kind":"best","axis":["way"],"margin":0.05)";
constexpr const char* confirmed_way = R"("kind":"best","axis":["way"],"margin":0.05,"confirm":2)";

TEST(Best, NamesTheWinnerForEachValueOfTheOtherAxes) {
  Study study(2);
  study.add("way=a size=1", {compute("work", 100 * us)}).add("way=a size=2", {compute("work", 200 * us)});
  study.add("way=b size=1", {compute("work", 75 * us)}).add("way=b size=2", {compute("work", 300 * us)});
  const auto verdict = study.verdict(best_way);
  EXPECT_THAT(verdict.answers, ElementsAre("For size=1: way=b", "For size=2: way=a"));
  EXPECT_THAT(verdict, says("way=b wins: 25% less time than way=a"));
  EXPECT_THAT(verdict, says("nothing beats way=a; the slowest takes 1.50x as long"));
  EXPECT_THAT(verdict, says("mostly from compute on the critical path: 75 us instead of 100 us"));
}

TEST(Best, EqualTimesAreNoDifferenceWhateverTheNoiseDraws) {
  for (std::uint64_t seed = 0; seed < 15; seed += 3) {
    Study study;
    for (std::uint64_t way = 0; way < 3; ++way) {
      study.add(fmt::format("way={}", way), {compute("work", noisy(100 * us, 0.1, seed + way))});
    }
    EXPECT_THAT(study.verdict(confirmed_way).answers, ElementsAre("In this run: no difference"));
    EXPECT_THAT(analysis::follow_ups(study.run(confirmed_way), "test"), IsEmpty());
  }
}

TEST(Best, SaysWhenTheWinnerDoesLessWork) {
  Study halved(2);
  halved.add("way=a", {collective("sum", 4000, 100 * us)}).add("way=b", {collective("sum", 1000, 50 * us)});
  EXPECT_THAT(halved.verdict(best_way), says("way=b has 25% of the bytes of way=a"));
  Study divided(2);
  divided.add("way=a", {collective("sum", 4000, 100 * us)});
  divided.add("way=b", {collective("sum", 2000, 25 * us), collective("rest", 2000, 25 * us)});
  EXPECT_THAT(divided.verdict(best_way), AllOf(says("way=b wins"), Not(says("less work"))));
}

TEST(Best, SaysWhenALeadingDefaultDoesLessWork) {
  Study study(2);
  study.add("way=a", {collective("sum", 1000, 50 * us)}).add("way=b", {collective("sum", 4000, 100 * us)});
  EXPECT_THAT(study.verdict(best_way), says("way=a has 25% of the bytes of way=b"));
}

TEST(Best, WorkIsThatOfOneDevice) {
  Study study(2);
  study.add("way=a", {only_on(0, collective("sum.0", 1000, 100 * us)),
                      only_on(1, collective("sum.1", 1000, 100 * us))});
  study.add("way=b", {collective("sum", 1000, 50 * us)});
  EXPECT_THAT(study.verdict(best_way), AllOf(says("way=b wins"), Not(says("less work"))));
}

TEST(Best, AnOpCountsWithItsCopiesAndInItsSlowestGroup) {
  const std::string by_op = fmt::format(R"({},"op":"x")", best_way);
  Study copies;
  copies.add("way=a", {compute("x", 400 * us)})
      .add("way=b", {compute("x.0", 100 * us), compute("x.1", 100 * us)});
  EXPECT_THAT(copies.verdict(by_op), says("way=b wins: 50%"));
  Study staggered(2);
  staggered.add("way=a", {compute("x", 100 * us)});
  staggered.add("way=b", {only_on(0, compute("x.0", 100 * us)), only_on(1, compute("x.1", 100 * us))});
  EXPECT_THAT(staggered.verdict(by_op), says("there is no difference"));
  Study groups(4);
  groups.add("way=a", {in_pairs(collective("x", 8, [](At at) { return at.rank < 2 ? 10 * us : 400 * us; }))});
  groups.add("way=b", {collective("x", 8, 100 * us)});
  EXPECT_THAT(groups.verdict(by_op), says("way=b wins: 75%"));
}

TEST(Best, CopiesAddUpOnEachDeviceBeforeTheSlowestIsTaken) {
  const auto slow_on = [](int rank) { return [=](At at) { return at.rank == rank ? 90 * us : 10 * us; }; };
  Study study(2);
  study.add("way=a", {compute("x", 400 * us)});
  study.add("way=b", {compute("x.0", slow_on(0)), compute("x.1", slow_on(1))});
  EXPECT_THAT(study.verdict(fmt::format(R"({},"op":"x")", best_way)), says("way=b wins: 75%"));
}

TEST(Best, AStaggeredChainsBytesAreThoseOfItsLinks) {
  // Of three devices, d sends to d + 1 in the passes d to d + count - 1.
  const auto chain = [](int count, std::int64_t ns) {
    std::vector<OpSpec> passes;
    for (int pass = 0; pass <= count; ++pass) {
      const auto sends = [=](int rank) {
        return rank >= 0 && rank < 2 && rank <= pass && pass < rank + count;
      };
      OpSpec op = collective(fmt::format("x.{}", pass), 4000 / count,
                             [=](At at) { return sends(at.rank) || sends(at.rank - 1) ? ns : -1; });
      op.on_rank = [=](int rank, trace::Op& row) {
        row.sends_to = sends(rank) ? fmt::format("[{}]", rank + 1) : "[]";
        row.receives_from = sends(rank - 1) ? fmt::format("[{}]", rank - 1) : "[]";
      };
      passes.push_back(op);
    }
    return passes;
  };
  Study study(3);
  study.add("way=a", chain(1, 400 * us)).add("way=b", chain(4, 100 * us));
  EXPECT_THAT(study.verdict(best_way), AllOf(says("way=b wins"), Not(says("less work"))));
}

TEST(Best, ATieForFirstIsSaidAsATie) {
  Study study;
  study.add("way=a", {compute("work", 100 * us)}).add("way=b", {compute("work", 75 * us)});
  study.add("way=c", {compute("work", 74 * us)});
  EXPECT_THAT(study.verdict(best_way), says("way=b ties for first with way=c: 25% less time than way=a"));
}

TEST(Best, TooFewSamplesGiveNoWinner) {
  Study study;
  study.add({.label = "way=a", .ops = {compute("work", 100 * us)}, .batches = 5});
  study.add({.label = "way=b", .ops = {compute("work", 50 * us)}, .batches = 5});
  EXPECT_THAT(study.verdict(best_way).answers, ElementsAre("In this run: too noisy to tell"));
}

TEST(Best, TheGainComesFromTheFreshMeasurementsAlone) {
  Study study;
  study.add("way=a", {compute("work", 100 * us)}).add("way=b", {compute("work", 50 * us)});
  const auto wanted = ElementsAre(R"({"way":"a"})", R"({"way":"b"})", R"({"way":"a"})", R"({"way":"b"})");
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(analysis::follow_ups(study.run(confirmed_way), "test"), wanted);
    EXPECT_THAT(study.verdict(confirmed_way).answers, ElementsAre("In this run: way=b, not confirmed"));
    study.add("way=a", {compute("work", 100 * us)}, true).add("way=b", {compute("work", 80 * us)}, true);
  }
  EXPECT_THAT(analysis::follow_ups(study.run(confirmed_way), "test"), wanted);
  EXPECT_THAT(study.verdict(confirmed_way),
              says("way=b wins: 20% less time than way=a when measured afresh"));
}

TEST(Best, AWinnerThatDoesNotWinAgainIsDropped) {
  Study study;
  study.add("way=a", {compute("work", 100 * us)}).add("way=b", {compute("work", 50 * us)});
  for (const std::int64_t again : {60, 101}) {
    study.add("way=a", {compute("work", 100 * us)}, true).add("way=b", {compute("work", again * us)}, true);
  }
  const auto verdict = study.verdict(confirmed_way);
  EXPECT_THAT(verdict.answers, ElementsAre("In this run: way=a"));
  EXPECT_THAT(verdict, says("way=b led in the sweep but not clearly when measured afresh"));
}

TEST(Best, SaysWhereTheDefaultFallsBehind) {
  Study study;
  for (const std::int64_t work : {0, 50, 150, 400}) {
    study.add(fmt::format("way=one work={}", work),
              {compute("step", std::max<std::int64_t>(300, 4 * work) * us)});
    study.add(fmt::format("way=each work={}", work),
              {compute("step", std::max<std::int64_t>(300, work) * us)});
  }
  EXPECT_THAT(study.verdict(fmt::format(R"({},"along":"work")", best_way)),
              says("way=one falls behind between work=50 and work=150"));
}

TEST(Best, ComparesOneOpOnRequest) {
  Study study;
  study.add("way=a", {compute("x", 10 * us), compute("y", 10 * us)});
  study.add("way=b", {compute("x", 5 * us), compute("y", 50 * us)});
  EXPECT_THAT(study.verdict(fmt::format(R"({},"op":"x")", best_way)), says("way=b wins: 50%"));
  EXPECT_THAT(study.verdict(fmt::format(R"({},"op":"z")", best_way)), says("no op 'z' was traced"));
}

TEST(Verdicts, PointsThatAreNotOkNeverWinAndAreCounted) {
  Study study;
  study.builder.backend = "cpu";
  study.add("way=a", {compute("work", 100 * us)});
  study.add({.label = "way=b", .ops = {compute("work", us)}, .status = "failed", .reason = "wrong data"});
  study.add({.label = "way=c", .ops = {compute("work", us)}, .status = "unsupported", .reason = "no graphs"});
  const auto verdict = study.verdict(best_way);
  EXPECT_THAT(verdict.answers, ElementsAre("In this run: nothing to compare"));
  EXPECT_THAT(verdict, says("1 point failed: wrong data"));
  EXPECT_THAT(verdict, says("1 point unsupported: no graphs"));
  EXPECT_THAT(verdict, says("CPU device"));
}

TEST(Verdicts, PointsOfSeveralLaunchesGetACaveat) {
  Study study;
  study.add("way=a", {compute("work", 100 * us)}).add("way=b", {compute("work", 50 * us)});
  EXPECT_THAT(study.verdict(best_way), Not(says("resumed")));
  study.edit = [](int, trace::Rows& rows) {
    rows.launches.push_back(rows.launches.front());
    rows.clock.push_back({.launch = 1});
    rows.points.back().launch = 1;
  };
  EXPECT_THAT(study.verdict(best_way), says("may be one between launches"));
}

TEST(Verdicts, WhereSelectsByValueInAnySpelling) {
  Study study;
  study.add("way=a size=4096", {compute("work", 100 * us)})
      .add("way=b size=4096", {compute("work", 50 * us)});
  study.add("way=a size=8192", {compute("work", 100 * us)})
      .add("way=b size=8192", {compute("work", 500 * us)});
  const auto where = [&](std::string_view condition) {
    return study.verdict(fmt::format(R"({},"where":["{}"])", best_way, condition));
  };
  EXPECT_THAT(where("size = 4 KiB").answers, ElementsAre("In this run: way=b"));
  EXPECT_THAT(where("size=1"), says("none of its points was measured"));
}

TEST(Verdicts, EveryKindHasSomethingToSayAboutAnyRun) {
  Study study(2);
  study.add("way=a", {compute("work", 100 * us)});
  study.add({.label = "way=b", .ops = {compute("work", us)}, .status = "unsupported"});
  for (const KindSchema& kind : analysis::verdict_schemas()) {
    const auto verdict = study.verdict(fmt::format(R"("kind":"{}","axis":["way"])", kind.name));
    EXPECT_THAT(verdict.sentences, testing::Not(IsEmpty())) << kind.name;
    EXPECT_THAT(analysis::format_verdict(verdict), StartsWith("== test: "));
  }
  EXPECT_THAT(study.verdict(R"("kind":"future")"), says("needs a newer Crosstalk"));
}

}  // namespace
}  // namespace crosstalk::support
