#include "ops/pattern.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "ops/verifier.hpp"

namespace crosstalk::ops {
namespace {

using device::DataType;
using device::Reduction;

TEST(Pattern, AReductionInAnyOrderAndTypeGivesTheExpectedValue) {
  EXPECT_TRUE(rc::check([] {
    const auto any = [](int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)); };
    const auto type = static_cast<DataType>(any(12));
    const auto reduction = static_cast<Reduction>(any(6));
    const int members = *rc::gen::element(1, 2, 3, 4, 5, 8, 9, 31, 64, 700);
    const device::Format format = device::format_of(type);
    const auto rounded = [&](double value) { return device::decode(format, device::encode(format, value)); };
    // As NCCL does it: floats are divided before they are added, and integers after.
    const bool divides_first = reduction == Reduction::avg && format.mantissa_bits > 0;
    std::vector<int> order(members);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(any(1000)));
    for (std::int64_t position = 0; position < 20; ++position) {
      Pattern pattern{
          Pattern::Kind::contribution, type, 2, 0, 0, reduction, Terms::choose(type, reduction, members)};
      double result = 0;
      for (const int member : order) {
        pattern.member = member;
        double term = rounded(pattern.value(position));
        if (reduction == Reduction::mulsum) term = rounded(term * (member % 2 == 0 ? 1 : 2));
        if (divides_first) term = rounded(term * rounded(1.0 / members));
        result = member == order.front() ? term : rounded(device::combine(reduction, result, term));
      }
      if (reduction == Reduction::avg && !divides_first) result = rounded(result / members);
      pattern.kind = Pattern::Kind::reduced;
      const double expected = pattern.value(position);
      const double tolerance = pattern.tolerance(expected);
      RC_ASSERT(result == rounded(expected) || std::abs(result - expected) <= tolerance);
      RC_ASSERT(tolerance == 0 || reduction == Reduction::avg);
    }
  }));
}

TEST(Verifier, FindsAnyDamagedByteAndNothingElse) {
  const auto device = device::open_device(device::Backend::cpu, 0);
  const auto lane = device->make_lane({});
  Verifier verifier(*device, *lane);
  const device::Buffer memory = device->allocate(device::Memory::device, 8192);
  EXPECT_TRUE(rc::check([&] {
    const std::int64_t offset = *rc::gen::element(0, 3, 8);
    const std::int64_t bytes = *rc::gen::inRange(1, 300);
    const Piece piece{
        {memory.get(), 4096, 2}, {offset, bytes}, {.seed = 5, .origin = *rc::gen::element(0, 5, 16)}};
    verifier.poison(piece, 2);
    verifier.check(piece, 2);
    RC_ASSERT(verifier.take().wrong == 2 * bytes);
    verifier.fill(piece, 2);
    verifier.check(piece, 2);
    RC_ASSERT(verifier.take().wrong == 0);
    const std::int64_t at = offset + *rc::gen::inRange<std::int64_t>(0, bytes);
    std::byte& victim = memory.get()[4096 + at];
    const int right = std::to_integer<int>(victim);
    victim ^= std::byte{0x10};
    verifier.check(piece, 2);
    const Mismatch found = verifier.take();
    RC_ASSERT(std::tuple(found.wrong, found.offset, found.expected, found.found) ==
              std::tuple(1, at, right, right ^ 0x10));
  }));
}

}  // namespace
}  // namespace crosstalk::ops
