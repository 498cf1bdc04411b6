#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "analysis/import/log.hpp"

namespace crosstalk::logs {

/// Without MPI, each process of nccl-tests prints its own GPUs, whenever it gets there. This keeps the lines
/// that came outside a test's list until it is clear which test they are of.
class StrayGpus {
 public:
  using Lines = std::map<int, std::vector<Gpu>>;  // by rank

  /// `next` is the number of tests that have begun.
  void add(std::size_t next, int rank, const Gpu& gpu) { before_[next][rank].push_back(gpu); }
  [[nodiscard]] bool empty() const { return before_.empty(); }
  /// The last test has reached its footer, so the lines since its list were its own.
  void settle(std::span<Test> tests);
  /// Lines between two tests are early ones of the second, unless it has those ranks already, as when the
  /// outputs of the processes were joined one after another. Throws InputError if that leaves it unclear.
  void settle_all(std::span<Test> tests);

 private:
  std::map<std::size_t, Lines> before_;  // by the test that follows them
};

}  // namespace crosstalk::logs
