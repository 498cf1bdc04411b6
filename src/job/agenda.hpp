#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/point.hpp"
#include "scenario/scenario.hpp"
#include "trace/schema.hpp"

namespace crosstalk::job {

/// The scenarios of a job with their points.
class Agenda {
 public:
  /// Throws InputError.
  Agenda(std::vector<scenario::Scenario> scenarios, int ranks);

  [[nodiscard]] const std::vector<scenario::Scenario>& scenarios() const { return scenarios_; }
  [[nodiscard]] const std::vector<trace::Scenario>& rows() const { return rows_; }
  [[nodiscard]] std::span<const plan::Point> points() const { return points_; }
  [[nodiscard]] std::span<const plan::Point> points_of(std::size_t scenario) const {
    return points().subspan(starts_[scenario], starts_[scenario + 1] - starts_[scenario]);
  }
  /// The names, each with the fingerprint of its points.
  [[nodiscard]] const std::string& identity() const { return identity_; }

 private:
  std::vector<scenario::Scenario> scenarios_;
  std::vector<trace::Scenario> rows_;
  std::vector<plan::Point> points_;
  std::vector<std::size_t> starts_ = {0};
  std::string identity_;
};

}  // namespace crosstalk::job
