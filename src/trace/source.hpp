#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "core/handle.hpp"
#include "trace/direct.hpp"
#include "trace/hdf5.hpp"

namespace crosstalk::trace {

/// A file that is open for reading. The library opens it only once DirectFile has no answer, and so has the
/// last word on what is damaged. Private to src/trace. A file that cannot be opened throws InputError, and
/// damage h5::Error.
class Source : Pinned {
 public:
  explicit Source(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  DirectFile& direct() { return direct_; }
  hid_t library();

  /// Root attributes.
  bool has(const char* name);
  std::int32_t integer(const char* name);
  std::string text(const char* name);

 private:
  std::filesystem::path path_;
  Handle<int, close, -1> descriptor_;
  std::uint64_t bytes_;
  DirectFile direct_;
  h5::Id library_;
};

}  // namespace crosstalk::trace
