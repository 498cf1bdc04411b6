#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "analysis/summary/live.hpp"
#include "analysis/verdict/verdict.hpp"
#include "cli/commands.hpp"
#include "cli/job_arguments.hpp"
#include "coll/table.hpp"
#include "core/version.hpp"
#include "ops/catalog.hpp"

namespace crosstalk::cli {
namespace {

/// Collective. The time of an iteration on rank 0, combined over the ranks as -a says.
std::optional<double> combined_time_us(const cluster::World& world, const trace::Rows& rows, int average) {
  std::vector<std::int64_t> own;
  for (const trace::Batch& batch : rows.batches) own.push_back(batch.duration_ns);
  if (average == 0 || own.empty()) return analysis::batch_time_us(rows, own);
  const std::array<MPI_Op, 3> operations{MPI_SUM, MPI_MIN, MPI_MAX};
  std::vector<std::int64_t> combined(own.size());
  cluster::check_mpi(MPI_Reduce(own.data(), combined.data(), static_cast<int>(own.size()), MPI_INT64_T,
                                operations.at(average - 1), 0, world.comm()),
                     "MPI_Reduce");
  std::optional<double> time = analysis::batch_time_us(rows, combined);
  if (time && average == 1) *time /= world.size();
  return time;
}

class CollPrinter : public job::Printer {
 public:
  /// Before the job calls anything else.
  void prepare(const coll::Request& request) {
    request_ = request;
    table_ = coll::Table(request);
  }

  [[nodiscard]] bool too_slow() const { return table_.too_slow(); }

  void begin(const cluster::World& world, const cluster::Placement& placement) override {
    std::string devices;
    for (const std::string& lines : world.gather(device_lines(world, placement))) devices += lines;
    const bool on_cpu = placement.backend == device::Backend::cpu;
    write(world, fmt::format("# Crosstalk {}, back end {}{}\n{}", version(), on_cpu ? "cpu" : "cuda",
                             placement.shared_gpu ? ", ranks share a GPU" : "", table_.begin(devices)));
  }

  void print(const cluster::World& world, const job::Measured& measured) override {
    const trace::Rows& rows = measured.rows;
    const auto time = combined_time_us(world, rows, request_.flags.average);
    if (!world.is_root()) return;
    const trace::Op op = rows.ops.empty() ? trace::Op{} : rows.ops.front();
    write(world, table_.add(rows.points.front(), op, measured.point.ops.front().args, time));
  }

  void end(const cluster::World& world) override { write(world, table_.end()); }

 private:
  static void write(const cluster::World& world, const std::string& text) {
    if (!world.is_root()) return;
    fmt::print("{}", text);
    std::fflush(stdout);
  }

  [[nodiscard]] std::string device_lines(const cluster::World& world,
                                         const cluster::Placement& placement) const {
    const int count = request_.devices();
    const bool partitions = world.any(std::ssize(placement.gpus) < count);
    std::string lines;
    for (int i = 0; i < count; ++i) {
      const device::Gpu gpu = placement.gpus.empty()
                                  ? device::Gpu{.ordinal = i, .name = "CPU", .pci = "0000:00:00"}
                                  : placement.gpus[partitions ? 0 : i];
      lines += fmt::format("#  Rank {:2} Group {:2} Pid {:6} on {:>10} device {:2} [{}] {}{}\n",
                           world.rank() * count + i,
                           parse_split(request_.split).colour(world.rank(), world.node()), getpid(),
                           world.host(), gpu.ordinal, gpu.pci.substr(0, gpu.pci.find('.')), gpu.name,
                           partitions && !placement.gpus.empty() ? " (a partition)" : "");
    }
    return lines;
  }

  coll::Request request_;
  coll::Table table_{request_};
};

void declare_flags(Arguments& arguments, coll::Flags& flags) {
  constexpr int many = 1'000'000;
  arguments.add("NAME", flags.name, "the collective, such as all_reduce").required().value_name("");
  arguments.add("-b,--minbytes", flags.min_bytes, "first size").value_name("SIZE");
  arguments.add("-e,--maxbytes", flags.max_bytes, "last size").value_name("SIZE");
  arguments.add("-i,--stepbytes", flags.step_bytes, "step between sizes").value_name("SIZE");
  arguments.add("-f,--stepfactor", flags.step_factor, "factor between sizes; above 1 it replaces -i")
      .range(1, many);
  arguments.add("-n,--iters", flags.iterations, "iterations in a timed batch").range(1, many);
  arguments.add("-w,--warmup_iters", flags.warmup, "untimed iterations").range(0, many);
  arguments.add("-m,--agg_iters", flags.aggregate, "calls grouped in an iteration").range(1, 1024);
  arguments.add("-c,--check", flags.check, "0 leaves the data unchecked").range(0, many);
  arguments.add("-o,--op", flags.reduction, "sum, prod, max, min, avg, mulsum or all").value_name("NAME");
  arguments.add("-d,--datatype", flags.type, "a type such as half, bfloat16 or int32, or all")
      .value_name("NAME");
  arguments.add("-r,--root", flags.root, "the root; -1 or all for each in turn").value_name("N");
  arguments.add("-z,--blocking", flags.blocking, "1, 2 or 3: time each iteration in isolation").range(0, 3);
  arguments
      .add("-a,--average", flags.average, "time of 0 rank 0, 1 the mean, 2 the fastest, 3 the slowest rank")
      .range(0, 3);
  arguments.add("-G,--cudagraph", flags.graph, "above 0: launch each batch as a graph").range(0, many);
  arguments.add("-R,--local_register", flags.registration, "1 registered buffers, 2 symmetric windows")
      .range(0, 2);
  arguments.add("-x,--cta_policy", flags.cta_policy, "0 default, 1 efficiency, 2 zero").range(0, 2);
  arguments.add("-y,--stream_null", flags.null_stream, "1 uses the legacy default stream").range(0, 1);
  arguments.add("-t,--nthreads", flags.threads, "threads in a rank, each with a GPU").range(1, 64);
  arguments.add("-g,--ngpus", flags.gpus, "GPUs of a rank's one thread").range(1, 64);
  arguments.add("--via", flags.via, "the transport").choices({"auto", "nccl", "p2p", "mpi"});
  arguments.add("--skew", flags.skew, "alltoallv: the first rank gets this much more than the mean")
      .value_name("N%");
  arguments.add("--budget", flags.budget, "sampling time for each size and placement").value_name("TIME");
}

}  // namespace

ExitStatus coll_command(Arguments& arguments) {
  coll::Flags flags;
  int timeout_s = 0;
  declare_flags(arguments, flags);
  arguments.add("-T", timeout_s, "--timeout in seconds; 0 leaves it as it is").range(0, 1'000'000);
  const JobArguments job_arguments(arguments, "--output");
  job::Options options;
  try {
    arguments.parse({"mpirun -n 8 --bind-to none crosstalk coll all_reduce -b 8 -e 128M -f 2"});
    options = job_arguments.options();
  } catch (const InputError& error) {
    return job::refuse_job(error);
  }
  if (timeout_s > 0) options.timeout = std::chrono::seconds(timeout_s);

  CollPrinter printer;
  // The variables can differ between ranks, so they are read where the ranks agree on an error.
  const auto load = [&](int ranks) {
    const coll::Request request = coll::check_request(flags, std::getenv, ops::schemas());
    printer.prepare(request);
    return std::vector{
        scenario::read(coll::write_scenario(request, ranks), {ops::schemas(), analysis::verdict_schemas()})};
  };
  const ExitStatus status = job::run_job(options, load, printer);
  return status == ExitStatus::fine && printer.too_slow() ? ExitStatus::finding : status;
}

}  // namespace crosstalk::cli
