#pragma once

// Defined by the target crosstalk::version; see cmake/Version.cmake.

namespace crosstalk {

const char* version();
/// Abbreviated, with "-dirty" if files had been changed; "unknown" if the source was not from git.
const char* commit();
/// The compiler and the libraries' headers. A trace records the versions that were loaded when it ran.
const char* built_with();

}  // namespace crosstalk
