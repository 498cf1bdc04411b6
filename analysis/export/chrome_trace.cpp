#include "analysis/export/chrome_trace.hpp"

#include <fmt/compile.h>

#include "analysis/summary/json_fields.hpp"

namespace crosstalk::timeline {
namespace {

constexpr std::size_t block_bytes = 1 << 18;
/// Above every process, since a thread with its process's number is taken for its main thread.
constexpr int first_thread = 1 << 20;

}  // namespace

ChromeTrace::ChromeTrace(Sink sink, std::string_view metadata_json) : sink_(std::move(sink)) {
  fmt::format_to(fmt::appender(buffer_), R"({}"displayTimeUnit":"ns","metadata":{},"traceEvents":[)",
                 signature, metadata_json);
}

void ChromeTrace::begin_event() {
  if (buffer_.size() >= block_bytes) {
    sink_({buffer_.data(), buffer_.size()});
    buffer_.clear();
  }
  if (!empty_) buffer_.push_back(',');
  buffer_.push_back('\n');
  empty_ = false;
}

/// The format counts microseconds. Integers keep the digits that a double would lose in a long run.
void ChromeTrace::append_time(std::int64_t ns) {
  if (ns < 0) buffer_.push_back('-');
  const std::uint64_t size = ns < 0 ? -static_cast<std::uint64_t>(ns) : static_cast<std::uint64_t>(ns);
  const fmt::format_int whole(size / 1000);
  buffer_.append(whole.data(), whole.data() + whole.size());
  buffer_.push_back('.');
  for (const unsigned place : {100U, 10U, 1U})
    buffer_.push_back(static_cast<char>('0' + (size / place % 10)));
}

void ChromeTrace::name_process(int process, std::string_view name) {
  begin_event();
  fmt::format_to(fmt::appender(buffer_),
                 R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", process,
                 analysis::json_quote(name));
  begin_event();
  fmt::format_to(fmt::appender(buffer_),
                 R"({{"ph":"M","name":"process_sort_index","pid":{0},"args":{{"sort_index":{0}}}}})",
                 process);
}

Track ChromeTrace::add_track(int process, std::string_view name, int order) {
  const Track track{process, first_thread + tracks_++};
  begin_event();
  fmt::format_to(fmt::appender(buffer_),
                 R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})", process,
                 track.thread, analysis::json_quote(name));
  begin_event();
  fmt::format_to(fmt::appender(buffer_),
                 R"({{"ph":"M","name":"thread_sort_index","pid":{},"tid":{},"args":{{"sort_index":{}}}}})",
                 process, track.thread, order);
  return track;
}

void ChromeTrace::slice(Track track, std::string_view head_json, std::int64_t start_ns,
                        std::int64_t duration_ns, std::string_view args_json) {
  begin_event();
  fmt::format_to(fmt::appender(buffer_), FMT_COMPILE(R"({{"ph":"X",{},"pid":{},"tid":{},"args":{},"ts":)"),
                 head_json, track.process, track.thread, args_json);
  append_time(start_ns);
  buffer_.append(std::string_view(R"(,"dur":)"));
  append_time(duration_ns);
  buffer_.push_back('}');
}

void ChromeTrace::flow(Track from, std::int64_t from_ns, Track to, std::int64_t to_ns) {
  ++flows_;
  const auto end = [&](std::string_view phase_json, Track track, std::int64_t ns) {
    begin_event();
    fmt::format_to(fmt::appender(buffer_),
                   FMT_COMPILE(R"({{"ph":{},"name":"issue","cat":"flow","id":{},"pid":{},"tid":{},"ts":)"),
                   phase_json, flows_, track.process, track.thread);
    append_time(ns);
    buffer_.push_back('}');
  };
  end(R"("s")", from, from_ns);
  end(R"("f","bp":"e")", to, to_ns);
}

void ChromeTrace::finish() {
  buffer_.append(std::string_view("\n]}\n"));
  sink_({buffer_.data(), buffer_.size()});
  buffer_.clear();
}

}  // namespace crosstalk::timeline
