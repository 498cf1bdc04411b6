#include "core/keys.hpp"

#include <gtest/gtest.h>

#include <array>

#include "core/error.hpp"

namespace crosstalk {
namespace {

TEST(Splits, GiveTheColoursOfNcclTests) {
  constexpr int rank = 13;
  constexpr int node = 2;
  const auto cases = std::to_array<std::pair<const char*, int>>({{"none", 0},
                                                                 {"Node", 2},
                                                                 {"AND 0x7", 5},
                                                                 {"&0b11", 1},
                                                                 {"OR 2", 15},
                                                                 {"MOD4", 1},
                                                                 {"% 8", 5},
                                                                 {"div 4", 3},
                                                                 {"/0X2", 6}});
  for (const auto& [text, colour] : cases) EXPECT_EQ(parse_split(text).colour(rank, node), colour) << text;
}

TEST(Splits, NeverDivideByZeroOrGuess) {
  for (const char* text :
       {"MOD0", "DIV0", "%0x0", "mod", "mod -1", "mod 2x", "xor 1", "", "and 99999999999"}) {
    EXPECT_THROW(parse_split(text), InputError) << text;
  }
}

TEST(Arguments, HoldOnlyTheKeysOfTheirSchema) {
  const Args args{{{"size", std::int64_t{8}}}};
  EXPECT_EQ(args.integer("size"), 8);
  EXPECT_FALSE(args.has("count"));
  EXPECT_THROW(std::ignore = args.integer("count"), std::logic_error);
}

}  // namespace
}  // namespace crosstalk
