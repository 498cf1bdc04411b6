#pragma once

// Errors that a log prints outside any test, and the hosts that they name.

#include <cstddef>
#include <map>
#include <string_view>
#include <vector>

#include "analysis/import/log.hpp"

namespace crosstalk::logs {

/// By the number of tests that had begun. Each is kept as a test with only a line and a failure.
using StrayErrors = std::map<std::size_t, Test>;

/// Lists and errors differ in whether they give a host's domain.
inline std::string_view short_host(std::string_view host) { return host.substr(0, host.find('.')); }

/// An error is of the next test if that breaks off with no error of its own, since a process can fail before
/// rank 0 has begun. Otherwise it is of the previous, if that had its host, or of a test that printed no
/// more. Then every test without results lists the host of its error.
void settle_errors(const StrayErrors& errors, std::vector<Test>& tests);

}  // namespace crosstalk::logs
