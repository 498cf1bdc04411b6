#include "run/priming.hpp"

#include <gtest/gtest.h>

namespace crosstalk::run {
namespace {

plan::Point transfer(std::int64_t size, const std::string& algorithm = "auto") {
  const Args args{{{"size", size}, {"aggregate", std::int64_t{64}}, {"algorithm", algorithm}}};
  return {.ops = {{.kind = "all_gather", .args = args}}};
}

TEST(Priming, RunsOneLargeTransferBeforeTheSmallOnesOfASweep) {
  Priming priming;
  const plan::Point primer = priming.primer_for(transfer(8), "nccl").value_or(transfer(0));
  EXPECT_EQ(primer.ops.front().args.integer("size"), 1'048'576);
  EXPECT_EQ(primer.ops.front().args.integer("aggregate"), 1);
  EXPECT_TRUE(priming.primer_for(transfer(2048), "nccl")) << "the first one may have been refused";
  priming.note_run(primer);
  EXPECT_FALSE(priming.primer_for(transfer(2048), "nccl"));
  EXPECT_TRUE(priming.primer_for(transfer(2048, "tree"), "nccl")) << "it has connections of its own";
  priming.forget();
  EXPECT_TRUE(priming.primer_for(transfer(2048), "nccl"));
}

TEST(Priming, LeavesOtherPointsAlone) {
  const Priming priming;
  plan::Point by_matrix = transfer(8);
  by_matrix.ops.front().args.values["matrix"] = Matrix{{0, 8}, {8, 0}};
  EXPECT_FALSE(priming.primer_for(by_matrix, "nccl"));
  EXPECT_FALSE(priming.primer_for(transfer(8), "p2p"));
  EXPECT_FALSE(priming.primer_for({.ops = {{.kind = "spin"}}}, ""));
  plan::Point two = transfer(8);
  two.ops.push_back(two.ops.front());
  EXPECT_FALSE(priming.primer_for(two, "mpi"));
  EXPECT_TRUE(priming.primer_for(transfer(8), "mpi"));
}

}  // namespace
}  // namespace crosstalk::run
