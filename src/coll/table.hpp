#pragma once

// The table of nccl-tests: 13 columns in each row, and "#" before every other line.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "coll/request.hpp"
#include "trace/schema.hpp"

namespace crosstalk::coll {

/// Each method gives the lines to print next.
class Table {
 public:
  explicit Table(Request request) : request_(std::move(request)) {}

  [[nodiscard]] const Request& request() const { return request_; }

  /// `devices` are lines that describe the ranks.
  [[nodiscard]] std::string begin(const std::string& devices) const;
  /// A row is complete after its second point. `iteration_us` covers all the calls that -m groups.
  std::string add(const trace::Point& point, const trace::Op& op, const Args& args,
                  std::optional<double> iteration_us);
  std::string end();

  /// Whether the mean bus bandwidth is below 90% of NCCL_TESTS_MIN_BW.
  [[nodiscard]] bool too_slow() const;

 private:
  void note(const std::string& text);

  Request request_;
  std::string row_;  // its first half
  std::vector<std::string> notes_;
  int failures_ = 0;
  double bus_sum_ = 0;
  int bus_count_ = 0;
};

/// With as many decimals, up to two, as fit the width; otherwise with an exponent. "N/A" for no value.
std::string fit(std::optional<double> value, std::size_t width);

}  // namespace crosstalk::coll
