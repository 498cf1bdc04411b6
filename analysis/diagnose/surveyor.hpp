#pragma once

#include <map>
#include <span>
#include <string>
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

/// Turns points into readings, and decides what may be compared with what and how much healthy peers differ.
class Surveyor {
 public:
  /// The survey's units must be there before the points that name them.
  explicit Surveyor(Survey& survey) : survey_(&survey) {}
  void add(const TrackedPoint& point);

 private:
  void record(const TrackedPoint& point, const TrackedOp& op, std::vector<Measure> measures);

  Survey* survey_;
  std::map<Subject, std::size_t> subjects_;
  std::map<std::tuple<Aspect::Scope, std::string, bool>, std::size_t> aspects_;
  std::map<std::string, std::size_t> conditions_;
  std::map<std::tuple<std::size_t, std::size_t, std::string>, std::size_t> panels_;
};

}  // namespace crosstalk::analysis
