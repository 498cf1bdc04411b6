#pragma once

#include "scenario/scenario.hpp"

namespace crosstalk::scenario {

/// Checks keys, literal values, references and parameters, and fills Scenario::uses. Throws InputError.
void check(Scenario& scenario);

}  // namespace crosstalk::scenario
