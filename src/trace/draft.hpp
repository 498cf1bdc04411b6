#pragma once

#include <filesystem>

#include "trace/codec.hpp"
#include "trace/hdf5.hpp"
#include "trace/schema.hpp"

namespace crosstalk::trace {

/// A trace file that is open for writing, and so not fit to be read. Private to src/trace. It throws
/// h5::Error, after which the file is good for nothing.
class Draft {
 public:
  /// A new file with empty tables.
  Draft(const std::filesystem::path& path, const Header& header, Codec& codec);
  /// A file that another Draft has finished.
  Draft(const std::filesystem::path& path, Codec& codec);

  void append(const Rows& rows);
  /// Closes the file, without syncing it.
  void finish(bool complete);

 private:
  h5::Id file_;
  Codec* codec_;
};

}  // namespace crosstalk::trace
