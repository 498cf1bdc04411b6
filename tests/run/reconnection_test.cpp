#include "run/reconnection.hpp"

#include <gmock/gmock.h>

#include <utility>

namespace crosstalk::run {
namespace {

using testing::ElementsAre;

/// The places of the points that get new communicators, given each one's kind and `reconnect`.
std::vector<int> renewed(const std::vector<std::pair<std::string, bool>>& points) {
  Reconnection reconnection;
  std::vector<int> places;
  for (int i = 0; i < std::ssize(points); ++i) {
    const plan::Point point{.settings = {.reconnect = points[i].second}, .ops = {{.kind = points[i].first}}};
    if (reconnection.due_before(point)) places.push_back(i);
  }
  return places;
}

TEST(Reconnection, ComesOnceForEachKindAndOnlyOnRequest) {
  EXPECT_THAT(
      renewed(
          {{"alltoall", true}, {"alltoall", true}, {"gather", true}, {"gather", true}, {"alltoall", true}}),
      ElementsAre(2, 4));
  EXPECT_THAT(renewed({{"alltoall", false}, {"gather", false}}), testing::IsEmpty());
}

TEST(Reconnection, LooksPastThePointBefore) {
  EXPECT_THAT(renewed({{"alltoall", false}, {"alltoall", true}, {"gather", false}, {"gather", true}}),
              ElementsAre(3));
  EXPECT_THAT(renewed({{"gather", true}, {"alltoall", false}, {"gather", false}, {"gather", true}}),
              ElementsAre(3));
}

}  // namespace
}  // namespace crosstalk::run
