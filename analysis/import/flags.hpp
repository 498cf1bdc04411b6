#pragma once

#include <string>
#include <vector>

#include "analysis/import/log.hpp"

namespace crosstalk::logs {

/// Notes a flag of nccl-tests in `test.flags` if it changes what a time means, and is not at its default.
void add_flag(Test& test, char letter, std::int64_t value);
/// The same for a whole command line, which starts with the program.
void add_flags(Test& test, std::vector<std::string> words);

}  // namespace crosstalk::logs
