#pragma once

// The sweep: which values the parameters have at each point.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "scenario/scenario.hpp"

namespace crosstalk::plan {

/// The values of one point, in their canonical spelling. A case axis has the name of its case.
struct Binding {
  std::map<std::string, std::string, std::less<>> values;
  std::vector<std::string> shown;  // the names that the label gives: the case axes, then what varies

  [[nodiscard]] std::string label() const;
};

/// Visits the points of the sweep in order. Refuses too many before it visits any.
void for_each_binding(const scenario::Scenario& scenario, int ranks,
                      const std::function<void(const Binding&)>& visit);

/// The point with these values, and the first of the sweep's for the others.
Binding bind(const scenario::Scenario& scenario, int ranks, std::map<std::string, std::string> given);

}  // namespace crosstalk::plan
