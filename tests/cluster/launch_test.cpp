#include <gmock/gmock.h>

#include <numeric>

#include "cluster/clock_sync.hpp"
#include "cluster/cpu_binding.hpp"
#include "cluster/launcher.hpp"

namespace crosstalk::cluster {
namespace {

Cpus cpu_range(int first, int count) {
  Cpus cpus(count);
  std::iota(cpus.begin(), cpus.end(), first);
  return cpus;
}

TEST(Launcher, TasksThatMpiDidNotJoinAreAnError) {
  EXPECT_THROW(check_launch(find_launcher({{"OMPI_COMM_WORLD_SIZE", "16"}}), 1), InputError);
  const Launcher step = find_launcher({{"SLURM_STEP_NUM_TASKS", "16"}, {"SLURM_PROCID", "3"}});
  EXPECT_EQ(step.rank, 3);
  EXPECT_THAT([&] { check_launch(step, 1); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("--mpi=pmix")));
  EXPECT_NO_THROW(check_launch(step, 16));
}

TEST(Launcher, AnAllocationIsNoLaunch) {
  EXPECT_NO_THROW(check_launch(find_launcher({{"SLURM_NTASKS", "16"}, {"SLURM_PROCID", "0"}}), 1));
  EXPECT_NO_THROW(
      check_launch(find_launcher({{"SLURM_STEP_NUM_TASKS", "2"}, {"OMPI_COMM_WORLD_SIZE", "1"}}), 1));
}

TEST(Launcher, OnlyListedVariablesAreRecorded) {
  const Environment all{{"NCCL_ALGO", "Ring"},
                        {"NCCL_PLUGIN_TOKEN", "x"},
                        {"SLURM_JWT", "x"},
                        {"OMPI_MCA_orte_precondition_transports", "x"},
                        {"HOME", "/root"}};
  EXPECT_EQ(recordable(all), (Environment{{"NCCL_ALGO", "Ring"}}));
}

TEST(CpuBinding, RanksDivideTheCoresNextToTheirGpus) {
  const CpuView left{{0}, cpu_range(0, 40), cpu_range(0, 20)};
  const CpuView right{{1}, cpu_range(0, 40), cpu_range(20, 20)};
  const std::vector node{left, right, left, left};
  EXPECT_EQ(choose_cpus(node, 1, 2), cpu_range(20, 20));
  // Ten cores of two threads for three ranks: three whole cores each.
  EXPECT_EQ(choose_cpus(node, 0, 2), cpu_range(0, 6));
  EXPECT_EQ(choose_cpus(node, 3, 2), cpu_range(12, 6));
}

TEST(CpuBinding, FewCpusAreSharedRatherThanDivided) {
  EXPECT_EQ(choose_cpus(std::vector<CpuView>(2, {{0}, cpu_range(0, 8), cpu_range(0, 4)}), 1, 1),
            cpu_range(0, 4));
  EXPECT_EQ(choose_cpus(std::vector<CpuView>(2, {{0}, cpu_range(0, 8), cpu_range(0, 2)}), 1, 1),
            cpu_range(0, 8));
  EXPECT_EQ(choose_cpus(std::vector<CpuView>(2, {{0}, cpu_range(0, 8), {}}), 1, 1), cpu_range(0, 8));
}

TEST(CpuBinding, SomebodysChoiceStays) {
  const std::vector<CpuView> by_slurm{{cpu_range(0, 8), cpu_range(0, 8), cpu_range(0, 4)},
                                      {cpu_range(8, 8), cpu_range(8, 8), {}}};
  EXPECT_EQ(choose_cpus(by_slurm, 0, 1), cpu_range(0, 8));
  EXPECT_EQ(choose_cpus(std::vector<CpuView>{{{3}, cpu_range(0, 8), cpu_range(0, 8), true}}, 0, 1), Cpus{3});
  EXPECT_TRUE(
      bound_by_default({{"OMPI_COMM_WORLD_RANK", "0"}, {"OMPI_MCA_rmaps_base_mapping_policy", "node"}}));
  EXPECT_FALSE(
      bound_by_default({{"OMPI_COMM_WORLD_RANK", "0"}, {"OMPI_MCA_rmaps_base_mapping_policy", "slot:PE=1"}}));
  EXPECT_FALSE(
      bound_by_default({{"OMPI_COMM_WORLD_RANK", "0"}, {"OMPI_MCA_hwloc_base_binding_policy", "core"}}));
  EXPECT_FALSE(bound_by_default({{"SLURM_PROCID", "0"}}));
}

TEST(ClockTree, ReachesEveryRankOnceInFewHopsAndCrossesNodesOnlyBetweenLeaders) {
  constexpr int nodes = 70;
  std::vector<int> node_of_rank(std::size_t{nodes} * 10);
  for (std::size_t rank = 0; rank < node_of_rank.size(); ++rank)
    node_of_rank[rank] = static_cast<int>(rank % nodes);
  std::vector<int> depth(node_of_rank.size(), -1);
  depth[0] = 0;
  for (int rank = 0; rank < std::ssize(depth); ++rank) {
    ASSERT_GE(depth[rank], 0) << rank;
    EXPECT_LE(depth[rank], 3 + 2);  // log8 of 70 nodes, and of 10 ranks
    for (const int child : clock_links(node_of_rank, rank).children) {
      EXPECT_EQ(std::exchange(depth[child], depth[rank] + 1), -1);
      EXPECT_EQ(clock_links(node_of_rank, child).parent, rank);
      EXPECT_TRUE(node_of_rank[child] == node_of_rank[rank] || child < nodes);
    }
  }
}

}  // namespace
}  // namespace crosstalk::cluster
