// What publishing costs as a trace grows: it should take the same time and memory at the end as at the start.

#include <fmt/format.h>
#include <sys/resource.h>

#include <ctime>

#include "core/clock.hpp"
#include "tests/support/run_builder.hpp"
#include "trace/writer.hpp"

int main() {
  using namespace crosstalk;
  constexpr std::uint32_t publications = 2000;
  constexpr std::uint32_t stretch = 250;
  const auto noisy = [](support::At at) {
    return static_cast<std::int64_t>(40'000 + (4000 * support::noise(at)));
  };
  const support::RunBuilder builder =
      support::RunBuilder(1).add({.ops = {support::compute("a", noisy)}, .iterations = 200});
  const trace::Rows first = builder.rows(0);
  const support::TempFolder folder;
  trace::Writer writer(folder.path(), builder.header(0));
  fmt::print("publications of {} events  wall ms each  CPU ms each  peak MB  file MB\n", first.events.size());
  while (writer.points() < publications) {
    const std::int64_t start_ns = now_ns();
    const std::clock_t start_cpu = std::clock();
    for (std::uint32_t i = 0; i < stretch; ++i) {
      trace::Rows rows{
          .points = first.points, .ops = first.ops, .events = first.events, .batches = first.batches};
      rows.ops.front().point = writer.points();
      for (trace::Batch& batch : rows.batches) batch.point = writer.points();
      for (trace::Event& event : rows.events) {
        event.op = writer.ops();
        event.start_ns += start_ns + (i * std::int64_t{1'000'000'007});
      }
      writer.append(std::move(rows));
      writer.publish(false);
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("{:27}  {:12.2f}  {:11.2f}  {:7.1f}  {:7.1f}\n", writer.points(),
               static_cast<double>(since(start_ns).count()) / 1e6 / stretch,
               1e3 * static_cast<double>(std::clock() - start_cpu) / CLOCKS_PER_SEC / stretch,
               static_cast<double>(usage.ru_maxrss) / 1024,
               static_cast<double>(std::filesystem::file_size(trace::rank_path(folder.path(), 0))) / 1e6);
  }
}
