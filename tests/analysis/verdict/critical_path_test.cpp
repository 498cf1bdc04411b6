#include "analysis/verdict/critical_path.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include "tests/analysis/verdict/study.hpp"

namespace crosstalk::support {
namespace {

analysis::CriticalPath path_of(Study& study) {
  return analysis::critical_path(study.run(), 0).value_or(analysis::CriticalPath{});
}

/// Compute, transfer, waiting and gaps, in microseconds.
std::array<double, 4> parts_of(const analysis::CriticalPath& path) {
  return {path.compute_ns / us, path.transfer_ns / us, path.waiting_ns / us, path.gap_ns / us};
}

TEST(CriticalPath, ALateRankIsChargedAsWaitingNotAsTransfer) {
  for (const int late : {0, 1, 3}) {
    Study study(4);
    OpSpec update = compute("update", 100 * us);
    update.delay = [=](At at) { return at.rank == late ? 200 * us : 0; };
    study.add("", {update, on_lane(collective("sum", 8, 50 * us), "compute")});
    const auto path = path_of(study);
    EXPECT_THAT(parts_of(path), testing::ElementsAre(100, 50, 200, 0));
    EXPECT_EQ(path.total_ns, 350 * us);
    EXPECT_THAT(analysis::critical_path_verdict(study.run(), "test"),
                says(fmt::format("waiting for rank {} takes 200 us", late)));
  }
}

TEST(CriticalPath, HiddenCommunicationIsNotOnIt) {
  Study study(2);
  study.add("", {compute("gemm", 100 * us), collective("sum", 8, 40 * us)});
  EXPECT_THAT(parts_of(path_of(study)), testing::ElementsAre(100, 0, 0, 0));
}

TEST(CriticalPath, LeavesOutARanksEarlierAttemptAtAResumedPoint) {
  Study study(2);
  study.add("", {compute("gemm", [](At at) { return (at.rank == 0 ? 100 : 900) * us; })});
  study.edit = [](int rank, trace::Rows& rows) {
    if (rank == 1) return;
    rows.launches.push_back(rows.launches.front());
    rows.points[0].launch = 1;
    for (trace::Clock& sync : rows.clock) sync.launch = 1;
  };
  EXPECT_EQ(path_of(study).compute_ns, 100 * us);
}

TEST(CriticalPath, FollowsEdgesAcrossLanes) {
  Study study(2);
  OpSpec sum = collective("sum", 8, 80 * us);
  sum.delay = constant(63 * us);
  sum.op.after = R"([{"op":0,"back":0,"edge":"event"}])";
  study.add("", {compute("boundary", 60 * us), compute("interior", 50 * us), sum});
  const auto path = path_of(study);
  EXPECT_THAT(parts_of(path), testing::ElementsAre(60, 80, 0, 3));
  ASSERT_EQ(path.steps.size(), 2);
  EXPECT_EQ(path.steps[0].op, "boundary");
  EXPECT_EQ(path.steps[1].op, "sum");
}

TEST(CriticalPath, TellsALateHostFromASlowDispatch) {
  Study study;
  OpSpec second = compute("second", 10 * us);
  second.delay = constant(30 * us);
  study.add("", {compute("first", 10 * us), second});
  const auto path = path_of(study);
  EXPECT_THAT(parts_of(path), testing::ElementsAre(20, 0, 0, 30));
  EXPECT_EQ(path.unissued_ns, 27 * us);  // the builder's calls return 3 us before their ops start
}

TEST(CriticalPath, AnOpThatWaitsForTheSmsFollowsTheOneThatHeldThem) {
  Study study;
  OpSpec blocked = collective("sum", 8, 40 * us);
  blocked.delay = constant(101 * us);
  study.add("", {compute("gemm", 100 * us), blocked});
  study.edit = [](int, trace::Rows& rows) {
    for (trace::Event& event : rows.events) event.issue_ns -= event.op == 1 ? 100 * us : 0;
  };
  EXPECT_THAT(parts_of(path_of(study)), testing::ElementsAre(100, 40, 0, 1));
}

TEST(CriticalPath, ThePipelineBubbleIsStagesLessOneOverAllSlots) {
  constexpr int stages = 4;
  constexpr int micro_batches = 5;
  Study study(stages);
  std::vector<OpSpec> ops;
  for (int pass = 0; pass < stages + micro_batches - 1; ++pass) {
    ops.push_back(compute(fmt::format("stage.{}", pass), [=](At at) {
      return at.rank <= pass && pass < at.rank + micro_batches ? 100 * us : -1;
    }));
    ops.push_back(on_lane(collective(fmt::format("pass-on.{}", pass), 8, 0), "compute"));
  }
  study.add("", ops);
  EXPECT_DOUBLE_EQ(path_of(study).bubble, 3.0 / 8);
  EXPECT_THAT(study.verdict(R"("kind":"critical-path","bubble":true)"),
              says("is 300 us, or 38% of the iteration"));
}

TEST(CriticalPath, ThePartsAddUpToTheIterationOfAnyPlan) {
  EXPECT_TRUE(rc::check([] {
    Study study(*rc::gen::inRange(1, 3));
    std::vector<OpSpec> ops;
    for (int i = *rc::gen::inRange(1, 6); i > 0; --i) {
      const Timing time = [ns = *rc::gen::inRange(1, 90) * us, skew = *rc::gen::inRange(0, 30) * us](At at) {
        return ns + (at.rank * skew);
      };
      const std::string name = fmt::format("op{}", i);
      ops.push_back(on_lane(*rc::gen::arbitrary<bool>() ? compute(name, time) : collective(name, 8, time),
                            *rc::gen::element<std::string>("a", "b", "c")));
      if (ops.size() > 1) ops.back().delay = constant(*rc::gen::inRange(0, 40) * us);
    }
    study.add({.ops = ops, .batches = 1, .iterations = 4});
    std::int64_t longest = 0;
    study.edit = [&](int, trace::Rows& rows) {
      longest = std::max(longest, rows.batches.back().duration_ns);
    };
    const auto parts = parts_of(path_of(study));
    RC_ASSERT(std::ranges::min(parts) >= 0);
    RC_ASSERT((parts[0] + parts[1] + parts[2] + parts[3]) * 4 * us == static_cast<double>(longest));
  }));
}

}  // namespace
}  // namespace crosstalk::support
