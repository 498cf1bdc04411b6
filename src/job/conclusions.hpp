#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "job/guard.hpp"

namespace crosstalk::job {

/// Lets rank 0 analyse the published trace while the other ranks sleep. The methods are collective. An
/// analysis that fails is reported and remembered, but does not end the measuring.
class Conclusions {
 public:
  Conclusions(const cluster::World& world, Guard& guard, std::filesystem::path folder)
      : world_(&world), guard_(&guard), folder_(std::move(folder)) {}

  /// The `params` of the points that the scenario's verdicts want measured afresh.
  std::vector<std::string> follow_ups(const std::string& scenario);
  void print_verdicts(const std::string& scenario);

  /// The worst so far: a verdict's finding, or a failed analysis.
  [[nodiscard]] ExitStatus status() const { return status_; }

 private:
  void analyse(const std::string& scenario, const std::function<ExitStatus()>& work);

  const cluster::World* world_;
  Guard* guard_;
  std::filesystem::path folder_;
  ExitStatus status_ = ExitStatus::fine;
};

}  // namespace crosstalk::job
