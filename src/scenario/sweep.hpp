#pragma once

#include <string>
#include <vector>

#include "scenario/scenario.hpp"

namespace crosstalk::scenario {

/// Throws InputError unless the sweep gives distinct values of the type of `use`, and not too many.
void check_sweep(const Sweep& sweep, const Key& use);

/// The sweep's values in a job of `ranks`, in their canonical spelling. Never empty.
std::vector<std::string> sweep_values(const Sweep& sweep, const Key& use, int ranks);

}  // namespace crosstalk::scenario
