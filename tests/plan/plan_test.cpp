#include "plan/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "plan/describe.hpp"
#include "scenario/language.hpp"
#include "tests/scenario/kinds.hpp"

namespace crosstalk::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Lines = std::vector<std::string>;

std::string op(const std::string& name, const std::string& keys = "", const std::string& lane = "x") {
  return fmt::format("[[op]]\nname = '{}'\nkind = 'nop'\nlane = '{}'\n{}\n", name, lane, keys);
}

std::string send(const std::string& keys) {
  return "[[op]]\nname = 's'\nkind = 'send'\nlane = 'x'\n" + keys + "\n";
}

plan::Plan planned(const std::string& body, int ranks = 1, const Lines& sets = {}) {
  return plan::make_plan(read_toy(body, sets), ranks);
}

std::string plan_error(const std::string& body, int ranks = 1, const Lines& sets = {}) {
  return refusal([&] { planned(body, ranks, sets); });
}

Lines labels(const plan::Plan& plan) {
  Lines lines;
  for (const plan::Point& point : plan.points) lines.push_back(point.label);
  return lines;
}

/// The first point's ops, as "name@devices < edges".
Lines graph(const std::string& body, int ranks = 1) {
  const plan::Point point = planned(body, ranks).points.at(0);
  Lines lines;
  for (const plan::Op& each : point.ops) {
    const std::string devices = plan::describe_devices(each);
    lines.push_back(each.name + (devices.empty() ? "" : "@" + devices) +
                    (each.after.empty() ? "" : " < " + plan::describe_edges(point, each)));
  }
  return lines;
}

const std::string crossed = R"(
[params]
size = ["4k", "1M"]
chunks = 1
via = "auto"
[cases.mode]
whole = { via = "NCCL" }
cut = { chunks = [2, 4], size = 8 }
extra = { sweep = false, chunks = 64 }
)" + send("size = '$size'\nchunks = '$chunks'\nvia = '$via'");

TEST(Sweep, CrossesCasesSlowestAndLabelsWhatVaries) {
  const plan::Plan plan = planned(crossed);
  EXPECT_THAT(labels(plan), ElementsAre("mode=whole size=4KiB", "mode=whole size=1MiB", "mode=cut chunks=2",
                                        "mode=cut chunks=4"));
  EXPECT_EQ(plan.points[0].params, R"({"chunks":1,"mode":"whole","size":4096,"via":"nccl"})");
  EXPECT_EQ(plan.points[3].ops[0].args.integer("size"), 8);
  EXPECT_THAT(plan.resolved, HasSubstr(R"("axes":["mode","size","chunks"])"));
  EXPECT_THAT(plan.resolved, HasSubstr(R"("size":[4096,1048576,8])"));
}

TEST(Sweep, RunsTheLastParameterOfTheFileFastest) {
  EXPECT_THAT(labels(planned("[params]\nz = [1, 2]\na = [3, 4]\n" + send("size = '$z'\nchunks = '$a'"))),
              ElementsAre("z=1B a=3", "z=1B a=4", "z=2B a=3", "z=2B a=4"));
}

TEST(Sweep, SetReplacesEverywhereOrPicksCases) {
  EXPECT_THAT(labels(planned(crossed, 1, {"size=1", "chunks=3"})), ElementsAre("mode=whole", "mode=cut"));
  EXPECT_THAT(labels(planned(crossed, 1, {"mode=EXTRA", "size=1"})), ElementsAre("mode=extra"));
}

TEST(Sweep, SpellingDoesNotChangeThePlan) {
  const plan::Plan one = planned(crossed, 1, {"size=4M", "via=MPI"});
  const plan::Plan other = planned("# a comment\n" + crossed, 1, {"size=4194304", "via=mpi"});
  EXPECT_EQ(one.resolved, other.resolved);
  EXPECT_EQ(one.points[0].params, other.points[0].params);
  EXPECT_NE(one.fingerprint, planned(crossed, 1, {"size=4194305", "via=mpi"}).fingerprint);
  EXPECT_NE(planned(op("a") + op("b")).fingerprint, planned(op("a") + op("b", "after = 'a'")).fingerprint);
  EXPECT_NE(planned(send("size = 1")).fingerprint, planned(send("size = 2")).fingerprint);
}

TEST(Sweep, WritesEachTypeInOneForm) {
  const plan::Point point =
      planned(
          "[params]\nd = '0.5ms'\nk = '7 %'\nb = 'TRUE'\ns = '% 0x2'\nwho = 0\n[measure]\nbudget = '$d'\n" +
              send("size = '$ranks'\nskew = '$k'\nin_place = '$b'\nsplit = '$s'\non = '$who'"),
          3)
          .points[0];
  EXPECT_EQ(point.params, R"({"b":true,"d":"500us","k":"7%","s":"mod2","who":0})");
  EXPECT_EQ(
      plan::args_json(point.ops[0].args),
      R"({"chunks":1,"in_place":true,"matrix":[],"root":0,"size":3,"skew":0.07,"split":"mod2","via":"auto"})");
}

TEST(Sweep, CoversRanksAndRounds) {
  const auto each = [](const std::string& what, int ranks) {
    return labels(planned("[params]\nr = " + what + "\n" + send("size = 1\nroot = '$r'"), ranks));
  };
  EXPECT_THAT(each("{ each = 'rank' }", 3), ElementsAre("r=0", "r=1", "r=2"));
  EXPECT_THAT(each("{ each = 'rank', most = 4 }", 16384), ElementsAre("r=0", "r=4096", "r=8192", "r=12288"));
  EXPECT_EQ(each("{ each = 'round' }", 1).size(), 1);
  EXPECT_EQ(each("{ each = 'round' }", 4).size(), 3);
  EXPECT_EQ(each("{ each = 'round' }", 5).size(), 5);
}

TEST(FollowUp, RebuildsAStoredPointOrGoesBeyondTheSweep) {
  const scenario::Scenario scenario = read_toy(crossed);
  for (const plan::Point& point : plan::make_plan(scenario, 1).points) {
    const plan::Point again = plan::plan_point(scenario, point.params, 1);
    EXPECT_EQ(again.params, point.params);
    EXPECT_EQ(again.label, point.label);
    EXPECT_EQ(again.ops[0].args, point.ops[0].args);
  }
  EXPECT_EQ(plan::plan_point(scenario, R"({"size":77,"chunks":5})", 1).label, "mode=whole size=77B chunks=5");
  EXPECT_EQ(plan::plan_point(scenario, R"({"mode":"extra"})", 1).ops[0].args.integer("chunks"), 64);
  for (const char* params : {R"({"mode":"none"})", R"({"what":1})", R"({"chunks":65})", "[", "[]"}) {
    EXPECT_THROW(plan::plan_point(scenario, params, 1), InputError) << params;
  }
}

TEST(Settings, ReachThePointAndItsJson) {
  const plan::Point point = planned(R"(isolate = true
[measure]
pacing = "Isolated"
timer = "cupti"
threads = "per-lane"
wait = "yield"
budget = "2ms"
[lane.y]
streams = 3
priority = "high"
stream = "per-thread"
sms = 16
)" + op("a", "repeat = 0") + op("b", "", "y"))
                                .points[0];
  EXPECT_EQ(point.settings.pacing, plan::Pacing::isolated);
  EXPECT_EQ(point.settings.timer, plan::Timer::cupti);
  EXPECT_EQ(point.settings.threads, plan::Threads::per_lane);
  EXPECT_EQ(point.settings.wait, plan::Wait::yield);
  EXPECT_EQ(point.lanes.at(0).kind, StreamKind::per_thread);
  const std::string json = plan::settings_json(point);
  EXPECT_THAT(json, HasSubstr(R"("budget":2000000,)"));
  EXPECT_THAT(
      json,
      HasSubstr(
          R"("isolate":true,"lanes":[{"name":"y","priority":"high","sms":16,"stream":"per-thread","streams":3}])"));
  for (const Key& key : scenario::measure_keys()) {
    if (key.name == "first") continue;  // it shows in the order of the ops
    EXPECT_THAT(json, HasSubstr(fmt::format("\"{}\":", key.name)));
  }
}

TEST(Settings, DefaultsAreThoseOfThePoint) {
  EXPECT_EQ(plan::settings_json(planned("[lane.x]\n" + op("a")).points[0]),
            plan::settings_json({.lanes = {{.name = "x"}}}));
}

TEST(Verdicts, AreResolvedWithTheirDefaults) {
  EXPECT_THAT(planned(crossed + "[[verdict]]\nkind = 'best'\naxis = 'mode'").resolved,
              HasSubstr(R"("verdicts":[{"axis":["mode"],"kind":"best","margin":0.05}])"));
  EXPECT_THAT(plan_error(crossed + "[[verdict]]\nkind = 'best'\naxis = '$mode'"),
              HasSubstr("several values"));
}

TEST(Edges, LeadFromTheFirstCopyToTheLast) {
  EXPECT_THAT(graph(op("a", "repeat = 2\nafter_previous = ['b', 'a[-2]']") +
                    op("b", "repeat = 2\nafter = 'a'\nedge = 'host'", "y")),
              ElementsAre("a.0 < b.1 (previous iteration), a.1 (2 iterations ago)", "a.1",
                          "b.0 < a.1 (by the host)", "b.1"));
}

TEST(Edges, PassThroughOpsThatAreLeftOut) {
  EXPECT_THAT(graph(op("a") + op("b", "repeat = 0\nafter = 'a'\nafter_previous = ['b', 'd']") +
                    op("c", "repeat = 0\nafter = ['a', 'b']") + op("d", "after = ['c', '']")),
              ElementsAre("a", "d < a, d (previous iteration)"));
}

TEST(Loops, RepeatTheirOpsTogether) {
  EXPECT_THAT(graph("[loop.l]\ncount = 3\n" + op("get", "loop = 'l'\nafter = 'use[-2]'") +
                    op("use", "loop = 'l'\nafter = 'get'", "y") + op("end", "after = 'use'")),
              ElementsAre("get.0", "use.0 < get.0", "get.1", "use.1 < get.1", "get.2 < use.0",
                          "use.2 < get.2", "end < use.2"));
  EXPECT_THAT(
      graph("[loop.l]\ncount = 0\n" + op("a") + op("b", "loop = 'l'\nafter = 'a'") + op("c", "after = 'b'")),
      ElementsAre("a", "c < a"));
}

TEST(Loops, StaggerTheDevices) {
  const std::string loop = "[loop.l]\ncount = 2\nstagger = true\n";
  EXPECT_THAT(graph(loop + op("a", "loop = 'l'"), 3), ElementsAre("a.0@0", "a.1@0-1", "a.2@1-2", "a.3@2"));
  EXPECT_THAT(graph(loop + op("a", "loop = 'l'\non = 2"), 3), ElementsAre("a.2@2", "a.3@2"));
}

TEST(Match, NamesTheFirstCopyOrNothing) {
  const auto matched = [](const std::string& repeat) {
    const std::string load = "[[op]]\nname = 'w'\nkind = 'wait'\nlane = 'y'\nmatch = 'a'\n";
    return planned(load + op("a", "repeat = " + repeat)).points[0].ops[0].args.text("match");
  };
  EXPECT_EQ(matched("0"), "");
  EXPECT_EQ(matched("1"), "a");
  EXPECT_EQ(matched("2"), "a.0");
}

TEST(First, IssuesALaneAsEarlyAsItsEdgesAllow) {
  EXPECT_THAT(
      graph("[measure]\nfirst = 'y'\n" + op("a") + op("b") + op("c", "", "y") + op("d", "after = 'a'", "y")),
      ElementsAre("c", "a", "d < a", "b"));
}

TEST(First, KeepsEveryEdgeAndEachLanesOrder) {
  EXPECT_TRUE(rc::check([] {
    const int count = *rc::gen::inRange(1, 9);
    std::string ops = "[loop.l]\ncount = 2\n" + op("o0", "", "x");
    for (int i = 1; i < count; ++i) {
      ops += op(fmt::format("o{}", i),
                fmt::format("repeat = {}\nafter = 'o{}'\nafter_previous = 'o{}'\nloop = '{}'",
                            *rc::gen::element(0, 1, 2), *rc::gen::inRange(0, i), *rc::gen::inRange(0, count),
                            *rc::gen::element<std::string>("", "l")),
                *rc::gen::element<std::string>("x", "y", "z"));
    }
    ops += op("last", "loop = 'l'", "y");
    const auto by_lane = [](const std::string& body) {
      const plan::Point point = planned(body).points[0];
      std::map<std::string, Lines> lanes;
      for (std::size_t i = 0; i < point.ops.size(); ++i) {
        const plan::Op& each = point.ops[i];
        for (const plan::Edge& edge : each.after) RC_ASSERT(edge.back > 0 || std::cmp_less(edge.op, i));
        lanes[point.lanes[each.lane].name].push_back(each.name + plan::describe_edges(point, each));
      }
      return lanes;
    };
    RC_ASSERT(by_lane(ops) == by_lane("[measure]\nfirst = 'y'\n" + ops));
  }));
}

TEST(Planner, NamesThePlaceAndThePoint) {
  EXPECT_EQ(plan_error("[params]\nr = [0, 4]\n[measure]\ndevices = 2\n" + send("size = 1\nroot = '$r'"), 2),
            "toy.toml:11: root: there is no device 4: this job has 4, numbered from 0 (at r=4)");
  const std::vector<std::pair<std::string, std::string>> cases{
      {op("a", "after = 'b'") + op("b"), "not an earlier op"},
      {op("a", "after = 'a'"), "not an earlier op"},
      {op("update") + op("b", "after = 'updat'"), "did you mean 'update'?"},
      {op("a") + op("b", "after = 'a[-1]'"), "one loop"},
      {op("a", "after_previous = 'a[-0]'"), "reaches back 1 to"},
      {op("a") + op("a"), "also named 'a'"},
      {op("a.0"), "looks like a copy"},
      {op(""), "printable"},
      {op("a", "on = 1"), "no device 1"},
      {op("a", "on = -1"), "no device -1"},
      {op("a", "loop = 'l'"), "no [loop.l]"},
      {op("a", "repeat = 0"), "every op is left out"},
      {"[measure]\nfirst = 'y'\n" + op("a"), "no lane 'y'"},
      {"[lane.x]\nsms = 12\n" + op("a"), "multiple of 8"},
      {"[[op]]\nname = 'w'\nkind = 'wait'\nlane = 'y'\nmatch = 'w'\n", "another op"},
      {"[[op]]\nname = 'v'\nkind = 'wait'\nlane = 'y'\nmatch = 'w'\n[[op]]\nname = 'w'\nkind = 'wait'\nlane "
       "= 'y'\nmatch = 'v'\n",
       "has a `match` itself"},
      {"[cases.c]\none = { s = 1 }\ntwo = {}\n" + send("size = '$s'"), "no case here sets 's'"}};
  for (const auto& [body, message] : cases) EXPECT_THAT(plan_error(body), HasSubstr(message)) << body;
  EXPECT_THAT(
      plan_error("[params]\nk = 'send'\n[[op]]\nname = 'a'\nlane = 'x'\nkind = '$k'\nsize = 1", 1, {"k=nop"}),
      HasSubstr("'size' is not a key of nop"));
}

TEST(Planner, RefusesTooMuchBeforeMakingIt) {
  const std::string axis = "{ from = 1, to = 1000, step = 1 }";
  EXPECT_THAT(
      plan_error(fmt::format("[params]\na = {0}\nb = {0}\n", axis) + send("size = '$a'\nrepeat = '$b'")),
      HasSubstr("limit of 50000 points"));
  EXPECT_THAT(plan_error("[params]\na = " + axis + "\n" + send("size = '$a'\nrepeat = 1000")),
              HasSubstr("limit of 100000 ops"));
  EXPECT_THAT(plan_error("[loop.l]\ncount = 1000000\n" + op("a", "loop = 'l'\nrepeat = 1000000")),
              HasSubstr("limit of 100000 ops"));
}

std::string matrix_args(const std::string& bytes, int ranks = 2, int repeat = 1) {
  const std::string name = fmt::format("crosstalk-matrix-{}.txt", getpid());
  const std::filesystem::path folder = ::testing::TempDir();
  std::ofstream(folder / name, std::ios::binary) << bytes;
  scenario::Scenario scenario =
      read_toy(send(fmt::format("size = 1\nmatrix = '{}'\nrepeat = {}", name, repeat)));
  scenario.source.path = folder / "toy.toml";
  std::string json;
  const std::string error =
      refusal([&] { json = plan::args_json(plan::make_plan(scenario, ranks).points[0].ops[0].args); });
  std::filesystem::remove(folder / name);
  return json.empty() ? error : json;
}

TEST(Matrices, AreReadBesideTheScenarioAsUsersSaveThem) {
  EXPECT_THAT(matrix_args("\xEF\xBB\xBF# bytes\r\n 0\t1K \r\n\r\n3  4"), HasSubstr("[[0,1024],[3,4]]"));
  EXPECT_THAT(matrix_args("1 2\n3 4\n", 3), HasSubstr("has 2 rows, but this job has 3 devices"));
  EXPECT_THAT(matrix_args("1 2\n3\n"), HasSubstr(".txt:2: this row has 1 numbers"));
  EXPECT_THAT(matrix_args("1 2\n"), HasSubstr("must be square"));
  EXPECT_THAT(matrix_args("1 2\n3 4\n5 6\n"), HasSubstr("must be square"));
  EXPECT_THAT(matrix_args("1,2\n3,4\n"), HasSubstr("with spaces between them"));
  EXPECT_THAT(matrix_args("4 MiB 4mb\n4194304 4\tM\n"), HasSubstr("[[4194304,4194304],[4194304,4194304]]"));
  EXPECT_THAT(matrix_args("1 -2\n3 4\n"), HasSubstr("negative"));
  EXPECT_THAT(matrix_args("\n"), HasSubstr("empty"));
}

TEST(Matrices, ReadTheSameHoweverTheyAreSpelled) {
  EXPECT_TRUE(rc::check([] {
    const int ranks = *rc::gen::inRange(2, 7);
    auto text = *rc::gen::element<std::string>("", "\xEF\xBB\xBF", "# 1 2\n");
    std::vector<std::string> rows;
    for (int row = 0; row < ranks; ++row) {
      std::vector<std::int64_t> cells;
      for (int column = 0; column < ranks; ++column) {
        const std::int64_t number = *rc::gen::inRange(0, 5000);
        const auto [unit, shift] = *rc::gen::element<std::pair<std::string, int>>(
            std::pair("", 0), std::pair("k", 10), std::pair(" KiB", 10), std::pair("\tM", 20));
        text += fmt::format("{}{}{}", *rc::gen::element<std::string>(" ", "\t", " \t "), number, unit);
        cells.push_back(number << shift);
      }
      text += *rc::gen::element<std::string>("\n", "\r\n", " \n\n", " # 7 K\r\n");
      rows.push_back(fmt::format("[{}]", fmt::join(cells, ",")));
    }
    RC_ASSERT(matrix_args(text, ranks).find(fmt::format("[{}]", fmt::join(rows, ","))) != std::string::npos);
  }));
}

TEST(Matrices, AreReadOrRefusedWithTheCause) {
  EXPECT_TRUE(rc::check([] {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("019 \t\n\r#K.-e\xFF")));
    const auto expected = ::testing::AnyOf(HasSubstr(R"("matrix":[[)"), HasSubstr("crosstalk-matrix-"),
                                           HasSubstr("but this job has 2 devices"));
    RC_ASSERT(::testing::Value(matrix_args(text), expected));
  }));
}

TEST(Matrices, CountAgainstTheLimitInEveryCopy) {
  const std::string row = fmt::format("{}\n", fmt::join(std::vector(20, 1), " "));
  const std::string rows = fmt::to_string(fmt::join(std::vector(20, row), ""));
  EXPECT_THAT(matrix_args(rows, 20, 40'001), HasSubstr("limit of 16000000 matrix cells"));
}

}  // namespace
}  // namespace crosstalk::testing
