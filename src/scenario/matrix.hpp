#pragma once

#include <string>

#include "core/keys.hpp"

namespace crosstalk::scenario {

/// A square matrix of sizes, a row to a line, separated by blanks. "#" starts a comment. Throws InputError.
Matrix read_matrix(const std::string& path);

}  // namespace crosstalk::scenario
