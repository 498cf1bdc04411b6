#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/batch.hpp"
#include "run/recording.hpp"

namespace crosstalk::run {

/// Runs a point's variants in turn, a quiet batch and a traced one each, until their medians are known well
/// enough. Every decision rests on figures that the ranks have agreed on, so all take the same steps.
class Sampler : Pinned {
 public:
  /// `iteration` is about the longest that one can take. `fixed` is the number of traced iterations, if it is
  /// given.
  Sampler(Scene& scene, Recording& recording, std::span<const Program> programs, Duration iteration,
          std::optional<int> fixed);

  /// Collective. Returns why sampling ended, or nothing if a rank asked to stop.
  std::optional<std::string> run();

 private:
  struct Series {
    const Program* program = nullptr;
    int most = 1;  // iterations in a batch
    std::unique_ptr<Batch> quiet;
    std::unique_ptr<Batch> traced;
    std::vector<double> times;  // per iteration, of the slowest rank
    Duration iteration{};
    std::int64_t next = 0;   // iteration
    std::size_t judged = 0;  // how many times there were when `precise` was worked out
    bool precise = false;
  };

  void warm_up(Series& series);
  void sample_quiet(int variant);
  void sample_traced(int variant);
  Batch::Time run_batch(Series& series, Batch& batch);
  /// The slowest rank's time.
  std::int64_t agree(Series& series, const Batch& batch, Batch::Time time);
  bool precise(Series& series) const;
  std::optional<std::string> reason_to_end(int rounds);

  Scene& scene_;
  Recording& recording_;
  const plan::Settings& settings_;
  std::optional<int> fixed_;
  std::int64_t stages_ = 0;  // of a transfer that runs alone
  std::vector<Series> series_;
  std::int64_t began_ns_ = now_ns();
  Duration elapsed_{};
  bool stopping_ = false;
};

}  // namespace crosstalk::run
