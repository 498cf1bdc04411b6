#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "trace/codec.hpp"
#include "trace/hdf5.hpp"
#include "trace/schema.hpp"

namespace crosstalk::trace {

/// A trace file that is open for writing, and so not fit to be read. Private to src/trace. It throws
/// h5::Error, after which the file is good for nothing.
class Draft {
 public:
  using Filter = std::function<bool(std::string_view table, std::string_view column)>;

  /// A new file with empty tables.
  static Draft create(const std::filesystem::path& path, Codec& codec);
  /// A file that another Draft has finished.
  Draft(const std::filesystem::path& path, Codec& codec);

  /// Once in the life of a file.
  void name(const Header& header);
  /// With a `filter`, only to the columns that it takes. The others must follow before the file is read.
  void append(const Rows& rows, const Filter& filter = {});
  /// Closes the file, without syncing it.
  void finish(bool complete);

 private:
  h5::Id file_;
  Codec* codec_;
};

}  // namespace crosstalk::trace
