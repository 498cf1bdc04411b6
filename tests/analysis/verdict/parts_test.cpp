#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "analysis/summary/summary.hpp"
#include "analysis/verdict/place.hpp"
#include "analysis/verdict/ranking.hpp"
#include "analysis/verdict/spans.hpp"
#include "analysis/verdict/sweep.hpp"

namespace crosstalk::analysis {
namespace {

using testing::ElementsAre;

Figure about(double value, double half_width) {
  return {value, Interval{value - half_width, value + half_width}};
}

TEST(Ranking, NeedsBothTheMarginAndSeparateIntervals) {
  EXPECT_EQ(standing(about(90, 1), about(100, 1), 0.05), Standing::faster);
  EXPECT_EQ(standing(about(110, 1), about(100, 1), 0.05), Standing::slower);
  EXPECT_EQ(standing(about(97, 0.1), about(100, 0.1), 0.05), Standing::level);
  EXPECT_EQ(standing(about(90, 6), about(100, 6), 0.05), Standing::unsure);
  EXPECT_EQ(standing(about(100, 30), about(100, 30), 0.05), Standing::unsure);
  EXPECT_EQ(standing({50}, about(100, 1), 0.05), Standing::unsure);
}

TEST(Ranking, NoiseDoesNotChooseAmongEqualWinners) {
  for (const double third : {49.0, 51.0}) {
    const Ranking ranking = rank_times(std::array{about(100, 1), about(50, 1), about(third, 1)}, 0.05);
    EXPECT_EQ(ranking.winner, 1);
    EXPECT_THAT(ranking.leaders, ElementsAre(1, 2));
  }
}

TEST(Ranking, TheWinnerIsTheDefaultOrClearlyBeatsIt) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Figure> times;
    for (int i = *rc::gen::inRange(1, 8); i > 0; --i) {
      times.push_back(about(*rc::gen::inRange(80, 130), *rc::gen::inRange(0, 9)));
    }
    const Ranking ranking = rank_times(times, 0.05);
    RC_ASSERT(!ranking.leaders.empty());
    RC_ASSERT(ranking.leaders.size() + ranking.beaten.size() == times.size());
    RC_ASSERT((ranking.winner == 0) == (ranking.leaders.front() == 0));
    RC_ASSERT(ranking.winner == 0 || times[ranking.winner].interval->high < times[0].interval->low);
  }));
}

TEST(Coverage, AgreesWithCountingEachNanosecond) {
  EXPECT_TRUE(rc::check([] {
    const auto any_span = [] {
      const int begin = *rc::gen::inRange(0, 40);
      return Span{begin, begin + *rc::gen::inRange(0, 20)};
    };
    std::vector<Span> spans(*rc::gen::inRange<std::size_t>(0, 8));
    std::ranges::generate(spans, any_span);
    const Span window = any_span();
    const int depth = *rc::gen::inRange(1, 4);
    std::int64_t total = 0;
    std::int64_t inside = 0;
    std::int64_t peak = 0;
    for (int time = 0; time < 60; ++time) {
      const auto holds = [&](Span span) { return span.begin <= time && time < span.end; };
      const std::int64_t open = std::ranges::count_if(spans, holds);
      peak = std::max(peak, open);
      total += open >= depth ? 1 : 0;
      inside += open >= depth && holds(window) ? 1 : 0;
    }
    const Coverage coverage(spans, depth);
    RC_ASSERT(coverage.length() == total);
    RC_ASSERT(coverage.within(window) == inside);
    RC_ASSERT(coverage.peak() == peak);
  }));
}

TEST(DerivedFigure, SharedDriftDoesNotWidenTheInterval) {
  std::vector<double> a;
  std::vector<double> b;
  for (int round = 0; round < 21; ++round) {
    a.push_back(100 + (10 * round));
    b.push_back(107 + (10 * round));
  }
  const Figure difference =
      derived_figure({b, a}, [](std::span<const double> terms) { return terms[0] - terms[1]; });
  const Interval interval = difference.interval.value_or(Interval{});
  EXPECT_THAT((std::array{interval.low, difference.value, interval.high}), ElementsAre(7, 7, 7));
}

TEST(Scope, NamesCasesInFewWords) {
  std::vector<Place> all;
  for (const char* label : {"a=1 b=x", "a=1 b=y", "a=2 b=x", "a=2 b=y", "a=3 b=x", "a=3 b=y"}) {
    all.push_back(Place::parse(label));
  }
  const auto scope = [&](std::initializer_list<std::size_t> chosen) {
    std::vector<Place> some;
    for (const std::size_t i : chosen) some.push_back(all[i]);
    return scope_text(some, all);
  };
  EXPECT_EQ(scope({0, 1, 2, 3, 4, 5}), "In every case");
  EXPECT_EQ(scope({1, 3, 5}), "For b=y");
  EXPECT_EQ(scope({0, 1, 4, 5}), "For a=1 or 3");
  EXPECT_EQ(scope({2, 4}), "For a=2 or 3 and b=x");
  EXPECT_EQ(scope({0, 4, 5}), "For a=3, and for a=1 and b=x");
  EXPECT_EQ(scope({0, 1, 5}), "For a=1, and for a=3 and b=y");
}

TEST(Names, LoseOnlyTheNumbersOfCopies) {
  EXPECT_EQ(copy_stem("layer.12.3"), "layer");
  EXPECT_EQ(copy_stem("fp8"), "fp8");
  EXPECT_EQ(copy_stem("a.b"), "a.b");
  EXPECT_EQ(copy_stem("12"), "12");
  EXPECT_EQ(copy_stem(""), "");
  EXPECT_EQ(Place::parse("load=big gemm size=4MiB").value("load"), "big gemm");
}

}  // namespace
}  // namespace crosstalk::analysis
