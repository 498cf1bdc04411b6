// Writes a synthetic run for the benchmarks of the analysis: a sweep of a collective beside a kernel, with
// noise in every time and clocks that drift.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <exception>

#include "core/units.hpp"
#include "tests/support/run_builder.hpp"

namespace {

using namespace crosstalk;

constexpr int batches = 25;
constexpr int iterations = 50;
constexpr int events_a_point = 2 * batches * iterations;

/// Up to 10% above `ns`, and now and then three times as long.
support::Timing noisy(std::int64_t ns, std::uint64_t seed) {
  return [=](support::At at) {
    const double noise = support::noise(at, seed);
    return static_cast<std::int64_t>(static_cast<double>(ns) * (noise > 0.9999 ? 3 : 1 + (noise / 10)));
  };
}

support::PointSpec sweep_point(std::uint64_t point) {
  const std::int64_t bytes = std::int64_t{1024} << (point % 14);
  support::OpSpec kernel = support::compute("kernel", noisy(50'000, 4 * point));
  kernel.delay = noisy(1500, (4 * point) + 1);
  support::OpSpec sum = support::collective("sum", bytes, noisy(10'000 + (bytes / 100), (4 * point) + 2));
  sum.delay = noisy(6000, (4 * point) + 3);
  return {.params = fmt::format(R"({{"pass":{},"size":{}}})", point / 14, bytes),
          .label = fmt::format("pass={} size={}", point / 14, exact_size(bytes)),
          .ops = {kernel, sum},
          .batches = batches,
          .iterations = iterations};
}

void roughen(const trace::Header& header, trace::Rows& rows) {
  support::At at{.rank = header.rank};
  for (trace::Event& event : rows.events) {
    ++at.iteration;
    event.issue_ns -= static_cast<std::int64_t>(4000 * support::noise(at, 1));
    event.api_ns += static_cast<std::int64_t>(1000 * support::noise(at, 2));
  }
  for (trace::Clock& sync : rows.clock) {
    ++at.iteration;
    sync.offset_ns += static_cast<std::int64_t>(static_cast<double>(sync.error_ns) * support::noise(at));
  }
  for (std::uint32_t point = 0; point < rows.points.size(); ++point) {
    rows.telemetry.push_back({point, 0, "throttle_power_ns", 0});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 6) {
    std::fputs(
        "Usage: make_run DIR RANKS EVENTS_A_RANK [FIRST STEP]\n"
        "With FIRST and STEP it writes only those ranks, so that several processes can share the work.\n"
        "Example: make_run /tmp/run 256 100000\n",
        stderr);
    return 2;
  }
  const auto argument = [&](int index, std::int64_t least) {
    return static_cast<int>(std::clamp<std::int64_t>(index < argc ? parse_integer(argv[index]) : least, least,
                                                     trace::most_ranks));
  };
  const int ranks = argument(2, 1);
  support::RunBuilder builder(ranks);
  builder.run_id = fmt::format("synthetic-{}x{}", ranks, argv[3]);
  for (std::int64_t point = 0; point * events_a_point < parse_integer(argv[3]); ++point) {
    builder.add(sweep_point(static_cast<std::uint64_t>(point)));
  }
  for (int rank = argument(4, 0); rank < ranks; rank += argument(5, 1)) {
    const trace::Header header = builder.header(rank);
    trace::Rows rows = builder.rows(rank);
    roughen(header, rows);
    support::write_trace(argv[1], header, std::move(rows));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "make_run: %s\n", error.what());
  return 3;
}
