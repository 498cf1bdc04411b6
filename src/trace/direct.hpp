#pragma once

// Finds attributes and chunks without the HDF5 library, which takes longer to open a small column than we
// take to unpack it, and holds one lock for all threads meanwhile. Private to src/trace.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/type.hpp"

namespace crosstalk::trace {

struct Extent {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

/// A column in our own layout.
struct DirectColumn {
  std::uint64_t rows = 0;
  std::size_t width = 0;
  std::size_t chunk_rows = 0;
  std::uint64_t index = 0;  // the address of its index of chunks

  // What has been read of that index.
  std::size_t entry_bytes = 0;
  std::string index_block;
  std::uint64_t data_block_first = 0;  // 0 if none is loaded
  std::string data_block;
};

/// Knows only the structures that Draft has HDF5 write, by version 3.0 of the HDF5 File Format Specification,
/// and verifies the checksum of each. For anything else, damage included, it has no answer: ask the library.
class DirectFile {
 public:
  /// `descriptor` must stay open.
  DirectFile(int descriptor, std::uint64_t bytes);

  /// Root attributes.
  [[nodiscard]] std::optional<std::int32_t> integer(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;

  /// `path` is "/table/column".
  std::optional<DirectColumn> column(std::string_view path, h5::Type type);
  /// Of a chunk that went through all filters. It lies within the file.
  std::optional<Extent> chunk(DirectColumn& column, std::uint64_t number) const;
  [[nodiscard]] bool read(std::uint64_t address, std::span<std::uint8_t> out) const;

 private:
  struct Message {
    std::uint8_t type = 0;
    std::string body;
  };
  using Object = std::vector<Message>;

  // These throw if the file is not as expected.
  [[nodiscard]] std::string bytes_at(Extent extent) const;
  [[nodiscard]] std::string block(Extent extent, std::string_view signature) const;
  [[nodiscard]] Object object(std::uint64_t address) const;
  [[nodiscard]] Object child(const Object& group, std::string_view name) const;
  [[nodiscard]] std::string_view attribute(std::string_view name, h5::Type type) const;
  [[nodiscard]] std::string_view entry(DirectColumn& column, std::uint64_t number) const;

  int descriptor_;
  std::uint64_t bytes_;
  Object root_;  // empty unless the file starts as ours do
  std::map<std::string, Object, std::less<>> tables_;
};

}  // namespace crosstalk::trace
