#include "job/recorder.hpp"

#include <utility>

#include "cluster/launcher.hpp"
#include "job/messages.hpp"

namespace crosstalk::job {

Recorder::Recorder(const std::filesystem::path& folder, const trace::Header& header, const Continuation& from)
    // More than one row if this rank was killed before it published an earlier launch.
    : launches_(from.launch + 1 - from.launches, {cluster::host_name(), utc_now(), "{}"}),
      launch_(from.launch) {
  if (from.points) {
    writer_.emplace(folder, header, *from.points);
  } else {
    writer_.emplace(folder, header);
  }
}

void Recorder::describe(const std::string& info) {
  const std::lock_guard lock(mutex_);
  for (trace::Launch& launch : launches_) launch.info = info;
}

void Recorder::record(trace::Rows rows) {
  for (trace::Point& point : rows.points) point.launch = launch_;
  for (trace::Clock& clock : rows.clock) clock.launch = launch_;
  for (trace::Stall& stall : rows.stalls) stall.launch = launch_;
  const std::lock_guard lock(mutex_);
  if (!writer_) return;
  if (!rows.points.empty() && oldest_ns_ < 0) oldest_ns_ = rows.points.front().begin_ns;
  writer_->append(std::move(rows));
}

std::uint32_t Recorder::points() const {
  const std::lock_guard lock(mutex_);
  return writer_ ? writer_->points() : 0;
}

std::uint32_t Recorder::ops() const {
  const std::lock_guard lock(mutex_);
  return writer_ ? writer_->ops() : 0;
}

Duration Recorder::at_risk() const {
  const std::int64_t oldest_ns = oldest_ns_;
  return oldest_ns < 0 ? Duration{} : since(oldest_ns);
}

void Recorder::set_complete(bool complete) {
  const std::lock_guard lock(mutex_);
  complete_ = complete;
}

void Recorder::publish() {
  const std::lock_guard lock(mutex_);
  publish_locked();
}

void Recorder::publish_unless_busy() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) publish_locked();
}

void Recorder::close(const trace::Stall& stall) {
  record({.stalls = {stall}});
  const std::lock_guard lock(mutex_);
  publish_locked();
  writer_.reset();
}

void Recorder::publish_locked() {
  if (!writer_) return;
  if (!launches_.empty()) writer_->append({.launches = std::exchange(launches_, {})});
  oldest_ns_ = -1;  // also if it fails: that is reported once, by this thread
  writer_->publish(complete_);
}

}  // namespace crosstalk::job
