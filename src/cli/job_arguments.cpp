#include "cli/job_arguments.hpp"

#include "core/at_place.hpp"
#include "core/units.hpp"

namespace crosstalk::cli {

JobArguments::JobArguments(Arguments& arguments, const std::string& output_names,
                           const std::string& timeout_names) {
  options_.command = arguments.words();
  arguments.advise({"-n", "-np", "--np", "--ranks", "--ntasks"},
                   "the launcher sets the number of ranks, as in 'mpirun -n 2 crosstalk ...'");
  arguments.add(output_names, output_, "Folder for the trace (default: a new ./crosstalk-run-TIME)")
      .value_name("DIR");
  arguments.add("--backend", backend_, "auto is cpu only on machines with no NVIDIA GPU or driver")
      .choices({"auto", "cuda", "cpu"});
  arguments.flag("--share-gpu", options_.placement.share_gpu,
                 "Let several ranks use one GPU; results are labelled");
  arguments.flag("--keep-binding", options_.placement.keep_binding,
                 "Leave each rank's CPUs as the launcher set them");
  arguments.add(timeout_names, timeout_, "End the job when a rank makes no progress for this long")
      .value_name("TIME");
  arguments.add("--time-limit", time_limit_, "Stop and save after this long").value_name("TIME");
  arguments
      .add("--inject", options_.faults,
           "slow:RANK:10%, late:RANK:200us, link:A-B:50%, corrupt:RANK or hang:RANK")
      .value_name("FAULT");
}

job::Options JobArguments::options() const {
  job::Options options = options_;
  options.output = output_;
  if (backend_ != "auto")
    options.placement.backend = backend_ == "cuda" ? device::Backend::cuda : device::Backend::cpu;
  options.timeout = positive_duration("--timeout", timeout_);
  if (!time_limit_.empty()) options.time_limit = positive_duration("--time-limit", time_limit_);
  return options;
}

Duration positive_duration(const std::string& option, const std::string& text) {
  return at_place(option, [&] {
    const Duration duration = parse_duration(text);
    if (duration <= Duration{}) throw InputError("it must be above zero");
    return duration;
  });
}

}  // namespace crosstalk::cli
