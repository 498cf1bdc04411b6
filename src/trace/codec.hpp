#pragma once

#include <libdeflate.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/handle.hpp"

namespace crosstalk::trace {

using Bytes = std::vector<std::uint8_t>;

/// HDF5's shuffle, deflate and Fletcher-32 filters, run outside its lock and faster than its own.
/// `shuffle` is the size of the chunk's numbers, 4 or 8, or 0 for text, which is not shuffled.
class Codec {
 public:
  static constexpr int level = 1;

  /// The result lasts until the next call.
  std::span<const std::uint8_t> encode(std::span<const std::uint8_t> chunk, std::size_t shuffle);
  /// Room for a chunk as it is stored, for decode().
  std::span<std::uint8_t> stored(std::size_t size);
  /// False if the checksum is wrong or the data does not fill `chunk` exactly.
  [[nodiscard]] bool decode(std::span<const std::uint8_t> stored, std::size_t shuffle,
                            std::span<std::uint8_t> chunk);

 private:
  Handle<libdeflate_compressor*, libdeflate_free_compressor> compressor_;
  Handle<libdeflate_decompressor*, libdeflate_free_decompressor> decompressor_;
  Bytes stored_;
  Bytes shuffled_;
};

}  // namespace crosstalk::trace
