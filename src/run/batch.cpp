// Preparing a batch and reading it afterwards. The timed path is in batch_issue.cpp.

#include "run/batch.hpp"

#include <algorithm>
#include <map>

namespace crosstalk::run {
namespace {

constexpr int occupancy_iterations = 4;

plan::Wait choose_wait(plan::Wait wanted, const device::Info& info) {
  if (wanted != plan::Wait::automatic) return wanted;
  // The CPU device needs the cores itself.
  return info.is_host ? plan::Wait::block : plan::Wait::yield;
}

}  // namespace

Batch::Batch(Scene& scene, const Program& program, int iterations, Mode mode)
    : scene_(scene),
      program_(program),
      settings_(scene.stage.point().settings),
      iterations_(iterations),
      mode_(mode),
      traced_(mode == Mode::traced),
      wait_(choose_wait(settings_.wait, scene.stage.posts().front().station->device().info())),
      steps_(scene.stage.posts().size() * program.instructions.size()),
      stamps_used_(scene.stage.posts().size()) {
  make_streams();
  for (int local = 0; local < std::ssize(streams_); ++local) {
    for (int i = 0; i < std::ssize(program.instructions); ++i) {
      Step& step = step_at(local, i);
      step.instruction = &program.instructions[i];
      step.unit = &scene.stage.posts()[local].units[step.instruction->op];
      step.local = local;
      step.streams = streams_[local][step.instruction->lane];
      make_notes(step);
    }
  }
  assign_workers();
  if (settings_.graph && mode != Mode::plain) capture();
}

int Batch::traceable(const Program& program) {
  // The other half of the stamps is for occupancy.
  return std::max<int>(1, static_cast<int>(Station::stamp_capacity / 2 / std::ssize(program.instructions)));
}

Batch::Step& Batch::step_at(int local, int instruction) {
  return steps_[(local * program_.instructions.size()) + instruction];
}

void Batch::make_streams() {
  const bool blocking = wait_ == plan::Wait::block;
  for (Post& post : scene_.stage.posts()) {
    auto& lanes = streams_.emplace_back(post.tracks.size());
    for (const Instruction& instruction : program_.instructions) {
      if (!lanes[instruction.lane].empty()) continue;
      for (device::Lane* lane : post.tracks[instruction.lane].streams) {
        lanes[instruction.lane].push_back({lane, &post.station->lend_event({.timed = true}),
                                           &post.station->lend_event({.timed = true, .blocking = blocking}),
                                           &post.station->lend_event({.blocking = blocking})});
      }
    }
  }
}

void Batch::make_notes(Step& step) {
  const bool observed = traced_ && !step.unit->description.idle;
  if (!observed && !step.instruction->awaited) return;
  Station& station = *scene_.stage.posts()[step.local].station;
  std::int64_t& used = stamps_used_[step.local];
  step.notes.resize(iterations_);
  for (int i = 0; i < iterations_; ++i) {
    Note& note = step.notes[i];
    // An event for each iteration: one that was recorded again could overtake a waiter on another thread.
    if (step.instruction->awaited) {
      note.done =
          &station.lend_event({.blocking = wait_ == plan::Wait::block && step.instruction->awaited_by_host});
    }
    if (observed && step.unit->timer == Timer::events) {
      note.own_start = &station.lend_event({.timed = true});
      note.end = &station.lend_event({.timed = true});
    }
    if (!observed || step.unit->timer != Timer::stamps) continue;
    note.stamps.whole = station.stamps() + used++;
    if (settings_.occupancy && i < occupancy_iterations &&
        used + device::most_sms <= Station::stamp_capacity / 2) {
      note.stamps.by_sm = station.stamps() + used;
      used += device::most_sms;
    }
  }
}

void Batch::assign_workers() {
  const plan::Threads threads = mode_ == Mode::plain ? plan::Threads::one : settings_.threads;
  std::map<std::pair<int, int>, int> numbers;  // by device and lane, where those tell threads apart
  for (int i = 0; i < std::ssize(program_.instructions); ++i) {
    for (int local = 0; local < std::ssize(streams_); ++local) {
      Step& step = step_at(local, i);
      const std::pair key{threads == plan::Threads::one ? 0 : local / settings_.devices_per_thread,
                          threads == plan::Threads::per_lane ? step.instruction->lane : 0};
      step.thread = numbers.try_emplace(key, static_cast<int>(numbers.size())).first->second;
      workers_.resize(numbers.size());
      Worker& worker = workers_[step.thread];
      if (worker.work.empty() || worker.work.back().front()->instruction != step.instruction)
        worker.work.emplace_back();
      worker.work.back().push_back(&step);
      if (std::ranges::contains(worker.streams, step.streams.data())) continue;
      for (Stream& stream : step.streams) worker.streams.push_back(&stream);
    }
  }
}

void Batch::capture() {
  Worker& worker = workers_.front();
  Station& station = *scene_.stage.posts().front().station;
  device::Lane& origin = *worker.streams.front()->lane;
  const auto others = std::span(worker.streams).subspan(1);
  graph_ = station.device().capture(origin, [&] {
    device::Event& fork = station.lend_event({});
    origin.record(fork);
    for (Stream* stream : others) stream->lane->wait(fork);
    capturing_ = true;
    issue_all(worker);
    capturing_ = false;
    for (Stream* stream : others) {
      device::Event& join = station.lend_event({});
      stream->lane->record(join);
      origin.wait(join);
    }
  });
}

Batch::Time Batch::run(std::int64_t first, Duration expected) {
  first_ = first;
  expected_ = expected;
  std::vector<Post>& posts = scene_.stage.posts();
  for (std::size_t local = 0; local < posts.size(); ++local)
    posts[local].station->clear_stamps(stamps_used_[local]);
  for (Step& step : steps_) {
    step.issued = 0;
    step.unit->op->take_host_steps();
  }
  if (traced_ && scene_.profiler) scene_.profiler->start();
  scene_.supervisor.step(scene_.phase, expected);
  scene_.agreement.barrier();
  scene_.crew.run(static_cast<int>(workers_.size()), [this](int member) { work(workers_[member]); });
  for (const Step& step : steps_) step.unit->op->check();
  return elapsed();
}

Batch::Time Batch::elapsed() const {
  std::int64_t start = INT64_MAX;
  std::int64_t end = INT64_MIN;
  for (std::size_t local = 0; local < streams_.size(); ++local) {
    const device::ClockReading& reading = scene_.stage.posts()[local].station->last_reading();
    for (const auto& lane : streams_[local]) {
      for (const Stream& stream : lane) {
        if (!stream.started) continue;
        const std::int64_t began = stream.start->time_ns() + (reading.host_ns - reading.device_ns);
        start = std::min(start, began);
        end = std::max(end, began + stream.end->ns_since(*stream.start));
      }
    }
  }
  return start <= end ? Time{start, end - start} : Time{now_ns(), 0};
}

std::vector<Observation> Batch::observations() {
  std::vector<std::span<const device::Stamp>> stamps;
  std::vector<Post>& posts = scene_.stage.posts();
  for (std::size_t local = 0; local < posts.size(); ++local)
    stamps.push_back(posts[local].station->fetch_stamps(stamps_used_[local]));
  std::vector<Observation> all;
  for (const Step& step : steps_) {
    const device::Stamp* on_device = posts[step.local].station->stamps();
    for (int i = 0; i < iterations_ && !step.unit->description.idle; ++i) {
      const Note& note = step.notes[i];
      Observation seen{step.local,
                       static_cast<int>(step.instruction - program_.instructions.data()),
                       i,
                       step.thread,
                       {.start_ns = note.issue_ns, .issue_ns = note.issue_ns, .api_ns = note.api_ns},
                       note.cpu_ns,
                       note.runqueue_ns};
      if (step.unit->timer == Timer::host) {
        seen.event.duration_ns = note.host_end_ns - note.issue_ns;
      } else if (step.unit->timer == Timer::events) {
        seen.event.start_ns = note.start->time_ns();
        seen.event.duration_ns = note.end->ns_since(*note.start);
      } else if (step.unit->timer == Timer::stamps) {
        const device::Stamp& stamp = stamps[step.local][note.stamps.whole - on_device];
        seen.event.start_ns = stamp.start_ns();
        seen.event.duration_ns = stamp.end_ns() - stamp.start_ns();
        if (note.stamps.by_sm != nullptr)
          seen.by_sm = stamps[step.local].subspan(note.stamps.by_sm - on_device, device::most_sms);
      }
      all.push_back(seen);
    }
  }
  if (scene_.profiler) apply_cupti_records(all);
  return all;
}

void Batch::apply_cupti_records(std::vector<Observation>& observations) const {
  std::map<std::uint64_t, std::pair<std::int64_t, std::int64_t>> spans;
  for (const auto& [tag, start, end] : scene_.profiler->stop()) {
    auto& span = spans.try_emplace(tag, start, end).first->second;
    span = {std::min(span.first, start), std::max(span.second, end)};
  }
  for (Observation& seen : observations) {
    // The tag is the address of the note. An op that gave the device nothing to do has no record, and took no
    // time.
    const Step& step = steps_[(seen.local * program_.instructions.size()) + seen.instruction];
    const auto span = spans.find(reinterpret_cast<std::uintptr_t>(&step.notes[seen.iteration]));
    if (span == spans.end()) continue;
    seen.event.start_ns = span->second.first;
    seen.event.duration_ns = span->second.second - span->second.first;
  }
}

std::vector<trace::Thread> Batch::threads() const {
  std::vector<trace::Thread> accounts;
  accounts.reserve(workers_.size());
  for (const Worker& worker : workers_) accounts.push_back(worker.account);
  return accounts;
}

}  // namespace crosstalk::run
