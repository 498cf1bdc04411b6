#include "run/program.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <set>

#include "core/error.hpp"
#include "run/faults.hpp"

namespace crosstalk::run {
namespace {

using Node = std::pair<int, int>;  // iteration and instruction

/// All that a node waits for, through the order of streams and through the waits that are really issued.
void gather_ancestors(const plan::Point& point, const Program& program, Node node, std::set<Node>& found) {
  const auto visit = [&](Node earlier) {
    if (earlier.first >= 0 && found.insert(earlier).second) gather_ancestors(point, program, earlier, found);
  };
  const auto [iteration, index] = node;
  const Instruction& instruction = program.instructions[index];
  for (int other = 0; other < std::ssize(program.instructions); ++other) {
    if (program.instructions[other].lane != instruction.lane) continue;
    visit({other < index ? iteration : iteration - point.lanes[instruction.lane].streams, other});
  }
  for (const Dependency& edge : instruction.after) {
    if (edge.implied) continue;
    RC_ASSERT(program.instructions[edge.instruction].awaited);
    visit({iteration - edge.back, edge.instruction});
  }
}

TEST(Program, KeepsEveryEdgeAndJoinsIterations) {
  EXPECT_TRUE(rc::check([] {
    const auto any = [](int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)); };
    plan::Point point;
    for (int lane = 0; lane < 3; ++lane) point.lanes.push_back({.streams = 1 + any(2)});
    const int ops = 1 + any(6);
    for (int op = 0; op < ops; ++op) {
      point.ops.push_back({.lane = any(3)});
      if (op > 0 && any(2) == 0) point.ops.back().after.push_back({any(op), 0});
      if (any(4) == 0) point.ops.back().after.push_back({any(ops), 1 + any(2)});
    }
    point.settings.pacing = any(2) == 0 ? plan::Pacing::joined : plan::Pacing::free;
    const Program program = variants(point).front();
    for (int op = 0; op < ops; ++op) {
      std::set<Node> before;
      gather_ancestors(point, program, {3, op}, before);
      for (const plan::Edge& edge : point.ops[op].after) RC_ASSERT(before.contains({3 - edge.back, edge.op}));
      for (int other = 0; other < ops && point.settings.pacing == plan::Pacing::joined; ++other) {
        RC_ASSERT(before.contains({2, other}));
      }
    }
  }));
}

TEST(Program, ALaneAloneWaitsForNothing) {
  plan::Point point{.settings = {.isolate = true},
                    .lanes = {{"a"}, {"b"}},
                    .ops = {{.lane = 0}, {.lane = 1, .after = {{0}}}}};
  const std::vector<Program> programs = variants(point);
  ASSERT_EQ(programs.size(), 3U);
  EXPECT_EQ(programs[2].variant, "b");
  ASSERT_EQ(programs[2].instructions.size(), 1U);
  EXPECT_EQ(programs[2].instructions[0].op, 1);
  EXPECT_THAT(programs[2].instructions[0].after, testing::IsEmpty());
}

TEST(Faults, AreReadOrRefusedWithTheCause) {
  const Fault link = parse_fault("Link:1-3:50%", 4);
  EXPECT_EQ(std::tuple(link.kind, link.rank, link.peer, link.fraction),
            std::tuple(Fault::Kind::link, 1, 3, 0.5));
  EXPECT_EQ(parse_fault("late:0:200us", 1).delay, std::chrono::microseconds(200));
  for (const auto& [text, cause] : {std::pair{"slwo:0:1%", "did you mean 'slow'"},
                                    {"hang:4", "ranks are 0 to 3"},
                                    {"slow:1", "slow:RANK:10%"},
                                    {"link:1-1:5%", "two ranks"},
                                    {"link:0-1:0%", "0.1%"},
                                    {"late:1:200", "no unit"},
                                    {"", "no such fault"}}) {
    EXPECT_THAT([fault = text] { parse_fault(fault, 4); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace crosstalk::run
