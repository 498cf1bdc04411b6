// What the harness itself costs, from a real job on the CPU device whose one op does next to nothing.
// It prints one row for the number of ranks that it is started with; harness_cost.sh makes the table.

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>

#include "cluster/clock_sync.hpp"
#include "core/order_stats.hpp"
#include "job/job.hpp"
#include "ops/catalog.hpp"

namespace {

using namespace crosstalk;

constexpr int synchronisations = 21;
constexpr const char* idle_scenario = R"(
format = 1
title = "Next to nothing"
[params]
duration = { from = "1us", to = "10us", step = "1us" }
[measure]
batch = 1
[[op]]
name = "wait"
kind = "spin"
lane = "compute"
duration = "$duration"
)";

class Stopwatch final : public job::Printer {
 public:
  void begin(const cluster::World& /*world*/, const cluster::Placement& /*placement*/) override {
    start_up_ = since(start_ns_);
  }

  void print(const cluster::World& /*world*/, const job::Measured& measured) override {
    const std::vector<trace::Batch>& batches = measured.rows.batches;
    const auto end_of = [](const trace::Batch& batch) { return batch.start_ns + batch.duration_ns; };
    for (std::size_t i = 1; i < batches.size(); ++i) {
      between_batches_.push_back(static_cast<double>(batches[i].start_ns - end_of(batches[i - 1])));
    }
    if (last_batch_ns_ != 0)
      between_points_.push_back(static_cast<double>(batches.front().start_ns - last_batch_ns_));
    last_batch_ns_ = end_of(batches.back());
  }

  void end(const cluster::World& world) override {
    const cluster::ClockSync clock(world);
    std::vector<double> took;
    std::vector<double> bounds;
    for (int i = 0; i < synchronisations; ++i) {
      world.barrier();
      const std::int64_t began_ns = now_ns();
      const std::int64_t bound_ns = clock.measure().error_ns;
      took.push_back(static_cast<double>(world.max(since(began_ns).count())));
      bounds.push_back(static_cast<double>(world.max(bound_ns)));
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const auto largest = [&](auto value) {
      return static_cast<double>(world.max(static_cast<std::int64_t>(value)));
    };
    // Each is collective, so they are made in a fixed order.
    const std::array slowest{largest(start_up_.count()), largest(median(between_batches_)),
                             largest(median(between_points_)), largest(usage.ru_maxrss)};
    if (!world.is_root()) return;
    fmt::print("{:>5} {:>11.0f} {:>13.1f} {:>14.1f} {:>18.1f} {:>17.2f} {:>12.1f}\n", world.size(),
               slowest[0] / 1e6, median(took) / 1e3, median(bounds) / 1e3, slowest[1] / 1e3, slowest[2] / 1e6,
               slowest[3] / 1024);
  }

 private:
  std::int64_t start_ns_ = now_ns();
  Duration start_up_{};
  std::int64_t last_batch_ns_ = 0;
  std::vector<double> between_batches_;
  std::vector<double> between_points_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || *argv[1] == '-') {
    fmt::print(stderr,
               "Usage: mpirun -n 4 harness_cost NEW_FOLDER, or bench/harness_cost.sh for the whole table\n");
    return 2;
  }
  Stopwatch stopwatch;
  const job::Options options{
      .output = argv[1], .placement = {.backend = device::Backend::cpu}, .iterations = 50};
  const auto load = [](int /*ranks*/) {
    return std::vector{scenario::read({"idle", "idle.toml", idle_scenario}, {ops::schemas(), {}})};
  };
  return static_cast<int>(job::run_job(options, load, stopwatch));
}
