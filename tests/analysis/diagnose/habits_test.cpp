#include "analysis/diagnose/habits.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace crosstalk::analysis {
namespace {

/// A point whose ops begin at row 10, with a gemm that takes about `gemm_ns`.
trace::Rows gemm_point(std::int64_t gemm_ns) {
  trace::Rows rows{.ops = {{.name = "work", .kind = "gemm", .role = "compute"}}};
  for (std::uint32_t i = 0; i < 8; ++i)
    rows.events.push_back({.op = 10, .iteration = i, .duration_ns = gemm_ns + (std::int64_t{100} * i)});
  return rows;
}

std::vector<int> ranks_of(const std::vector<Lapse>& lapses) {
  std::vector<int> ranks(lapses.size());
  std::ranges::transform(lapses, ranks.begin(), &Lapse::rank);
  return ranks;
}

TEST(Habits, ALastingSlowdownStaysALapseAndASmallOneIsNone) {
  Habits habits({.rank = 3, .world_size = 8, .backend = "cuda"}, false);
  for (int cycle = 0; cycle < 6; ++cycle) EXPECT_TRUE(habits.observe(0, gemm_point(1'000'000), 10).empty());
  EXPECT_TRUE(habits.observe(0, gemm_point(1'080'000), 10).empty());
  EXPECT_TRUE(habits.observe(1, gemm_point(9'000'000), 10).empty()) << "another point has its own habit";
  for (int cycle = 0; cycle < 100; ++cycle) {
    const std::vector<Lapse> lapses = habits.observe(0, gemm_point(1'300'000), 10);
    ASSERT_THAT(ranks_of(lapses), testing::ElementsAre(3));
    EXPECT_NEAR(std::expm1(lapses[0].excess), 0.3, 0.01);
  }
  EXPECT_TRUE(habits.observe(0, gemm_point(1'000'000), 10).empty());
}

TEST(Habits, RanksThatOnlyWaitAreNoCause) {
  const auto sum = [](int rank) {
    return Lapse{.rank = rank,
                 .job_device = rank,
                 .op = "sum",
                 .communication = true,
                 .group = rank / 2,
                 .group_size = 2};
  };
  const auto swap = [](int rank) {
    return Lapse{
        .rank = rank, .job_device = rank, .op = "swap", .communication = true, .partners = {rank ^ 1}};
  };
  using testing::ElementsAre;
  EXPECT_THAT(ranks_of(causes_among(std::vector{sum(0), sum(1), Lapse{.rank = 2, .op = "work"}})),
              ElementsAre(2));
  EXPECT_THAT(ranks_of(causes_among(std::vector{sum(0), sum(2), sum(3)})), ElementsAre(2, 3));
  EXPECT_THAT(ranks_of(causes_among(std::vector{swap(1), swap(4), swap(5)})), ElementsAre(4, 5));
}

}  // namespace
}  // namespace crosstalk::analysis
