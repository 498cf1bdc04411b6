#pragma once

// The data in buffers. Every element is a pure function of its position, so that any device can work out what
// it should have received without being told.

#include <cmath>
#include <cstdint>

#include "device/numbers.hpp"

namespace crosstalk::ops {

/// Pseudo-random bits for a position in a stream.
CROSSTALK_PORTABLE inline std::uint64_t scramble(std::uint64_t stream, std::uint64_t position) {
  std::uint64_t bits = (stream * 0xd1342543de82ef95U) + ((position + 1) * 0x9e3779b97f4a7c15U);
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93U;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93U;
  return bits ^ (bits >> 32);
}

/// Inputs for a reduction whose result is exact in any order, type and number of members. For each element a
/// few members, chosen by its position, hold random whole numbers that are small enough; the rest hold the
/// filler.
struct Terms {
  int members = 1;
  int random_members = 1;
  std::uint32_t largest = 1;  // of the random numbers
  bool negative = false;      // they may be
  int filler = 1;             // 0 only where a sum of ones would not fit the type

  static Terms choose(device::DataType type, device::Reduction reduction, int members);
};

struct Pattern {
  enum class Kind {
    bytes,         // random; `origin` counts bytes
    noise,         // uniform in [-1, 1)
    contribution,  // of `member` to a reduction
    reduced,       // that reduction's result
    product,       // a column of the product of two noise matrices: the streams `seed` and `seed + 1`
    chain,         // (position + step) % length
  };
  Kind kind = Kind::bytes;
  device::DataType type = device::DataType::u8;
  std::uint64_t seed = 0;
  std::int64_t origin = 0;  // position of the first element
  int member = 0;
  device::Reduction reduction = device::Reduction::sum;
  Terms terms;
  std::int64_t step = 0;    // product: the column
  std::int64_t length = 1;  // product: of the rows

  static Pattern zeros() { return {.kind = Kind::chain, .type = device::DataType::u32}; }

  /// Eight bytes of a `bytes` pattern, from position 8 * word.
  [[nodiscard]] CROSSTALK_PORTABLE std::uint64_t word(std::int64_t index) const {
    return scramble(seed + (static_cast<std::uint64_t>(member) << 32), index);
  }

  [[nodiscard]] CROSSTALK_PORTABLE double value(std::int64_t position) const {
    switch (kind) {
      case Kind::bytes: return static_cast<double>((word(position / 8) >> (position % 8 * 8)) & 0xff);
      case Kind::noise: return noise(seed, position);
      case Kind::contribution: return contribution(position);
      case Kind::reduced: return reduced(position);
      case Kind::product: return product(position);
      case Kind::chain: return static_cast<double>((position + step) % length);
    }
    return 0;
  }

  /// How far a right result may lie from `expected`, where rounding depends on the order of operations.
  [[nodiscard]] CROSSTALK_PORTABLE double tolerance(double expected) const {
    const device::Format format = device::format_of(type);
    const bool averaged = kind == Kind::reduced && reduction == device::Reduction::avg;
    if (format.mantissa_bits == 0 || !(averaged || kind == Kind::product)) return 0;
    const double rounding = ldexp(fabs(expected), -format.mantissa_bits - 1);
    if (kind == Kind::product) return (4 * rounding) + (1e-5 * static_cast<double>(length));
    const double smallest = ldexp(1.0, 1 - format.bias() - format.mantissa_bits);
    const int n = terms.members;
    if ((n & (n - 1)) == 0 && smallest * n <= 1) return 0;
    const int roundings = 2 + (terms.filler == 0 ? terms.random_members : n);
    return (rounding + smallest) * roundings;
  }

 private:
  /// Multiples of 1/128, which every type of a GEMM holds exactly.
  CROSSTALK_PORTABLE static double noise(std::uint64_t stream, std::int64_t position) {
    return (static_cast<double>(scramble(stream, position) >> 56) - 128) / 128;
  }

  CROSSTALK_PORTABLE static std::uint32_t below(std::uint64_t bits, std::uint32_t limit) {
    return static_cast<std::uint32_t>(((bits & 0xffffffffU) * limit) >> 32);
  }

  /// The random members of an element are consecutive, from this one.
  [[nodiscard]] CROSSTALK_PORTABLE int first_random_member(std::int64_t position) const {
    if (terms.random_members == terms.members) return 0;
    return static_cast<int>(below(scramble(seed, position), terms.members));
  }

  [[nodiscard]] CROSSTALK_PORTABLE double random_term(int owner, std::int64_t position) const {
    const std::uint64_t bits = scramble(seed + (static_cast<std::uint64_t>(owner + 1) << 32), position);
    const double size = 1.0 + below(bits, terms.largest);
    return terms.negative && (bits >> 63) != 0 ? -size : size;
  }

  [[nodiscard]] CROSSTALK_PORTABLE double contribution(std::int64_t position) const {
    const int distance = member - first_random_member(position);
    const bool is_random = (distance < 0 ? distance + terms.members : distance) < terms.random_members;
    return is_random ? random_term(member, position) : terms.filler;
  }

  [[nodiscard]] CROSSTALK_PORTABLE double reduced(std::int64_t position) const {
    using enum device::Reduction;
    const int n = terms.members;
    int filler_weight = reduction == mulsum ? n + (n / 2) : n;
    double result = 0;
    for (int i = 0, owner = first_random_member(position); i < terms.random_members; ++i) {
      const int weight = reduction == mulsum ? device::mulsum_weight(owner) : 1;
      const double term = weight * random_term(owner, position);
      result = i == 0 ? term : device::combine(reduction, result, term);
      filler_weight -= weight;
      owner = owner + 1 == n ? 0 : owner + 1;
    }
    if (filler_weight > 0) {
      const bool adds = reduction == sum || reduction == avg || reduction == mulsum;
      result = device::combine(reduction, result, adds ? terms.filler * filler_weight : terms.filler);
    }
    return reduction == avg ? result / n : result;
  }

  [[nodiscard]] CROSSTALK_PORTABLE double product(std::int64_t row) const {
    double sum = 0;
    for (std::int64_t k = 0; k < length; ++k)
      sum += noise(seed, (row * length) + k) * noise(seed + 1, (step * length) + k);
    return sum;
  }
};

inline Terms Terms::choose(device::DataType type, device::Reduction reduction, int members) {
  const device::Format format = device::format_of(type);
  // Every whole number up to here is exact in the type.
  double exact = format.bytes == 1 ? 127 : 0x1p30;
  if (format.mantissa_bits > 0) exact = fmin(0x1p30, ldexp(1.0, format.mantissa_bits + 1));
  const auto at_most = [&](double count) { return static_cast<int>(fmin(members, count)); };
  const auto whole = [](double value) { return static_cast<std::uint32_t>(value); };
  if (reduction == device::Reduction::prod)
    return {members, at_most(3), whole(cbrt(exact + 0.5)), format.is_signed};
  if (reduction == device::Reduction::max || reduction == device::Reduction::min) {
    return {members, at_most(8), whole(exact), format.is_signed};
  }
  // Weights double a term. Fillers get half of the range if that is enough for them.
  const int random_members = at_most(fmin(8, exact / 4));
  const bool filled = members > random_members && 4.0 * members <= exact;
  return {members, random_members, whole((filled ? exact / 2 : exact) / (2 * random_members)), false,
          filled ? 1 : 0};
}

}  // namespace crosstalk::ops
