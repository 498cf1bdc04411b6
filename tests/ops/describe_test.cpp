#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "ops/catalog.hpp"
#include "ops/layout.hpp"
#include "plan/plan.hpp"

namespace crosstalk::ops {

Kind ones_kind();  // the example of docs/architecture.md

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

plan::Point point_with(const std::string& keys, int ranks) {
  const std::string text = "format = 1\ntitle = 't'\nop = [{name = 'x', lane = 'a', " + keys + "}]\n";
  return plan::make_plan(scenario::read({"t", "t.toml", text}, {schemas(), {}}), ranks).points.front();
}

Description described(const std::string& keys, int ranks, int rank = 0) {
  const std::vector<int> nodes(ranks);
  Place place{.device = rank, .node_of_rank = nodes, .info = {.slowest_flops = 1}};
  return describe(point_with(keys, ranks).ops.front(), place);
}

TEST(Describe, SizesAreThoseThatNcclTestsPrints) {
  const Description three = described("kind = 'alltoall', size = '1M'", 3);
  EXPECT_EQ(std::pair(three.count, three.bytes), std::pair(87380L, 1048560L));
  const Description six = described("kind = 'alltoall', size = '1M', type = 'half'", 6);
  EXPECT_EQ(std::pair(six.count, six.bytes), std::pair(87376L, 1048512L));
  EXPECT_THAT(described("kind = 'alltoall', size = 64", 8).unsupported, HasSubstr("count is 0"));
  EXPECT_EQ(described("kind = 'all_reduce', size = '16G'", 8).count, 4294967296);
}

TEST(Describe, BandwidthsAreThoseOfPublishedRows) {
  const auto rates = [](const Description& op, double microseconds) {
    return fmt::format("{:.2f} {:.2f}", op.alg_bytes / microseconds / 1e3,
                       op.alg_bytes * op.bus_factor / microseconds / 1e3);
  };
  EXPECT_EQ(rates(described("kind = 'all_gather', size = '4G'", 8), 29122), "147.48 129.05");
  EXPECT_EQ(rates(described("kind = 'all_reduce', size = '1G'", 256), 29896), "35.92 71.55");
  EXPECT_EQ(rates(described("kind = 'alltoall', size = '32M'", 8), 1494.278386), "22.46 19.65");
  EXPECT_EQ(rates(described("kind = 'hypercube', size = 4096", 4), 1), "3.07 3.07");
  EXPECT_EQ(rates(described("kind = 'all_reduce', size = 4096", 1), 1), "4.10 0.00");
  EXPECT_EQ(rates(described("kind = 'all_reduce', size = 4096, in_place = true", 1), 1), "0.00 0.00");
}

TEST(Describe, RoundsOfPairsCoverEveryPairOnce) {
  for (const int ranks : {2, 3, 6, 7}) {
    std::multiset<std::pair<int, int>> pairs;
    for (int round = 0; round < ranks - 1 + (ranks % 2); ++round) {
      for (int rank = 0; rank < ranks; ++rank) {
        const Description op = described(
            fmt::format("kind = 'exchange', size = 8, pattern = 'pairs', round = {}", round), ranks, rank);
        ASSERT_EQ(op.sends_to, op.receives_from);
        ASSERT_EQ(op.sends_to.size(), op.idle ? 0U : 1U);
        if (!op.idle) pairs.emplace(rank, op.sends_to.front());
      }
    }
    EXPECT_EQ(std::ssize(pairs), ranks * (ranks - 1));
    EXPECT_EQ(std::set(pairs.begin(), pairs.end()).size(), pairs.size());
  }
}

TEST(Describe, GridsHaveTheirNeighbours) {
  // Twelve devices are 4 x 3.
  const std::string grid = "kind = 'exchange', size = 1200, pattern = 'grid2d'";
  EXPECT_THAT(described(grid, 12, 0).sends_to, ElementsAre(1, 3, 4, 8));
  EXPECT_THAT(described(grid + ", periodic = false", 12, 0).sends_to, ElementsAre(1, 4));
  EXPECT_THAT(described(grid + ", periodic = false", 12, 5).receives_from, ElementsAre(1, 4, 6, 9));
  EXPECT_EQ(described(grid + ", scaling = 'strong'", 12).alg_bytes, (2 * 400) + (2 * 300));
}

TEST(Describe, EachDeviceCountsTheBytesThatItMoves) {
  const std::string fan_in = "kind = 'exchange', size = 100, pattern = 'fan-in'";
  EXPECT_EQ(described(fan_in, 4, 0).alg_bytes, 300);
  EXPECT_EQ(described(fan_in, 4, 2).alg_bytes, 100);
  EXPECT_EQ(described(fan_in + ", on = 1", 4, 0).alg_bytes, 100);
  EXPECT_EQ(described(fan_in + ", on = 1", 4, 2).alg_bytes, 0);
  // The shares are 96 and 32 bytes.
  EXPECT_EQ(described("kind = 'alltoallv', size = 128, skew = '50%'", 2, 0).alg_bytes, 192);
  EXPECT_EQ(described("kind = 'alltoallv', size = 128, skew = '50%'", 2, 1).alg_bytes, 128);
}

TEST(Describe, ALoadIsTheSameWorkInAPartition) {
  const auto flops = [](const std::string& keys, int sms) {
    const plan::Op op = point_with(keys, 1).ops.front();
    const std::vector<int> nodes(1);
    Place place{.node_of_rank = nodes, .sm_share = sms / 132.0};
    place.info.is_host = false;
    place.info.sms = sms;
    place.info.threads_per_sm = 2048;
    place.info.slowest_flops = 1;
    return describe(op, place).flops;
  };
  for (const int sms : {132, 116, 4}) {
    EXPECT_EQ(flops("kind = 'fma', rounds = 116", sms), 16.0 * 116 * 2048 * 132);
    EXPECT_EQ(flops("kind = 'fma', rounds = 116, blocks = 3", sms), 16.0 * 116 * 256 * 3);
    EXPECT_EQ(flops("kind = 'gemm', m = 64, n = 32, k = 16", sms), 2.0 * 64 * 32 * 16);
  }
}

TEST(Describe, TheManualsExampleIsAKindOfOp) {
  const Kind kind = ones_kind();
  const std::string text = "format = 1\nop = [{name = 'x', lane = 'a', kind = 'ones', size = '4K'}]\n";
  const auto plan = plan::make_plan(scenario::read({"t", "t.toml", text}, {{&kind.schema, 1}, {}}), 1);
  EXPECT_EQ(kind.describe(plan.points.front().ops.front().args, {}).bytes, 4096);
}

TEST(Describe, AMatrixCannotBeScaled) {
  plan::Op op = point_with("kind = 'alltoallv', size = 0, scaling = 'strong'", 2).ops.front();
  op.args.values["matrix"] = Matrix{{0, 8}, {8, 0}};
  const std::vector<int> nodes(2);
  Place place{.node_of_rank = nodes};
  EXPECT_THAT(describe(op, place).unsupported, HasSubstr("strong scaling"));
}

TEST(Describe, AMatrixHasTheBusFactorOfNcclTestsUnlessNothingLeavesADevice) {
  const auto bus_factor = [](const Matrix& matrix) {
    plan::Op op = point_with("kind = 'alltoallv', size = 0", 2).ops.front();
    op.args.values["matrix"] = matrix;
    const std::vector<int> nodes(2);
    Place place{.node_of_rank = nodes};
    return describe(op, place).bus_factor;
  };
  EXPECT_EQ(bus_factor({{0, 8}, {8, 0}}), 0.5);
  EXPECT_EQ(bus_factor({{8, 8}, {8, 8}}), 0.5);
  EXPECT_EQ(bus_factor({{8, 0}, {0, 8}}), 0);
}

TEST(Layout, AStageRotatesThroughTheCacheWithTheOpsThatItRuns) {
  plan::Point point = point_with("kind = 'copy', size = '1M', on = 0", 2);
  point.ops.push_back(point.ops.front());
  EXPECT_EQ(memory_needed(point, 2).device, 100 << 20);
  point.ops.back().first_device = point.ops.back().last_device = 1;
  EXPECT_EQ(memory_needed(point, 2).device, 200 << 20);
}

TEST(Describe, SplitsMakeGroups) {
  const Description op = described("kind = 'sendrecv', size = 64, split = 'mod 2'", 5, 4);
  EXPECT_EQ(std::pair(op.group, op.group_size), std::pair(0, 3));
  EXPECT_THAT(op.sends_to, ElementsAre(0));
  EXPECT_THAT(op.receives_from, ElementsAre(2));
}

TEST(Describe, AKeyOfAnotherTransportIsNeverIgnored) {
  EXPECT_THAT(described("kind = 'all_gather', size = 64, via = 'mpi', max_ctas = 2", 2).unsupported,
              HasSubstr("NCCL"));
  EXPECT_THAT(described("kind = 'all_gather', size = 64, via = 'mpi', engine = 'kernel'", 2).unsupported,
              HasSubstr("p2p"));
  EXPECT_THAT(described("kind = 'all_reduce', size = 64, via = 'p2p'", 2).unsupported,
              HasSubstr("cannot reduce"));
}

TEST(Layout, BuffersRotateThroughTwiceTheCache) {
  EXPECT_EQ(memory_needed(point_with("kind = 'all_reduce', size = '1M'", 2), 2).device, 100 << 20);
  EXPECT_EQ(memory_needed(point_with("kind = 'all_reduce', size = '1G'", 2), 2).device,
            std::int64_t{2} << 30);
  EXPECT_EQ(memory_needed(point_with("kind = 'copy', size = '1M', from = 'pinned'", 1), 1).pinned, 1 << 20);
}

}  // namespace
}  // namespace crosstalk::ops
