// What measuring costs, beside a hand-written loop, event pairs and CUPTI in the same process.
// Prints one JSON object of medians in nanoseconds; bench/timing.py makes the table.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <string>
#include <vector>

#include "bench/timing/hand_loop.hpp"
#include "core/order_stats.hpp"
#include "ops/catalog.hpp"
#include "plan/plan.hpp"
#include "run/executor.hpp"

namespace crosstalk::bench {
namespace {

using namespace std::chrono_literals;
using Figures = std::map<std::string, std::vector<double>>;

constexpr int rounds = 5;
constexpr int lengths = 16;
constexpr int batches = 9;

class Bystander final : public run::Supervisor {
  void step(const char* /*phase*/, Duration /*expected*/) override {}
  void position(int /*op*/, std::int64_t /*iteration*/) override {}
  bool between_batches() override { return false; }
};

/// Measures one op, given by its `keys`. Only a gated loop has its batch length fixed.
trace::Rows measure(run::Executor& executor, const std::string& keys, const HandLoop& loop) {
  const std::string text = fmt::format(
      "format = 1\ntitle = 'cost'\nop = [{{name = 'op', lane = 'a', {}}}]\n"
      "[lane.a]\nstream = 'legacy'\n[measure]\ngate = {}\nbatch = {}\nsamples = {}\n",
      keys, loop.gated, loop.gated ? loop.launches : 0, loop.gated ? loop.launches * batches : 100);
  const plan::Plan plan =
      plan::make_plan(scenario::read({"cost", "cost.toml", text}, {ops::schemas(), {}}), 1);
  return executor.measure(plan.points.front(), 0, 0).value();
}

/// The hand-written loop's kernel.
trace::Rows measure(run::Executor& executor, const HandLoop& loop) {
  return measure(
      executor,
      fmt::format("kind = 'spin', duration = '{}ns', blocks = {}", loop.kernel.count(), loop.blocks), loop);
}

double batch_median(const trace::Rows& rows, int traced) {
  std::vector<double> times;
  for (const trace::Batch& batch : rows.batches) {
    if (batch.traced == traced) times.push_back(static_cast<double>(batch.duration_ns) / batch.iterations);
  }
  return median(times);
}

/// From the first launch of a traced batch to its last, for each launch. A quiet batch does less.
double host_median(const trace::Rows& rows, std::size_t launches) {
  std::vector<double> times;
  for (std::size_t first = 0; first < rows.events.size(); first += launches) {
    const std::int64_t span = rows.events[first + launches - 1].issue_ns - rows.events[first].issue_ns;
    times.push_back(static_cast<double>(span) / static_cast<double>(launches - 1));
  }
  return median(times);
}

struct TriadTimes {
  double quiet_ns = 0;
  double traced_ns = 0;
};

/// Means over triads of one to two blocks for each SM. Unlike a kernel that only waits, they end with writes
/// of their own, beside which a timer's can travel.
TriadTimes time_triads(run::Executor& executor, int sms) {
  TriadTimes times;
  for (int step = 0; step < lengths; ++step) {
    const int blocks = sms + (step * sms / lengths);
    const trace::Rows rows =
        measure(executor, fmt::format("kind = 'triad', size = '{}KiB'", 16 * blocks), {.gated = true});
    times.quiet_ns += batch_median(rows, 0) / lengths;
    times.traced_ns += batch_median(rows, 1) / lengths;
  }
  return times;
}

Figures compare(run::Executor& executor, int sms) {
  Figures figures;
  // A GPU notices the end of a kernel in steps of some 100 ns, so at any one length a timer can seem free or
  // twice as dear. Each cost is therefore the mean over kernels of 2 to 3 us.
  const auto mean_over_lengths = [&](auto cost) {
    double sum = 0;
    for (int step = 0; step < lengths; ++step)
      sum += cost(HandLoop{.kernel = 2us + (step * 1000ns / lengths), .blocks = sms, .gated = true});
    return sum / lengths;
  };
  const auto added_by = [&](HandLoop::Timer timer) {
    return mean_over_lengths([&](HandLoop loop) {
      const double plain = time_hand_loop(loop, batches).device_ns;
      loop.timer = timer;
      return time_hand_loop(loop, batches).device_ns - plain;
    });
  };
  double our_headline = 0;
  double hand_headline = 0;
  figures["stamps added"].push_back(mean_over_lengths([&](const HandLoop& loop) {
    const trace::Rows rows = measure(executor, loop);
    figures["our host"].push_back(host_median(rows, loop.launches));
    const LoopTimes hand = time_hand_loop(loop, batches);
    figures["hand host"].push_back(hand.host_ns);
    our_headline += batch_median(rows, 0) / lengths;
    hand_headline += hand.device_ns / lengths;
    return batch_median(rows, 1) - batch_median(rows, 0);
  }));
  // These kernels are quicker than their launch, so without the gate both sides would time the host again.
  figures["our 2 to 3 us"].push_back(our_headline);
  figures["hand 2 to 3 us"].push_back(hand_headline);
  figures["event pair added"].push_back(added_by(HandLoop::Timer::event_pair));
  for (int round = 0; round < rounds; ++round) {
    for (const auto kernel : {20us, 500us}) {
      const HandLoop loop{.kernel = kernel, .blocks = sms, .launches = static_cast<int>(10ms / kernel)};
      figures[fmt::format("our {} us", kernel.count())].push_back(batch_median(measure(executor, loop), 0));
      figures[fmt::format("hand {} us", kernel.count())].push_back(time_hand_loop(loop, 5).device_ns);
    }
  }
  const TriadTimes triads = time_triads(executor, sms);
  figures["triad"].push_back(triads.quiet_ns);
  figures["stamps added to triad"].push_back(triads.traced_ns - triads.quiet_ns);
  // Last, so that it cannot leave a mark on the others.
  figures["cupti added"].push_back(added_by(HandLoop::Timer::cupti));
  const CuptiRecords records;
  figures["cupti added to triad"].push_back(time_triads(executor, sms).quiet_ns - triads.quiet_ns);
  return figures;
}

}  // namespace
}  // namespace crosstalk::bench

int main() try {
  using namespace crosstalk;
  device::prepare_environment();
  const device::Inventory inventory = device::take_inventory();
  if (inventory.gpus.empty()) throw std::runtime_error(inventory.problem);
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  std::vector<std::string> fields;
  {
    bench::Bystander bystander;
    run::Executor executor({.world = MPI_COMM_WORLD,
                            .node_of_rank = {0},
                            .backend = device::Backend::cuda,
                            .gpus = inventory.gpus},
                           bystander);
    for (const auto& [name, values] : bench::compare(executor, inventory.gpus.front().sms)) {
      fields.push_back(fmt::format(R"("{}": {:.1f})", name, median(values)));
    }
  }
  fmt::print("{{{}}}\n", fmt::join(fields, ", "));
  return MPI_Finalize();
} catch (const std::exception& error) {
  fmt::print(stderr, "timing_cost: {}\n", error.what());
  return 3;
}
