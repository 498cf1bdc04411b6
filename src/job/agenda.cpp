#include "job/agenda.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "plan/plan.hpp"

namespace crosstalk::job {

Agenda::Agenda(std::vector<scenario::Scenario> scenarios, int ranks) : scenarios_(std::move(scenarios)) {
  for (const scenario::Scenario& scenario : scenarios_) {
    plan::Plan plan = plan::make_plan(scenario, ranks);
    rows_.push_back({scenario.source.name, scenario.title, scenario.source.text, plan.resolved});
    std::ranges::move(plan.points, std::back_inserter(points_));
    starts_.push_back(points_.size());
    identity_ += fmt::format("{}'{}' ({}, {} verdicts)", identity_.empty() ? "" : ", ", scenario.source.name,
                             plan.fingerprint, scenario.verdicts.size());
  }
}

}  // namespace crosstalk::job
