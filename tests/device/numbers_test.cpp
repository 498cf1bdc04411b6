#include "device/numbers.hpp"

#include <gtest/gtest.h>

namespace crosstalk::device {
namespace {

TEST(Numbers, MatchThePublishedEncodings) {
  struct Case {
    DataType type;
    double value;
    std::uint64_t bits;
  };
  using enum DataType;
  for (const auto& [type, value, bits] : std::initializer_list<Case>{{f16, 1, 0x3c00},
                                                                     {f16, -2, 0xc000},
                                                                     {f16, 65504, 0x7bff},
                                                                     {f16, 0x1p-24, 0x0001},
                                                                     {bf16, 1, 0x3f80},
                                                                     {bf16, 256, 0x4380},
                                                                     {f8e4m3, 1, 0x38},
                                                                     {f8e4m3, 0x1p-9, 0x01},
                                                                     {f8e4m3, -240, 0xf7},
                                                                     {f8e5m2, 1, 0x3c},
                                                                     {f8e5m2, 57344, 0x7b},
                                                                     {f32, 1.5, 0x3fc00000},
                                                                     {f64, -1, 0xbff0000000000000},
                                                                     {i8, -3, 0xfd},
                                                                     {u8, 200, 200},
                                                                     {i32, -1, 0xffffffff},
                                                                     {i64, -2, 0xfffffffffffffffe},
                                                                     {f16, 0, 0}}) {
    EXPECT_EQ(encode(format_of(type), value), bits) << value;
    EXPECT_EQ(decode(format_of(type), bits), value);
  }
}

TEST(Numbers, RoundToEvenAndSaturate) {
  const Format half = format_of(DataType::f16);
  EXPECT_EQ(decode(half, encode(half, 2049)), 2048);
  EXPECT_EQ(decode(half, encode(half, 2051)), 2052);
  EXPECT_EQ(decode(half, encode(half, 4095.9)), 4096);
  EXPECT_EQ(decode(half, encode(half, 1e30)), 65504);
}

TEST(Numbers, EveryFiniteNarrowFloatSurvivesARoundTrip) {
  for (const DataType type : {DataType::f16, DataType::bf16, DataType::f8e4m3, DataType::f8e5m2}) {
    const Format format = format_of(type);
    for (std::uint64_t bits = 0; bits < ((1U << format.exponent_bits()) - 1) << format.mantissa_bits;
         ++bits) {
      ASSERT_EQ(encode(format, decode(format, bits)), bits);
    }
  }
}

}  // namespace
}  // namespace crosstalk::device
