#pragma once

#include <stdexcept>

namespace crosstalk {

enum class ExitStatus { fine = 0, finding = 1, usage = 2, failure = 3 };

/// Bad usage or input: exit status 2. The message names the place, the cause and what to do.
struct InputError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A library call, I/O or a wait failed: exit status 3. Whoever catches it adds the rank and host.
struct RunError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// This machine cannot measure the point as written. The point is recorded with the message as its reason.
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace crosstalk
