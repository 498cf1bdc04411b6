#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/clock.hpp"

namespace crosstalk::job {

/// "crosstalk: TEXT" on standard error, in one write. A closed stream is no error.
void say(std::string_view text);

/// In ISO 8601, to the second.
std::string utc_now();

/// How far the job is, on standard error: a bar on a terminal, otherwise a plain line every few seconds.
class Progress {
 public:
  /// Shows nothing unless `shown`.
  explicit Progress(bool shown);

  /// `fraction` of this launch's work is done, and `what` comes next.
  void show(double fraction, std::string_view what);
  /// Takes the bar away, before anything else is printed.
  void hide();

 private:
  bool shown_;
  bool terminal_;
  bool visible_ = false;
  std::int64_t start_ns_ = now_ns();
  std::int64_t last_line_ns_ = start_ns_;
};

}  // namespace crosstalk::job
