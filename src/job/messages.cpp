#include "job/messages.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace crosstalk::job {
namespace {

constexpr Duration progress_line_period = std::chrono::seconds(5);
constexpr const char* erase_line = "\r\033[K";

/// Read before main: the watchdog speaks too, perhaps while MPI changes the environment.
const bool terminal_is_dumb = []() noexcept {
  const char* terminal = std::getenv("TERM");
  return terminal != nullptr && std::string_view(terminal) == "dumb";
}();

bool stderr_is_terminal() { return isatty(STDERR_FILENO) == 1 && !terminal_is_dumb; }

std::string clock_time(double seconds) {
  const auto whole = std::llround(seconds);
  return fmt::format("{}:{:02}", whole / 60, whole % 60);
}

}  // namespace

void say(std::string_view text) {
  std::fputs(fmt::format("{}crosstalk: {}\n", stderr_is_terminal() ? erase_line : "", text).c_str(), stderr);
}

std::string utc_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

Progress::Progress(bool shown) : shown_(shown), terminal_(stderr_is_terminal()) {}

void Progress::show(double fraction, std::string_view what) {
  if (!shown_ || (!terminal_ && since(last_line_ns_) < progress_line_period)) return;
  last_line_ns_ = now_ns();
  fraction = std::clamp(fraction, 0.0, 1.0);
  const double elapsed = std::chrono::duration<double>(since(start_ns_)).count();
  const std::string left = fraction > 0 && elapsed > 1
                               ? fmt::format(", about {} left", clock_time(elapsed / fraction - elapsed))
                               : "";
  const std::string text =
      fmt::format("{:.0f}% in {}{}: {}", 100 * fraction, clock_time(elapsed), left, what);
  if (!terminal_) {
    say(text);
    return;
  }
  constexpr int width = 20;
  const std::string bar(static_cast<std::size_t>(fraction * width), '#');
  // Wrapping is off meanwhile, so that a long label cannot leave half a bar behind.
  std::fputs(fmt::format("{}\033[?7l[{:<{}}] {}\033[?7h", erase_line, bar, width, text).c_str(), stderr);
  visible_ = true;
}

void Progress::hide() {
  if (visible_) std::fputs(erase_line, stderr);
  visible_ = false;
}

}  // namespace crosstalk::job
