#pragma once

#include "core/clock.hpp"
#include "core/handle.hpp"

namespace crosstalk::bench {

/// While it lives, CUPTI runs at its cheapest: records of kernels and nothing else, which are thrown away.
struct CuptiRecords : Pinned {
  CuptiRecords();
  ~CuptiRecords();
};

/// What a CUDA programmer would write without Crosstalk: a loop that launches a kernel which waits.
struct HandLoop {
  enum class Timer { none, event_pair, cupti };
  Duration kernel{};
  int blocks = 1;
  int launches = 200;
  bool gated = false;  // queued before the first may start
  Timer timer = Timer::none;
};

/// Medians over batches, for each launch.
struct LoopTimes {
  double device_ns = 0;
  double host_ns = 0;
};

LoopTimes time_hand_loop(const HandLoop& loop, int batches);

}  // namespace crosstalk::bench
