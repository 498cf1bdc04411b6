#include "analysis/summary/peers.hpp"

#include <gmock/gmock.h>

#include "core/error.hpp"

namespace crosstalk::analysis {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Peers, JoinBothListsWithoutRepeats) {
  const Peers peers({.sends_to = "[7, 2]", .receives_from = "[2,0]"}, 1);
  EXPECT_THAT(peers.sends_to, ElementsAre(7, 2));
  EXPECT_THAT(peers.all(), ElementsAre(0, 2, 7));
  EXPECT_THAT(Peers({.sends_to = "[]"}, 1).all(), IsEmpty());
}

TEST(Peers, DamageIsNamedAndNeverSkipped) {
  for (const char* list : {"[1", "3", "[-1]", "[1.5]", "[\"1\"]", "[[1]]", "[2147483648]"}) {
    const trace::Op op{.point = 4, .receives_from = list};
    EXPECT_THAT([&] { return Peers(op, 3).all(); }, testing::ThrowsMessage<InputError>(testing::StartsWith(
                                                        "rank 3: damaged trace (its peers of point 4")))
        << list;
  }
}

}  // namespace
}  // namespace crosstalk::analysis
