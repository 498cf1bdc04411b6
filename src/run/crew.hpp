#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/handle.hpp"

namespace crosstalk::run {

/// The issuing threads. Member 0 is the caller; the others sleep between tasks.
class Crew : Pinned {
 public:
  Crew() = default;
  ~Crew();

  /// Runs task(0) to task(members - 1) at once, started together, and rethrows the first exception.
  /// Members may then still be running, so the crew must not be used or destroyed after one.
  void run(int members, const std::function<void(int)>& task);

 private:
  void serve(int member, int seen);
  void perform(int member);

  std::function<void(int)> task_;  // empty to end
  int members_ = 0;
  std::atomic<int> round_ = 0;
  std::atomic<int> awake_ = 0;
  std::atomic<int> busy_ = 0;  // helpers; negative once one has failed
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> helpers_;
};

}  // namespace crosstalk::run
