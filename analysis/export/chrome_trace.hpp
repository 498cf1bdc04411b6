#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace crosstalk::timeline {

/// How every timeline starts, by which an earlier one is told from other files.
constexpr std::string_view signature = R"({"generator":"crosstalk",)";

/// A track of a process. Neither number is 0, which viewers keep for the kernel.
struct Track {
  int process = 0;
  int thread = 0;
};

/// Writes the JSON trace event format, which Perfetto and chrome://tracing open, a block at a time.
/// Arguments that end in `_json` are JSON already. Times are nanoseconds.
class ChromeTrace {
 public:
  using Sink = std::function<void(std::string_view)>;

  ChromeTrace(Sink sink, std::string_view metadata_json);

  void name_process(int process, std::string_view name);
  /// Tracks are shown by `order`.
  Track add_track(int process, std::string_view name, int order);
  /// `head_json` holds the first members: "name":...,"cat":... Slices of a track must not overlap.
  void slice(Track track, std::string_view head_json, std::int64_t start_ns, std::int64_t duration_ns,
             std::string_view args_json);
  /// An arrow between the slices that are open at those times, of which the second is not the earlier.
  void flow(Track from, std::int64_t from_ns, Track to, std::int64_t to_ns);
  void finish();

 private:
  void begin_event();
  void append_time(std::int64_t ns);

  Sink sink_;
  fmt::memory_buffer buffer_;
  int tracks_ = 0;
  std::uint64_t flows_ = 0;
  bool empty_ = true;
};

}  // namespace crosstalk::timeline
