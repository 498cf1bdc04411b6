#include <cstdlib>

#include "analysis/verdict/verdict.hpp"
#include "cli/commands.hpp"
#include "cli/job_arguments.hpp"
#include "coll/printer.hpp"
#include "ops/catalog.hpp"

namespace crosstalk::cli {
namespace {

void declare_flags(Arguments& arguments, coll::Flags& flags) {
  constexpr int many = 1'000'000;
  arguments.add("NAME", flags.name, "The collective, such as all_reduce").required();
  arguments.add("-b,--minbytes", flags.min_bytes, "First size").value_name("SIZE");
  arguments.add("-e,--maxbytes", flags.max_bytes, "Last size").value_name("SIZE");
  arguments.add("-i,--stepbytes", flags.step_bytes, "Step between sizes").value_name("SIZE");
  arguments.add("-f,--stepfactor", flags.step_factor, "Factor between sizes; above 1 it replaces -i")
      .range(1, many);
  arguments.add("-n,--iters", flags.iterations, "Iterations in a timed batch").range(1, many);
  arguments.add("-w,--warmup_iters", flags.warmup, "Untimed iterations").range(0, many);
  arguments.add("-m,--agg_iters", flags.aggregate, "Calls grouped in an iteration").range(1, 1024);
  arguments.add("-c,--check", flags.check, "0 leaves the data unchecked").range(0, many);
  arguments.add("-o,--op", flags.reduction, "sum, prod, max, min, avg, mulsum or all").value_name("NAME");
  arguments.add("-d,--datatype", flags.type, "A type such as half, bfloat16 or int32, or all")
      .value_name("NAME");
  arguments.add("-r,--root", flags.root, "The root; -1 or all for each in turn").value_name("N");
  arguments.add("-z,--blocking", flags.blocking, "1, 2 or 3: time each iteration in isolation").range(0, 3);
  arguments
      .add("-a,--average", flags.average,
           "Time of 0 the first rank, 1 the mean, 2 the fastest, 3 the slowest rank")
      .range(0, 3);
  arguments.add("-G,--cudagraph", flags.graph, "Above 0: launch each batch as a graph").range(0, many);
  arguments.add("-R,--local_register", flags.registration, "1 registered buffers, 2 symmetric windows")
      .range(0, 2);
  arguments.add("-x,--cta_policy", flags.cta_policy, "0 default, 1 efficiency, 2 zero").range(0, 2);
  arguments.add("-y,--stream_null", flags.null_stream, "1 uses the legacy default stream").range(0, 1);
  arguments.add("-t,--nthreads", flags.threads, "Threads in a rank").range(1, 64);
  arguments.add("-g,--ngpus", flags.gpus, "GPUs of each thread").range(1, 64);
  arguments.add("--via", flags.via, "The transport").choices({"auto", "nccl", "p2p", "mpi"});
  arguments.add("--skew", flags.skew, "alltoallv: the first rank gets this much more than the mean")
      .value_name("N%");
  arguments.add("--budget", flags.budget, "Sampling time for each size and placement").value_name("TIME");
  arguments.advise({"-J", "--output_file"},
                   "give --output DIR, and then 'crosstalk summary DIR --format json'");
  arguments.advise({"-U", "--tuning", "-I", "--per_iter_timing"},
                   "the trace always has each iteration and NCCL's choices; see 'crosstalk summary'");
  arguments.advise({"-N", "--run_cycles"}, "each size is sampled several times; --budget sets for how long");
  arguments.advise({"-D", "--device_implementation", "-H", "--host_rma_implementation"},
                   "Crosstalk does not measure NCCL's device API or its one-sided calls");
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

  coll::Printer printer;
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
