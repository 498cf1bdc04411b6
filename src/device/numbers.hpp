#pragma once

// NCCL's data types and reductions, for kernels and for the host.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "device/portable.hpp"

namespace crosstalk::device {

enum class DataType { i8, u8, i32, u32, i64, u64, f16, f32, f64, bf16, f8e4m3, f8e5m2 };
constexpr std::array<std::string_view, 12> data_type_names = {"int8",   "uint8",    "int32",  "uint32",
                                                              "int64",  "uint64",   "half",   "float",
                                                              "double", "bfloat16", "f8e4m3", "f8e5m2"};

/// `mulsum` is a sum in which each member's values are first multiplied by mulsum_weight().
enum class Reduction { sum, prod, max, min, avg, mulsum };
constexpr std::array<std::string_view, 6> reduction_names = {"sum", "prod", "max", "min", "avg", "mulsum"};

CROSSTALK_PORTABLE constexpr int mulsum_weight(int member) { return 1 + (member % 2); }

struct Format {
  int bytes = 0;
  bool is_signed = false;
  int mantissa_bits = 0;  // 0 for integers

  [[nodiscard]] CROSSTALK_PORTABLE constexpr int exponent_bits() const {
    return (8 * bytes) - 1 - mantissa_bits;
  }
  [[nodiscard]] CROSSTALK_PORTABLE constexpr int bias() const { return (1 << (exponent_bits() - 1)) - 1; }
};

CROSSTALK_PORTABLE constexpr Format format_of(DataType type) {
  switch (type) {
    case DataType::i8: return {1, true};
    case DataType::u8: return {1, false};
    case DataType::i32: return {4, true};
    case DataType::u32: return {4, false};
    case DataType::i64: return {8, true};
    case DataType::u64: return {8, false};
    case DataType::f16: return {2, true, 10};
    case DataType::f32: return {4, true, 23};
    case DataType::f64: return {8, true, 52};
    case DataType::bf16: return {2, true, 7};
    case DataType::f8e4m3: return {1, true, 3};
    case DataType::f8e5m2: return {1, true, 2};
  }
  return {};
}

template <class To, class From>
CROSSTALK_PORTABLE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  memcpy(&to, &from, sizeof to);
  return to;
}

/// The value of an element's bits. In types narrower than a float, infinities and NaNs read as large numbers.
CROSSTALK_PORTABLE inline double decode(Format format, std::uint64_t bits) {
  const int unused = 64 - (8 * format.bytes);
  if (format.mantissa_bits == 0) {
    return format.is_signed ? static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused)
                            : static_cast<double>(bits);
  }
  if (format.bytes == 8) return same_bits<double>(bits);
  if (format.bytes == 4) return same_bits<float>(static_cast<std::uint32_t>(bits));
  const std::uint64_t one = std::uint64_t{1} << format.mantissa_bits;
  const int exponent = static_cast<int>(bits >> format.mantissa_bits) & ((1 << format.exponent_bits()) - 1);
  const std::uint64_t significand = (bits & (one - 1)) | (exponent == 0 ? 0 : one);
  const double size = ldexp(static_cast<double>(significand),
                            (exponent == 0 ? 1 : exponent) - format.bias() - format.mantissa_bits);
  return (bits << unused) >> 63 == 0 ? size : -size;
}

/// The bits of `value`: truncated for integers, rounded to nearest even for floats, and in types narrower
/// than a float saturated below the top exponent, which each of them reserves in its own way.
CROSSTALK_PORTABLE inline std::uint64_t encode(Format format, double value) {
  if (format.mantissa_bits == 0) {
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - (8 * format.bytes));
    return fabs(value) < 0x1p63 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) & mask : 0;
  }
  if (format.bytes == 8) return same_bits<std::uint64_t>(value);
  if (format.bytes == 4) return same_bits<std::uint32_t>(static_cast<float>(value));
  const int true_exponent = static_cast<int>((same_bits<std::uint64_t>(value) >> 52) & 0x7ff) - 1023;
  const int exponent = true_exponent < 1 - format.bias() ? 1 - format.bias() : true_exponent;
  // The significand's leading one carries into the exponent field, as does rounding up.
  const double bits = ldexp(static_cast<double>(exponent + format.bias() - 1), format.mantissa_bits) +
                      rint(ldexp(fabs(value), format.mantissa_bits - exponent));
  const double largest = (((1 << format.exponent_bits()) - 1) << format.mantissa_bits) - 1;
  const std::uint64_t sign = value < 0 ? std::uint64_t{1} << ((8 * format.bytes) - 1) : 0;
  return sign | static_cast<std::uint64_t>(fmin(bits, largest));
}

/// Reads or writes an aligned element of 1, 2, 4 or 8 bytes.
CROSSTALK_PORTABLE inline std::uint64_t load_element(const void* at, int bytes) {
  switch (bytes) {
    case 1: return *static_cast<const std::uint8_t*>(at);
    case 2: return *static_cast<const std::uint16_t*>(at);
    case 4: return *static_cast<const std::uint32_t*>(at);
    default: return *static_cast<const std::uint64_t*>(at);
  }
}
CROSSTALK_PORTABLE inline void store_element(void* at, int bytes, std::uint64_t bits) {
  switch (bytes) {
    case 1: *static_cast<std::uint8_t*>(at) = static_cast<std::uint8_t>(bits); break;
    case 2: *static_cast<std::uint16_t*>(at) = static_cast<std::uint16_t>(bits); break;
    case 4: *static_cast<std::uint32_t*>(at) = static_cast<std::uint32_t>(bits); break;
    default: *static_cast<std::uint64_t*>(at) = bits;
  }
}

/// One step of a reduction. Averages and weighted sums add.
CROSSTALK_PORTABLE inline double combine(Reduction reduction, double a, double b) {
  switch (reduction) {
    case Reduction::prod: return a * b;
    case Reduction::max: return a > b ? a : b;
    case Reduction::min: return a < b ? a : b;
    default: return a + b;
  }
}

}  // namespace crosstalk::device
