#pragma once

// From nccl-tests' flags and variables to a scenario.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/keys.hpp"
#include "scenario/source.hpp"

namespace crosstalk::coll {

/// The flags as typed, with nccl-tests' defaults.
struct Flags {
  std::string name;
  std::string min_bytes = "32M";
  std::string max_bytes = "32M";
  std::string step_bytes = "1M";
  int step_factor = 1;
  int iterations = 20;
  int warmup = 1;
  int aggregate = 1;
  int check = 1;
  std::string reduction = "sum";
  std::string type = "float";
  std::string root = "0";
  int blocking = 0;
  int average = 1;
  int graph = 0;
  int registration = 0;
  int threads = 1;
  int gpus = 1;
  int null_stream = 0;
  int cta_policy = 0;
  std::string via = "auto";
  std::string skew = "0%";
  std::string budget = "20ms";
};

/// Checked flags and variables.
struct Request {
  Flags flags;  // `name` is the op's kind
  const KindSchema* kind = nullptr;
  Names types;
  Names reductions;
  std::int64_t min_bytes = 0;
  std::int64_t max_bytes = 0;
  std::int64_t step_bytes = 0;
  std::optional<std::int64_t> root = 0;  // none for every root in turn
  std::string split = "none";
  std::string matrix;  // of alltoallv
  std::optional<double> min_bandwidth;

  [[nodiscard]] int devices() const { return flags.threads * flags.gpus; }
};

/// Gives a variable's value, or null, as getenv does.
using Environment = std::function<const char*(const char*)>;

/// Throws InputError that names the flag or variable.
Request check_request(Flags flags, const Environment& environment, std::span<const KindSchema> kinds);

/// Each size has two points: out of place, then in place.
scenario::Source write_scenario(const Request& request, int ranks);

}  // namespace crosstalk::coll
