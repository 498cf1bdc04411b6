#pragma once

// The JSON forms of parameters, in which the trace stores them. json.cpp also has those of point.hpp.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "plan/binding.hpp"

namespace crosstalk::plan {

/// Point::params.
std::string params_json(const scenario::Scenario& scenario, const Binding& binding);
/// Its inverse: the values as text. Throws InputError.
std::map<std::string, std::string> read_params(std::string_view json);

/// What Plan::resolved holds.
struct Resolved {
  std::vector<std::string> axes;
  std::map<std::string, std::vector<std::string>> values;  // distinct, in the order of the sweep
  std::vector<Args> verdicts;                              // with their `kind`
  std::string fingerprint;
};
std::string resolved_json(const scenario::Scenario& scenario, const Resolved& resolved);

}  // namespace crosstalk::plan
