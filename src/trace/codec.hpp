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
  /// Decodes what was put in stored(). False if the checksum is wrong or the data does not fill `chunk`
  /// exactly.
  [[nodiscard]] bool decode(std::size_t stored_bytes, std::size_t shuffle, std::span<std::uint8_t> chunk);

 private:
  /// How many bytes of whole planes at the start hardly shrink: the low bytes of times. Stored as they are,
  /// they take no time to pack or unpack.
  std::size_t leading_noise(std::span<const std::uint8_t> planes, std::size_t plane_bytes);

  Handle<libdeflate_compressor*, libdeflate_free_compressor> compressor_;
  Handle<libdeflate_decompressor*, libdeflate_free_decompressor> decompressor_;
  Bytes stored_;
  Bytes shuffled_;
};

}  // namespace crosstalk::trace
