// The timed path: everything that a thread does between the start of a batch and its end.

#include <array>
#include <optional>
#include <thread>

#include "core/thread_time.hpp"
#include "device/kernels.hpp"
#include "run/batch.hpp"

namespace crosstalk::run {
namespace {

/// The host blocks once about a thousand entries wait in a stream, which behind a closed gate is for ever.
constexpr std::int64_t most_gated_entries = 800;
constexpr Duration error_poll_period = std::chrono::milliseconds(100);

template <class Streams>
auto& stream_for(Streams streams, int iteration) {
  return streams.size() == 1 ? streams.front() : streams[iteration % streams.size()];
}

std::int64_t runqueue_since(std::int64_t before) { return before < 0 ? -1 : thread_runqueue_ns() - before; }

[[noreturn]] void hang() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

}  // namespace

void Batch::work(Worker& worker) {
  trace::Thread& account = worker.account;
  if (traced_)
    account = {.wall_ns = now_ns(), .cpu_ns = thread_cpu_ns(), .runqueue_ns = thread_runqueue_ns()};
  for (Stream* stream : worker.streams) {
    stream->started = false;
    stream->latest = nullptr;
  }
  if (settings_.gate && mode_ != Mode::plain) {
    std::uint32_t& gate = scene_.stage.posts().front().station->gate();
    device::store_shared(gate, 0U);
    gate_closed_ = true;
    const std::array hold{device::FlagStep{device::FlagStep::Action::await, &gate, 1}};
    for (Stream* stream : worker.streams) stream->lane->signal(hold);
  }
  if (graph_) {
    Stream& origin = *worker.streams.front();
    scene_.supervisor.position(program_.instructions.front().op, first_);
    if (scene_.hangs) hang();
    origin.lane->record(*origin.start);
    origin.started = true;
    const std::int64_t issued = now_ns();
    graph_();
    const std::int64_t took = now_ns() - issued;
    origin.lane->record(*origin.end);
    for (Step& step : steps_) {
      for (Note& note : step.notes) std::tie(note.issue_ns, note.api_ns) = std::pair(issued, took);
    }
  } else {
    issue_all(worker);
    for (Stream* stream : worker.streams) {
      if (stream->started) stream->lane->record(*stream->end);
    }
  }
  open_gate();
  if (&worker == workers_.data()) {
    // A new step, so that a rank which has issued everything is ahead of one that is stuck in its last op.
    scene_.supervisor.step(scene_.phase, expected_);
    scene_.supervisor.position(program_.instructions.back().op, first_ + iterations_ - 1);
  }
  for (Stream* stream : worker.streams) {
    if (stream->started) wait_for(worker, *stream->end);
  }
  if (!traced_) return;
  account.runqueue_ns = runqueue_since(account.runqueue_ns);
  account.cpu_ns = thread_cpu_ns() - account.cpu_ns;
  account.wall_ns = now_ns() - account.wall_ns;
}

void Batch::open_gate() {
  if (!gate_closed_) return;
  gate_closed_ = false;
  scene_.agreement.barrier();
  device::store_shared(scene_.stage.posts().front().station->gate(), 1U);
}

void Batch::issue_all(Worker& worker) {
  const bool reports = &worker == workers_.data() && !capturing_;
  std::int64_t entries = 0;
  for (int iteration = 0; iteration < iterations_; ++iteration) {
    for (const std::vector<Step*>& steps : worker.work) {
      const Step& first = *steps.front();
      if (reports) scene_.supervisor.position(first.instruction->op, first_ + iteration);
      if (reports && scene_.hangs) hang();
      if (gate_closed_) {
        const bool events = traced_ && first.unit->timer == Timer::events;
        entries += first.unit->description.launches + std::ssize(first.instruction->after) +
                   (first.instruction->awaited ? 1 : 0) + (events ? 2 : 0);
        if (entries > most_gated_entries) open_gate();
      }
      std::optional<device::Annotation> range;
      if (traced_) range.emplace(scene_.stage.point().ops[first.instruction->op].name);
      // Devices that communicate wait for each other, so the host must not wait for one before it has issued
      // to all.
      if (first.unit->description.role == ops::Role::communication) {
        issue_together(worker, steps, iteration);
      } else {
        for (Step* const& step : steps) issue_together(worker, {&step, 1}, iteration);
      }
    }
  }
}

void Batch::issue_together(Worker& worker, std::span<Step* const> steps, int iteration) {
  for (Step* step : steps) enter(worker, *step, iteration);
  ops::Op& first = *steps.front()->unit->op;
  for (int phase = 0, phases = first.phases(); phase < phases; ++phase) {
    if (steps.size() > 1) first.group(true);
    for (Step* step : steps) {
      if (step->unit->description.idle) continue;
      const bool tagged = traced_ && step->unit->timer == Timer::cupti;
      if (tagged) scene_.profiler->begin_tag(reinterpret_cast<std::uintptr_t>(&step->notes[iteration]));
      step->unit->op->issue({*stream_for(step->streams, iteration).lane, first_ + iteration, phase,
                             traced_ ? step->notes[iteration].stamps : device::Stamps{}});
      if (tagged) scene_.profiler->end_tag();
    }
    if (steps.size() > 1) first.group(false);
  }
  for (Step* step : steps) leave(worker, *step, iteration);
}

void Batch::enter(Worker& worker, Step& step, int iteration) {
  Stream& stream = stream_for(step.streams, iteration);
  const Unit& unit = *step.unit;
  const bool late = scene_.lateness.count() > 0 && step.instruction->is_root && mode_ != Mode::plain;
  if (!stream.started && !capturing_ && (late || !unit.description.idle)) {
    stream.lane->record(*stream.start);
    stream.started = true;
    stream.latest = stream.start;
  }
  for (const Dependency& edge : step.instruction->after) {
    if (!edge.implied && edge.back <= iteration) await(worker, step, stream, edge, iteration);
  }
  if (late) {
    device::launch_spin(*stream.lane, scene_.lateness);
    stream.latest = nullptr;
  }
  if (unit.description.idle) return;
  if (unit.description.drains_lane) drain(worker, stream);
  if (traced_) begin_timing(worker, step, stream, iteration);
  if (unit.pad_before.count() > 0) device::launch_spin(*stream.lane, unit.pad_before);
}

void Batch::leave(Worker& worker, Step& step, int iteration) {
  Stream& stream = stream_for(step.streams, iteration);
  const Unit& unit = *step.unit;
  if (!unit.description.idle) {
    if (unit.pad_after.count() > 0) {
      device::launch_spin(*stream.lane, unit.pad_after, {1, 32},
                          traced_ ? step.notes[iteration].stamps : device::Stamps{});
    }
    if (traced_) end_timing(worker, step, stream, iteration);
  }
  if (!step.instruction->awaited) return;
  stream.lane->record(*step.notes[iteration].done);
  if (workers_.size() == 1) return;
  step.issued = iteration + 1;
  step.issued.notify_all();
}

void Batch::begin_timing(Worker& worker, Step& step, Stream& stream, int iteration) {
  Note& note = step.notes[iteration];
  const Unit& unit = *step.unit;
  if (unit.timer == Timer::host && unit.description.timing != ops::Timing::host) drain(worker, stream);
  if (unit.timer == Timer::events) {
    if (stream.latest == nullptr) stream.lane->record(*note.own_start);
    note.start = stream.latest != nullptr ? stream.latest : note.own_start;
  }
  if (settings_.probe) note.runqueue_ns = thread_runqueue_ns();
  if (settings_.probe || unit.description.drains_lane) note.cpu_ns = thread_cpu_ns();
  note.issue_ns = now_ns();
}

void Batch::end_timing(Worker& worker, Step& step, Stream& stream, int iteration) {
  Note& note = step.notes[iteration];
  const Unit& unit = *step.unit;
  note.host_end_ns = now_ns();
  note.api_ns = note.host_end_ns - note.issue_ns;
  stream.latest = note.end;
  if (note.end != nullptr) stream.lane->record(*note.end);
  if (settings_.probe || unit.description.drains_lane) note.cpu_ns = thread_cpu_ns() - note.cpu_ns;
  if (settings_.probe) note.runqueue_ns = runqueue_since(note.runqueue_ns);
  worker.account.work_cpu_ns +=
      unit.description.drains_lane ? note.cpu_ns : unit.description.host_work.count();
  if (unit.timer == Timer::host && unit.description.timing != ops::Timing::host) {
    drain(worker, stream);
    note.host_end_ns = now_ns();
  }
}

template <class Wait>
void Batch::waiting(Worker& worker, Wait wait) const {
  if (!traced_) return wait();
  const std::int64_t cpu = thread_cpu_ns();
  const std::int64_t wall = now_ns();
  wait();
  worker.account.wait_ns += now_ns() - wall;
  worker.account.wait_cpu_ns += thread_cpu_ns() - cpu;
}

void Batch::await(Worker& worker, const Step& step, Stream& stream, const Dependency& edge, int iteration) {
  Step& source = step_at(step.local, edge.instruction);
  const int wanted = iteration - edge.back;
  if (source.thread != step.thread && source.issued <= wanted) {
    waiting(worker, [&] {
      for (int issued = source.issued; issued <= wanted; issued = source.issued) {
        if (wait_ == plan::Wait::block) source.issued.wait(issued);
        if (wait_ == plan::Wait::yield) std::this_thread::yield();
      }
    });
  }
  device::Event& done = *source.notes[wanted].done;
  if (edge.kind == Dependency::Kind::host) {
    wait_for(worker, done);
  } else {
    stream.lane->wait(done);
  }
  stream.latest = nullptr;
}

void Batch::drain(Worker& worker, Stream& stream) {
  stream.lane->record(*stream.drained);
  wait_for(worker, *stream.drained);
}

void Batch::wait_for(Worker& worker, device::Event& event) {
  waiting(worker, [&] {
    if (wait_ == plan::Wait::block) return event.wait();
    for (std::int64_t checked = now_ns(); !event.done();) {
      if (wait_ == plan::Wait::yield) std::this_thread::yield();
      if (since(checked) < error_poll_period) continue;
      scene_.stage.check_ops();
      checked = now_ns();
    }
  });
}

}  // namespace crosstalk::run
