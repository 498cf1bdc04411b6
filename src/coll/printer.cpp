#include "coll/printer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>

#include "analysis/summary/live.hpp"
#include "core/version.hpp"
#include "transport/mpi/calls.hpp"

namespace crosstalk::coll {
namespace {

/// Collective. The time of an iteration on rank 0, combined as -a says over the ranks that take part: in a
/// ping-pong or a sparse matrix, the others have no events and take no time.
std::optional<double> combined_time_us(const cluster::World& world, const trace::Rows& rows, int average) {
  if (rows.batches.empty()) return std::nullopt;
  std::vector<int> counts = world.all_gather(rows.events.empty() ? 0 : 1);
  const auto first = std::ranges::find(counts, 1);
  if (first == counts.end()) return std::nullopt;
  if (average == 0) std::fill(first + 1, counts.end(), 0);

  const std::array<MPI_Op, 4> operations{MPI_SUM, MPI_SUM, MPI_MIN, MPI_MAX};
  const std::int64_t neutral = average == 2 ? INT64_MAX : 0;
  std::vector<std::int64_t> own;
  own.reserve(rows.batches.size());
  for (const trace::Batch& batch : rows.batches)
    own.push_back(counts[world.rank()] == 1 ? batch.duration_ns : neutral);
  std::vector<std::int64_t> combined(own.size());
  CROSSTALK_MPI_CALL(MPI_Reduce, own.data(), combined.data(), static_cast<int>(own.size()), MPI_INT64_T,
                     operations.at(average), 0, world.comm());
  std::optional<double> time = analysis::batch_time_us(rows, combined);
  if (time && average == 1) *time /= static_cast<double>(std::ranges::count(counts, 1));
  return time;
}

/// Collective. Rank 0's op, with the traffic of the busiest device in its group, as nccl-tests counts it.
trace::Op op_of_group(const cluster::World& world, const trace::Rows& rows) {
  trace::Op op = rows.ops.empty() ? trace::Op{} : rows.ops.front();
  CROSSTALK_MPI_CALL(MPI_Bcast, &op.group, sizeof op.group, MPI_BYTE, 0, world.comm());
  double own = 0;
  for (const trace::Op& each : rows.ops) {
    if (each.group == op.group) own = std::max(own, each.alg_bytes);
  }
  CROSSTALK_MPI_CALL(MPI_Reduce, &own, &op.alg_bytes, 1, MPI_DOUBLE, MPI_MAX, 0, world.comm());
  return op;
}

std::string device_lines(const Request& request, const cluster::World& world,
                         const cluster::Placement& placement) {
  const int count = request.devices();
  const bool partitions = world.any(std::ssize(placement.gpus) < count);
  std::string lines;
  for (int i = 0; i < count; ++i) {
    const device::Gpu gpu = placement.gpus.empty()
                                ? device::Gpu{.ordinal = i, .name = "CPU", .pci = "0000:00:00"}
                                : placement.gpus[partitions ? 0 : i];
    lines +=
        fmt::format("#  Rank {:2} Group {:2} Pid {:6} on {:>10} device {:2} [{}] {}{}\n",
                    world.rank() * count + i, parse_split(request.split).colour(world.rank(), world.node()),
                    getpid(), world.host(), gpu.ordinal, gpu.pci.substr(0, gpu.pci.find('.')), gpu.name,
                    partitions && !placement.gpus.empty() ? " (a partition)" : "");
  }
  return lines;
}

void write_out(const cluster::World& world, const std::string& text) {
  if (!world.is_root()) return;
  fmt::print("{}", text);
  std::fflush(stdout);
}

}  // namespace

void Printer::begin(const cluster::World& world, const cluster::Placement& placement) {
  std::string devices;
  for (const std::string& lines : world.gather(device_lines(table_.request(), world, placement)))
    devices += lines;
  const bool on_cpu = placement.backend == device::Backend::cpu;
  write_out(world, fmt::format("# Crosstalk {}, back end {}{}\n{}", version(), on_cpu ? "cpu" : "cuda",
                               placement.shared_gpu ? ", ranks share a GPU" : "", table_.begin(devices)));
}

void Printer::print(const cluster::World& world, const job::Measured& measured) {
  const trace::Rows& rows = measured.rows;
  const auto time = combined_time_us(world, rows, table_.request().flags.average);
  const trace::Op op = op_of_group(world, rows);
  if (!world.is_root()) return;
  write_out(world, table_.add(rows.points.front(), op, measured.point.ops.front().args, time));
}

void Printer::end(const cluster::World& world) { write_out(world, table_.end()); }

}  // namespace crosstalk::coll
