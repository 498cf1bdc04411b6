#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/scaling/models.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::scaling {

/// A point at one number of ranks. Shares are 1 for 100%.
struct Step {
  int ranks = 0;
  double time_us = 0;  // of an iteration; the median of the launches
  /// Over the base. In weak scaling it is the scaled speed-up: work done per time.
  double speedup = 0;
  double efficiency = 0;
  /// The share of an iteration that is communication, waiting included, and is not hidden behind compute.
  std::optional<double> communication;
  int launches = 0;  // 0 for a prediction
  int hosts = 0;     // likewise
};

/// One point, measured at two or more numbers of ranks.
struct Curve {
  std::string scenario;
  std::string label;
  std::string setup;  // the devices, and whatever is unusual about the measurement
  Mode mode = Mode::weak;
  std::vector<Step> measured;   // ascending; the first is the base
  std::vector<Step> predicted;  // empty under `counts_for_forecast`
  std::string model;            // of the predictions, as in Forecast
  std::optional<double> holdout_error;
};

/// Points of one op that differ only in size, at one number of ranks.
struct Sweep {
  std::string scenario;
  std::string label;  // without the size
  std::string setup;  // as in Curve
  int ranks = 0;
  int hosts = 0;
  Fit fit;
};

struct Options {
  std::optional<Mode> mode;  // by default, what the `scaling` keys of a point's ops say
  std::vector<int> predict;  // by default 2, 4 and 8 times the largest count
};

struct Study {
  std::vector<Curve> curves;
  std::vector<Sweep> sweeps;
  std::vector<std::string> notes;  // sentences: what was left out, and what the figures do not show
};

/// Runs with the same number of ranks count as launches of one step. Each setup has curves and sweeps of its
/// own. Throws InputError if a run is given twice.
Study study(std::span<const analysis::Run> runs, const Options& options = {});

std::string study_table(const Study& study);
std::string study_json(const Study& study);

}  // namespace crosstalk::scaling
