#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace crosstalk {

/// "2.29.2" for NCCL's version code 22902.
inline std::string nccl_version_text(std::int64_t code) {
  const std::int64_t major = code < 10000 ? 1000 : 10000;  // the code grew a digit in 2.9
  return fmt::format("{}.{}.{}", code / major, code % major / 100, code % 100);
}

}  // namespace crosstalk
