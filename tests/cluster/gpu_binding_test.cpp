#include "cluster/gpu_binding.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"

namespace crosstalk::cluster {
namespace {

using device::Backend;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> bound_gpus(const std::vector<GpuShare>& shares) {
  std::vector<std::string> uuids(shares.size());
  std::ranges::transform(shares, uuids.begin(), [](const GpuShare& share) { return share.uuids.front(); });
  return uuids;
}

TEST(Backend, AutoIsCpuOnlyWithoutAnyTraceOfNvidia) {
  EXPECT_EQ(choose_backend({}, {.built_with_cuda = true}), Backend::cpu);
  EXPECT_EQ(choose_backend({}, {.built_with_cuda = true, .nvidia_present = true, .gpus = {{}}}),
            Backend::cuda);
  EXPECT_THAT([] { choose_backend({}, {true, true, "all are hidden"}); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("all are hidden"), HasSubstr("--backend cpu"))));
  EXPECT_THAT([] { choose_backend({}, {false, true}); },
              ThrowsMessage<InputError>(HasSubstr("without CUDA")));
}

TEST(Backend, AChoiceIsNeverReplaced) {
  EXPECT_EQ(choose_backend(Backend::cpu, {.built_with_cuda = true, .nvidia_present = true, .gpus = {{}}}),
            Backend::cpu);
  EXPECT_THROW(choose_backend(Backend::cuda, {true, false, "no driver"}), InputError);
}

TEST(GpuBinding, RanksThatSeeAllGpusTakeThemInOrderWhateverTheirNumbers) {
  const std::vector<VisibleGpus> node{{0, {"A", "B"}}, {2, {"A", "B"}}};
  const auto shares = assign_gpus(node, "n1", false);
  EXPECT_THAT(bound_gpus(shares), ElementsAre("A", "B"));
  EXPECT_FALSE(gpus_isolated(node, shares));
}

TEST(GpuBinding, RanksThatSeeOnlyTheirOwnKeepItAndAreIsolated) {
  const std::vector<VisibleGpus> node{{0, {"B"}}, {1, {"A"}}};
  const auto shares = assign_gpus(node, "n1", false);
  EXPECT_THAT(bound_gpus(shares), ElementsAre("B", "A"));
  EXPECT_TRUE(gpus_isolated(node, shares));
}

TEST(GpuBinding, ARankWithAChoiceMakesRoom) {
  const std::vector<VisibleGpus> node{{0, {"A", "B"}}, {1, {"A"}}};
  EXPECT_THAT(bound_gpus(assign_gpus(node, "n1", false)), ElementsAre("B", "A"));
}

TEST(GpuBinding, OneGpuForTwoRanksNamesBoth) {
  const std::vector<VisibleGpus> node{{4, {"GPU-a"}}, {5, {"GPU-a"}}};
  EXPECT_THAT([&] { assign_gpus(node, "n1", false); },
              ThrowsMessage<InputError>(
                  AllOf(HasSubstr("ranks 4 and 5"), HasSubstr("GPU-a on n1"), HasSubstr("--share-gpu"))));
}

TEST(GpuBinding, TooManyRanksAreToldTheCountsAndTheCommand) {
  const std::vector<VisibleGpus> node(64, {0, {"0", "1", "2", "3", "4", "5", "6", "7"}});
  EXPECT_THAT([&] { assign_gpus(node, "n1", false); },
              ThrowsMessage<InputError>(
                  AllOf(HasSubstr("need 64 GPUs and see 8"), HasSubstr("--ntasks-per-node=8"))));
}

TEST(GpuBinding, SharingSpreadsTheRanksEvenly) {
  const auto shares = assign_gpus(std::vector<VisibleGpus>(5, {0, {"A", "B"}}), "n1", true);
  EXPECT_THAT(bound_gpus(shares), ElementsAre("A", "B", "A", "B", "A"));
  EXPECT_EQ(shares[0].ranks, 3);
  EXPECT_EQ(shares[1].ranks, 2);
  for (std::size_t rank = 0; rank < shares.size(); ++rank) EXPECT_EQ(shares[rank].guest, rank >= 2) << rank;
}

TEST(GpuBinding, SpareGpusAreDealtOut) {
  const auto shares = assign_gpus(std::vector<VisibleGpus>(2, {0, {"A", "B", "C", "D"}}), "n1", false);
  EXPECT_THAT(shares[0].uuids, ElementsAre("A", "C"));
  EXPECT_THAT(shares[1].uuids, ElementsAre("B", "D"));
}

TEST(GpuBinding, FindsAGpuForEachRankWheneverThereIsAWay) {
  EXPECT_TRUE(rc::check([] {
    // Rank r sees GPU r, so there is a way, after any others.
    const int ranks = *rc::gen::inRange(1, 9);
    std::vector<VisibleGpus> node;
    for (int rank = 0; rank < ranks; ++rank) {
      node.push_back({rank});
      for (const int gpu : *rc::gen::container<std::vector<int>>(3, rc::gen::inRange(0, ranks + 2))) {
        node.back().uuids.push_back(std::to_string(gpu));
      }
      node.back().uuids.push_back(std::to_string(rank));
    }
    std::set<std::string> given;
    const auto shares = assign_gpus(node, "n1", false);
    for (int rank = 0; rank < ranks; ++rank) {
      for (const std::string& uuid : shares[rank].uuids) {
        RC_ASSERT(given.insert(uuid).second);
        RC_ASSERT(std::ranges::contains(node[rank].uuids, uuid));
      }
    }
  }));
}

}  // namespace
}  // namespace crosstalk::cluster
