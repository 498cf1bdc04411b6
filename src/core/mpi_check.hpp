#pragma once

// Only for targets that link MPI. It is all in this header, so that the core library does not.

#include <fmt/format.h>
#include <mpi.h>

#include <array>

#include "core/error.hpp"

namespace crosstalk {

/// Throws RunError naming the call.
inline void check_mpi(int result, const char* call) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  throw RunError(fmt::format("{} failed: {}", call, text.data()));
}

}  // namespace crosstalk

#define CROSSTALK_MPI_CALL(function, ...) ::crosstalk::check_mpi(function(__VA_ARGS__), #function)
