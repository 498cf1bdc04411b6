#include "core/units.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <array>

#include "core/error.hpp"

namespace crosstalk {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Sizes, EveryPrefixIsBinaryInEitherCase) {
  for (const char* text :
       {"4194304", "4M", "4m", "4MB", "4mb", "4MiB", " 4 mib ", "4096K", "4194304B", "4.194304e6"}) {
    EXPECT_EQ(parse_size(text), 4'194'304) << text;
  }
  EXPECT_EQ(parse_size("1GB"), 1'073'741'824);
  EXPECT_EQ(parse_size("1T"), 1'099'511'627'776);
  EXPECT_EQ(parse_size("2.6MB"), 2'726'297);
  EXPECT_EQ(parse_size("0"), 0);
}

TEST(Sizes, SayWhatIsWrong) {
  const auto cases = std::to_array<std::pair<const char*, const char*>>({{"2,5M", "decimal point"},
                                                                         {"2.5", "add a unit"},
                                                                         {"4.096", "add a unit"},
                                                                         {"-1", "negative"},
                                                                         {"", "number"},
                                                                         {"nan", "number"},
                                                                         {"inf", "number"},
                                                                         {"4X", "unit is unknown"},
                                                                         {"1e999", "out of range"},
                                                                         {"9999999T", "too large"}});
  for (const auto& [text, cause] : cases) {
    const char* typed = text;
    EXPECT_THAT([&] { parse_size(typed); }, ThrowsMessage<InputError>(HasSubstr(cause))) << text;
  }
}

TEST(Durations, NeedAUnitUnlessZero) {
  EXPECT_EQ(parse_duration("500us"), 500us);
  EXPECT_EQ(parse_duration("500 \u00b5s"), 500us);
  EXPECT_EQ(parse_duration("1.5 MS"), 1500us);
  EXPECT_EQ(parse_duration("0.29s"), 290ms);
  EXPECT_EQ(parse_duration("10m"), 10min);
  EXPECT_EQ(parse_duration("0"), 0ns);
  EXPECT_THAT([] { parse_duration("60"); }, ThrowsMessage<InputError>(HasSubstr("no unit")));
}

TEST(Numbers, AreWholeOrPercentages) {
  EXPECT_EQ(parse_integer(" -12 "), -12);
  EXPECT_EQ(parse_integer("010"), 10);
  EXPECT_DOUBLE_EQ(parse_percent("5 %"), 0.05);
  EXPECT_THROW(parse_integer("1.5"), InputError);
  EXPECT_THROW(parse_integer("9223372036854775808"), InputError);
  EXPECT_THROW(parse_percent("0.05"), InputError);
}

TEST(Numbers, WithAFractionAreFiniteAndHaveNoSignOrUnit) {
  EXPECT_EQ(parse_number(" 12.5 "), 12.5);
  EXPECT_EQ(parse_number("1E6"), 1'000'000);
  EXPECT_EQ(parse_number("0"), 0);
  for (const char* text : {"", "-1", "inf", "nan", "1,5", "2GB", "1e999"})
    EXPECT_THAT([&] { parse_number(text); }, ThrowsMessage<InputError>(HasSubstr("not a number"))) << text;
}

TEST(Printing, IsExactOrRounded) {
  EXPECT_EQ(exact_size(4096), "4KiB");
  EXPECT_EQ(exact_size(1000), "1000B");
  EXPECT_EQ(exact_duration(1500us), "1500us");
  EXPECT_EQ(format_size(2'726'297), "2.60 MiB");
  EXPECT_EQ(format_time(41'230), "41.2 us");
}

TEST(Printing, ExactValuesReadBack) {
  EXPECT_TRUE(rc::check([] {
    const std::int64_t value = *rc::gen::inRange<std::int64_t>(0, 1 << 22) << *rc::gen::inRange(0, 31);
    RC_ASSERT(parse_size(exact_size(value)) == value);
    RC_ASSERT(parse_duration(exact_duration(Duration(value))).count() == value);
  }));
}

}  // namespace
}  // namespace crosstalk
