#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/import/log.hpp"

namespace crosstalk::logs {

/// Without MPI, each process of nccl-tests prints its own GPUs, whenever it gets there. This keeps the lines
/// that came outside a test's list until it is clear which test they are of.
class StrayGpus {
 public:
  struct Line {
    Gpu gpu;
    std::string failure;  // the first error that followed it
  };
  using Lines = std::map<int, std::vector<Line>>;  // by rank

  /// `next` is the number of tests that have begun.
  void add(std::size_t next, int rank, const Gpu& gpu);
  /// Whether an error followed any of the lines that it keeps.
  [[nodiscard]] bool failed() const;
  /// Notes an error for the test of the latest line. False if no line has come since `next` tests began.
  bool fail(std::size_t next, std::string_view message);
  /// The last test goes on, so the lines since it began are its own.
  void settle(std::span<Test> tests);
  /// The log ends in the last test's list. A rank's line there may only be the first of its process's output.
  void take_back(std::span<Test> tests);
  /// Deals out the lines between tests: early ones of the next, or those of processes whose output was joined
  /// on afterwards. Throws InputError if that can be done in several ways.
  void settle_all(std::span<Test> tests);

 private:
  void place_leading_lines(std::size_t tests);

  std::map<std::size_t, Lines> before_;  // by the test that follows them
  int latest_rank_ = 0;
  bool mixed_ = false;  // a line came before the end of its test
};

}  // namespace crosstalk::logs
