#pragma once

// One column of a table in an open file. Private to src/trace. Everything here throws h5::Error.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/codec.hpp"
#include "trace/hdf5.hpp"

namespace crosstalk::trace {

/// Consecutive values in memory, each `width` bytes long.
struct Cells {
  const std::uint8_t* data = nullptr;
  std::size_t count = 0;
  std::size_t width = 0;

  template <class T>
  [[nodiscard]] T get(std::size_t index) const {
    if constexpr (std::is_same_v<T, std::string>) {
      const std::uint8_t* cell = data + (index * width);
      const auto* zero = static_cast<const std::uint8_t*>(std::memchr(cell, 0, width));
      return {cell, zero != nullptr ? zero : cell + width};
    } else {
      T value{};
      std::memcpy(&value, data + (index * sizeof value), sizeof value);
      return value;
    }
  }
};

/// What HDF5 tells of a column.
struct Shape {
  /// Where a chunk lies in the file.
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
  };

  std::uint64_t size = 0;
  std::size_t width = 0;  // 0 until HDF5 has been asked
  std::size_t chunk_rows = 0;
  std::uint64_t file_bytes = 0;
  bool chunked = false;
  bool own_layout = false;
  std::vector<Extent> chunks;  // all of them, if they can be read without HDF5; otherwise none
};

/// How a column reaches its file.
struct Origin {
  /// Called under HDF5's lock, and only when the library is needed.
  std::function<hid_t()> file;
  Codec* codec = nullptr;
  /// Of the same file, if HDF5's addresses are offsets in it and it does not change; otherwise -1.
  int descriptor = -1;
};

/// No file that we wrote unpacks to more than this many times its size, so none may claim to.
constexpr std::uint64_t greatest_expansion = 2000;

/// Reads a chunk at a time. Chunks in our own layout are decoded outside HDF5's lock; any other layout or
/// type, as left by h5repack or h5py, goes through the library.
class Column {
 public:
  /// `known` may be the shape() that this column of this file had before.
  Column(Origin origin, std::string path, h5::Type type, Shape known = {});

  [[nodiscard]] std::uint64_t size() const { return shape_.size; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// The values from `row` to the end of its chunk, until the next call.
  Cells from(std::uint64_t row);

 private:
  friend class ColumnWriter;

  void open();
  void inspect();
  void locate_chunks();
  void load(std::uint64_t first);
  void decode(std::size_t stored_bytes, std::uint64_t first);
  void load_through_library(std::uint64_t first);
  void load_variable_text(hid_t memory, hid_t part, std::size_t count);
  [[nodiscard]] std::size_t shuffle() const { return type_ == h5::Type::text ? 0 : shape_.width; }
  [[noreturn]] void refuse(std::string_view problem) const;

  Origin origin_;
  std::string path_;
  h5::Type type_;
  Shape shape_;
  h5::Id dataset_;
  h5::Id stored_type_;
  Bytes chunk_;
  std::uint64_t chunk_first_ = 0;
  std::size_t chunk_count_ = 0;  // 0 if none is loaded
};

/// Appends to a column in our own layout.
class ColumnWriter {
 public:
  /// Puts `count` of the new values, from number `index` on, into `cells`, which are zeroed.
  using Fill =
      std::function<void(std::size_t index, std::size_t count, std::uint8_t* cells, std::size_t width)>;

  /// An empty column. Its chunks take about `chunk_bytes`; `width` counts only for text.
  static void create(hid_t file, const std::string& path, h5::Type type, std::size_t chunk_bytes,
                     std::size_t width = 1);

  ColumnWriter(hid_t file, const std::string& path, h5::Type type, Codec& codec)
      : column_({[file] { return file; }, &codec}, path, type) {}

  /// Makes room for text of `width` bytes. That rewrites the column, so widths grow by doubling.
  void widen(std::size_t width, std::size_t chunk_bytes);
  void append(std::size_t count, const Fill& fill);
  /// Checks the close, where HDF5 reports failed writes.
  void close();

 private:
  Column column_;
};

}  // namespace crosstalk::trace
