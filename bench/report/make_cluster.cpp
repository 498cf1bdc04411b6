// make_cluster DIR RANKS writes a simulated run for bench/report/page.py: a sweep of an all-reduce beside
// compute, in which one rank computes 15% slower than the others.

#include <fmt/format.h>

#include "core/units.hpp"
#include "tests/support/run_builder.hpp"

namespace crosstalk::support {
namespace {

PointSpec step_of(std::int64_t bytes, int ranks) {
  const auto work = [ranks](At at) {
    const double slow = at.rank == ranks * 2 / 3 ? 1.15 : 1;
    return static_cast<std::int64_t>(500'000 * slow * (1 + 0.02 * noise(at)));
  };
  const auto transfer = [bytes](At at) {
    const double ns = 30'000 + static_cast<double>(bytes) / 100;
    return static_cast<std::int64_t>(ns * (at.alone ? 1 : 1.1) * (1 + 0.05 * noise(at, 1)));
  };
  return {.params = fmt::format(R"({{"size":{}}})", bytes),
          .label = "size=" + exact_size(bytes),
          .ops = {compute("layer", work), collective("gradients", bytes, transfer)},
          .isolate = true};
}

}  // namespace
}  // namespace crosstalk::support

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: make_cluster DIR RANKS\n");
    return 2;
  }
  const int ranks = static_cast<int>(crosstalk::parse_integer(argv[2]));
  crosstalk::support::RunBuilder builder(ranks);
  for (int power = 3; power <= 30; ++power) {
    builder.add(crosstalk::support::step_of(std::int64_t{1} << power, ranks));
  }
  builder.write(argv[1]);
}
