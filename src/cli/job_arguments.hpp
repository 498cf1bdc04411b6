#pragma once

#include <string>

#include "cli/arguments.hpp"
#include "core/handle.hpp"
#include "job/job.hpp"

namespace crosstalk::cli {

/// The options that all measuring commands share: --output, --backend, --share-gpu, --keep-binding,
/// --timeout, --time-limit and --inject.
class JobArguments : Pinned {
 public:
  /// Declares them. `output_names` and `timeout_names` are for a command that spells those two otherwise.
  explicit JobArguments(Arguments& arguments, const std::string& output_names = "-o,--output",
                        const std::string& timeout_names = "--timeout");
  /// After Arguments::parse. Throws InputError.
  [[nodiscard]] job::Options options() const;

 private:
  job::Options options_;
  std::string output_;
  std::string backend_ = "auto";
  std::string timeout_ = "60s";
  std::string time_limit_;
};

/// The value of `option`, which must be a duration above zero. Throws InputError that names the option.
Duration positive_duration(const std::string& option, const std::string& text);

}  // namespace crosstalk::cli
