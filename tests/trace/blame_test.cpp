#include "trace/blame.hpp"

#include <gmock/gmock.h>

namespace crosstalk::trace {
namespace {

std::vector<Witness> all_waiting(int ranks, const std::string& cause = "timeout") {
  std::vector<Witness> witnesses(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    witnesses[rank] = {rank, "node" + std::to_string(rank / 8),
                       Stall{0, cause, "measuring", 50, 3, "size=4MiB", "sum", 640, "", 1}};
  }
  return witnesses;
}

TEST(Blame, TheManyCanBeBehindTheFew) {
  auto witnesses = all_waiting(32);
  witnesses[12].stall->iteration = witnesses[13].stall->iteration = 641;
  const Blame blame = assign_blame(witnesses);
  EXPECT_EQ(blame.kind, Blame::Kind::behind);
  EXPECT_EQ(blame.ranks.size(), 30);
  EXPECT_THAT(blame.ranks, testing::Each(testing::Not(testing::AnyOf(12, 13))));
  EXPECT_THAT(blame.hosts, testing::ElementsAre("node0", "node1", "node2", "node3"));
}

TEST(Blame, StepCountsBeforeIterationAndIterationBeforeOp) {
  auto witnesses = all_waiting(4);
  witnesses[1].stall->op_index = 0;
  witnesses[1].stall->op = "update";
  EXPECT_EQ(assign_blame(witnesses).message,
            "rank 1 on node0 is behind, in measuring, point 3 (size=4MiB), op 'update', iteration 640");
  witnesses[2].stall->iteration = 639;
  EXPECT_EQ(assign_blame(witnesses).ranks, std::vector{2});
  witnesses[3].stall->sequence = 49;
  EXPECT_EQ(assign_blame(witnesses).ranks, std::vector{3});
}

TEST(Blame, ASilentRankExplainsItsPeersErrorsAndDelays) {
  auto witnesses = all_waiting(4);
  witnesses[0].stall->iteration = 1;
  witnesses[1].stall->cause = "error";
  EXPECT_EQ(assign_blame(witnesses).kind, Blame::Kind::error);
  EXPECT_EQ(assign_blame(witnesses).ranks, std::vector{1});
  witnesses[2].stall.reset();
  witnesses[3].stall->cause = "frozen";
  EXPECT_EQ(assign_blame(witnesses).kind, Blame::Kind::silent);
  EXPECT_EQ(assign_blame(witnesses).ranks, (std::vector{2, 3}));
}

TEST(Blame, NobodyIsBlamedWithoutEvidence) {
  EXPECT_EQ(assign_blame(all_waiting(4)).kind, Blame::Kind::deadlock);
  EXPECT_TRUE(assign_blame(all_waiting(4)).ranks.empty());
  auto stopped = all_waiting(4, "stopped");
  stopped[1].stall->iteration = 1;
  EXPECT_EQ(assign_blame(stopped).kind, Blame::Kind::none);
  EXPECT_EQ(assign_blame(std::vector<Witness>(4)).kind, Blame::Kind::none);
}

}  // namespace
}  // namespace crosstalk::trace
