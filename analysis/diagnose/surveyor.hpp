#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "analysis/diagnose/tracks.hpp"

namespace crosstalk::analysis {

/// One variant of one point.
struct TrackedPoint {
  Moment moment;
  std::string backend;
  std::string conditions;  // the settings and all ops, without the keys that say who takes part
  bool follow_up = false;
  std::vector<TrackedOp> ops;
};

/// With fewer traced iterations, one stall can make an op look slow.
constexpr std::size_t fewest_samples = 4;

/// How much the logarithms of an op's healthy durations are taken to differ, until enough of them tell.
double expected_spread(const trace::Op& op, std::int64_t bytes, bool contended);
/// How much of an op's duration says nothing about the device.
double timer_allowance_ns(const trace::Op& op, std::string_view backend);
/// As a logarithm.
Typical typical_duration(std::vector<double> samples_ns, bool contended);
/// How much of such a logarithm the allowance could explain.
double bias_of(const Typical& duration, double allowance_ns);

/// Turns points into readings, and decides what may be compared with what and how much healthy peers differ.
class Surveyor {
 public:
  /// The survey's units must be there before the points that name them.
  explicit Surveyor(Survey& survey) : survey_(&survey) {}
  void add(const TrackedPoint& point);
  /// After the last point. On a busy machine, a rank can wait for a core in several iterations in a row. The
  /// stalls that were seen anywhere in the run say for how long.
  void allow_for_stalls();

 private:
  /// Of work that the operating system schedules.
  struct Scheduled {
    std::size_t reading;
    std::size_t samples;
    double bias_ns;
    double longest_stall_ns;
  };

  void record(const TrackedPoint& point, const TrackedOp& op, std::vector<Measure> measures);

  Survey* survey_;
  std::vector<Scheduled> scheduled_;
  std::map<Subject, std::size_t> subjects_;
  std::map<std::tuple<Aspect::Scope, std::string, bool>, std::size_t> aspects_;
  std::map<std::string, std::size_t> conditions_;
  std::map<std::tuple<std::size_t, std::size_t, std::string>, std::size_t> panels_;
};

}  // namespace crosstalk::analysis
