#pragma once

#include <unistd.h>

#include "core/clock.hpp"
#include "core/handle.hpp"

namespace crosstalk::cluster {

using FileDescriptor = Handle<int, close, -1>;

/// Turns SIGTERM, SIGINT, SIGHUP and SIGUSR1 into values to wait for, in this thread and all that it starts
/// later. A closed pipe and a file-size limit become failed writes instead of ending the process.
class Signals {
 public:
  Signals();
  /// The next signal, or 0 after `patience` or wake().
  [[nodiscard]] int wait(Duration patience) const;
  /// Waits without taking signals. Returns false after wake().
  [[nodiscard]] bool sleep(Duration time) const;
  /// Ends this and all later waits.
  void wake() const;

 private:
  FileDescriptor signals_;
  FileDescriptor woken_;
};

}  // namespace crosstalk::cluster
