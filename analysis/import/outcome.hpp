#pragma once

// What a test's rows and its ending say, as statuses and figures.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/import/collective.hpp"
#include "analysis/import/log.hpp"

namespace crosstalk::logs {

struct Outcome {
  const Result* result = nullptr;  // null for what befell the test as a whole
  std::int64_t requested = 0;      // the size of the sweep, which nccl-tests rounds down before it prints it
  std::string status = "ok";
  std::string reason;
  std::int64_t wrong = -1;
  std::optional<double> time_us;
  double algbw = 0;
  double busbw = 0;
};

/// One for each result, which it points to, and one more if the test failed in a way that no row shows.
std::vector<Outcome> outcomes(const Test& test, const Identity& identity);

}  // namespace crosstalk::logs
