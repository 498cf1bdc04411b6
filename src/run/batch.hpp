#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "run/crew.hpp"
#include "run/executor.hpp"
#include "run/program.hpp"
#include "run/stage.hpp"
#include "trace/schema.hpp"
#include "transport/mpi/agreement.hpp"

namespace crosstalk::run {

/// What all batches of a point share.
struct Scene {
  Stage& stage;
  const transport::Agreement& agreement;
  Supervisor& supervisor;
  Crew& crew;
  std::unique_ptr<device::Profiler> profiler;  // for the CUPTI timer
  const char* phase = "set-up";
  Duration lateness{};  // injected before each iteration
  bool hangs = false;   // injected
};

/// One op on one device in one iteration of a traced batch.
struct Observation {
  int local = 0;
  int instruction = 0;
  int iteration = 0;
  int thread = 0;
  trace::Event event;  // its start is on the device's clock if it was timed by stamps or events
  std::int64_t cpu_ns = 0;
  std::int64_t runqueue_ns = 0;
  std::span<const device::Stamp> by_sm;  // valid until the next batch
};

/// Consecutive iterations of a program, which can be run again and again.
///
///     every rank:  meet | start mark, op, op, op, ..., end mark (on each stream) | wait
///
/// Its time runs from the first start mark to the last end mark, on the device. A quiet batch holds nothing
/// else.
class Batch : Pinned {
 public:
  enum class Mode {
    quiet,
    traced,
    plain,  // quiet, from this thread, with no graph, gate or lateness: for trials and calibration
  };

  struct Time {
    std::int64_t start_ns = 0;  // on the host's clock
    std::int64_t duration_ns = 0;
  };

  Batch(Scene& scene, const Program& program, int iterations, Mode mode);

  /// The most iterations that a traced batch of the program can have.
  static int traceable(const Program& program);
  [[nodiscard]] int iterations() const { return iterations_; }

  /// Collective. `first` picks the buffer slots, and is the iteration that the supervisor hears of.
  Time run(std::int64_t first, Duration expected);

  // After a traced run.
  std::vector<Observation> observations();
  [[nodiscard]] std::vector<trace::Thread> threads() const;

 private:
  /// A stream of a device.
  struct Stream {
    device::Lane* lane = nullptr;
    device::Event* start = nullptr;
    device::Event* end = nullptr;
    device::Event* drained = nullptr;
    bool started = false;
    device::Event* latest = nullptr;  // a timed event with nothing after it, at which the next op can start
  };
  /// What is noted of a step in one iteration.
  struct Note {
    device::Event* done = nullptr;  // for those who wait
    device::Event* own_start = nullptr;
    device::Event* start = nullptr;
    device::Event* end = nullptr;
    device::Stamps stamps;
    std::int64_t issue_ns = 0;
    std::int64_t api_ns = 0;
    std::int64_t host_end_ns = 0;
    std::int64_t cpu_ns = 0;
    std::int64_t runqueue_ns = 0;
  };
  /// An instruction on a device.
  struct Step {
    const Instruction* instruction = nullptr;
    Unit* unit = nullptr;
    int local = 0;
    int thread = 0;
    std::span<Stream> streams;
    std::vector<Note> notes;      // by iteration, if anything is noted
    std::atomic<int> issued = 0;  // iterations, for other threads that wait for it
  };
  /// A thread's share: for each of its instructions, the steps on its devices.
  struct Worker {
    std::vector<std::vector<Step*>> work;
    std::vector<Stream*> streams;
    trace::Thread account;
  };

  Step& step_at(int local, int instruction);
  void make_streams();
  void make_notes(Step& step);
  void assign_workers();
  void capture();
  [[nodiscard]] Time elapsed() const;
  void apply_cupti_records(std::vector<Observation>& observations) const;

  // In batch_issue.cpp: the timed path.
  void work(Worker& worker);
  void issue_all(Worker& worker);
  void issue_together(Worker& worker, std::span<Step* const> steps, int iteration);
  void enter(Worker& worker, Step& step, int iteration);
  void leave(Worker& worker, Step& step, int iteration);
  void begin_timing(Worker& worker, Step& step, Stream& stream, int iteration);
  void end_timing(Worker& worker, Step& step, Stream& stream, int iteration);
  void await(Worker& worker, const Step& step, Stream& stream, const Dependency& edge, int iteration);
  void drain(Worker& worker, Stream& stream);
  void wait_for(Worker& worker, device::Event& event);
  template <class Wait>
  void waiting(Worker& worker, Wait wait) const;
  void open_gate();

  Scene& scene_;
  const Program& program_;
  const plan::Settings& settings_;
  int iterations_;
  Mode mode_;
  bool traced_;
  plan::Wait wait_;
  std::vector<std::vector<std::vector<Stream>>> streams_;  // by device and lane
  std::vector<Step> steps_;                                // by device, then instruction
  std::vector<Worker> workers_;
  std::vector<std::int64_t> stamps_used_;  // by device
  device::Graph graph_;
  bool capturing_ = false;
  bool gate_closed_ = false;
  std::int64_t first_ = 0;
  Duration expected_{};
};

}  // namespace crosstalk::run
