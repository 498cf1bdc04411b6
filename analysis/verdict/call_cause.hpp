#pragma once

// Why one call, or the copy that it issued, was slow.

#include <string>
#include <vector>

#include "analysis/verdict/timeline.hpp"

namespace crosstalk::analysis {

enum class CallCause {
  none,        // it was not slow
  no_cpu,      // the thread was runnable, but did not run
  own_stream,  // a blocking copy waited for earlier work in its stream
  busy_bus,    // a blocking copy waited while another lane's bytes crossed the same link
  lock,        // it had a CPU and nothing to wait for on the device, and another thread was in a call
  slow_copy,   // the call was quick, but the copy shared the link on the device
  unknown,
};

/// The medians of an op without company.
struct CallBaseline {
  double host_ns = 0;
  double device_ns = 0;
};

struct CallBlame {
  CallCause cause = CallCause::none;
  double lost_ns = 0;
  const trace::Op* other = nullptr;  // whose call or copy was in progress for longest, if any
};

class CallInspector {
 public:
  /// `bus_rate`, in bytes a nanosecond, is the fastest that a copy to or from the host was seen to go.
  CallInspector(const trace::Point& point, const Timeline& timeline, double bus_rate);

  [[nodiscard]] CallBlame blame(std::size_t track, const trace::Event& event,
                                const CallBaseline& baseline) const;

 private:
  struct Facts {
    std::string stream;
    std::string direction;  // of a copy between the device and its host, otherwise ""
    bool blocks = false;    // the call returns only when its work is done
    int thread = 0;
    Coverage calls;
    Coverage runs;
    double bus_share = 0;  // of its time on the device, what its bytes need on the link
  };
  struct Company {
    double ns = 0;
    const trace::Op* longest = nullptr;
  };

  /// Sums `during` over the other ops of the rank.
  [[nodiscard]] Company company(std::size_t track, const std::function<double(const Facts&)>& during) const;

  const Timeline* timeline_;
  std::vector<Facts> facts_;  // by track
};

/// To be slow is to take twice as long as alone, and at least 10 us longer.
bool is_slow(double lost_ns, double alone_ns);

/// Whether an op is a copy between a device and its host, and so crosses the bus.
bool crosses_bus(const trace::Op& op);
bool uses_pageable_memory(const trace::Op& op);

}  // namespace crosstalk::analysis
