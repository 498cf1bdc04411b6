#pragma once

#include <cstddef>
#include <functional>

namespace crosstalk {

/// Each takes memory, and a login node is shared.
constexpr std::size_t most_workers = 8;

/// How many threads in_threads() uses for that many jobs, the caller's among them.
std::size_t workers_for(std::size_t jobs);

/// Starts `job(index, worker)` in order of index, on at most `most` threads but at least one. Rethrows the
/// failure with the lowest index.
void in_threads(std::size_t count, const std::function<void(std::size_t, std::size_t)>& job,
                std::size_t most = most_workers);

}  // namespace crosstalk
