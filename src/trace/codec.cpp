#include "trace/codec.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

namespace crosstalk::trace {
namespace {

static_assert(std::endian::native == std::endian::little, "the checksum is stored low byte first");

/// As HDF5 has it: over big-endian 16-bit words, with 65535 rather than 0 for a multiple of 65535.
std::uint32_t fletcher32(std::span<const std::uint8_t> data) {
  constexpr std::uint64_t modulus = 65535;
  constexpr std::size_t block = 256;  // words whose weighted sum fits in 32 bits
  const auto reduce = [](std::uint64_t sum) { return sum == 0 ? 0 : ((sum - 1) % modulus) + 1; };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  // The running sums of a block, added up, weigh each word by its distance from the end. That vectorises.
  for (; data.size() >= 2 * block; data = data.subspan(2 * block)) {
    std::uint32_t plain = 0;
    std::uint32_t weighted = 0;
    for (std::size_t i = 0; i < block; ++i) {
      const auto word = static_cast<std::uint16_t>((data[2 * i] << 8U) | data[(2 * i) + 1]);
      plain += word;
      weighted += std::uint32_t{word} * static_cast<std::uint16_t>(block - i);
    }
    high += (low * block) + weighted;
    low = reduce(low + plain);
  }
  for (std::size_t i = 0; i < data.size(); i += 2) {
    low += (std::uint64_t{data[i]} << 8U) | (i + 1 < data.size() ? data[i + 1] : 0U);
    high += low;
  }
  return static_cast<std::uint32_t>((reduce(high) << 16U) | reduce(low));
}

/// Between numbers of `Size` bytes and planes of their first bytes, second bytes, and so on.
template <std::size_t Size, bool ToPlanes>
void transpose(const std::uint8_t* __restrict from, std::uint8_t* __restrict to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < Size; ++byte) {
      if constexpr (ToPlanes) {
        to[(byte * count) + i] = from[(i * Size) + byte];
      } else {
        to[(i * Size) + byte] = from[(byte * count) + i];
      }
    }
  }
}

template <bool ToPlanes>
void transpose(std::span<const std::uint8_t> from, std::span<std::uint8_t> to, std::size_t size) {
  (size == 4 ? transpose<4, ToPlanes> : transpose<8, ToPlanes>)(from.data(), to.data(), from.size() / size);
}

std::span<std::uint8_t> room(Bytes& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return {buffer.data(), size};
}

}  // namespace

std::span<std::uint8_t> Codec::stored(std::size_t size) { return room(stored_, size); }

std::span<const std::uint8_t> Codec::encode(std::span<const std::uint8_t> chunk, std::size_t shuffle) {
  if (!compressor_) compressor_.reset(libdeflate_alloc_compressor(level));
  if (!compressor_) throw std::bad_alloc();
  if (shuffle != 0) {
    const auto planes = room(shuffled_, chunk.size());
    transpose<true>(chunk, planes, shuffle);
    chunk = planes;
  }
  const std::size_t bound = libdeflate_zlib_compress_bound(compressor_.get(), chunk.size());
  const auto out = stored(bound + sizeof(std::uint32_t));
  const std::size_t size =
      libdeflate_zlib_compress(compressor_.get(), chunk.data(), chunk.size(), out.data(), bound);
  const std::uint32_t checksum = fletcher32(out.first(size));
  std::memcpy(&out[size], &checksum, sizeof checksum);
  return out.first(size + sizeof checksum);
}

bool Codec::decode(std::span<const std::uint8_t> stored, std::size_t shuffle, std::span<std::uint8_t> chunk) {
  if (!decompressor_) decompressor_.reset(libdeflate_alloc_decompressor());
  if (!decompressor_) throw std::bad_alloc();
  std::uint32_t checksum = 0;
  if (stored.size() <= sizeof checksum) return false;
  const auto packed = stored.first(stored.size() - sizeof checksum);
  std::memcpy(&checksum, &stored[packed.size()], sizeof checksum);
  if (checksum != fletcher32(packed)) return false;
  const auto out = shuffle == 0 ? chunk : room(shuffled_, chunk.size());
  if (libdeflate_zlib_decompress(decompressor_.get(), packed.data(), packed.size(), out.data(), out.size(),
                                 nullptr) != LIBDEFLATE_SUCCESS) {
    return false;
  }
  if (shuffle != 0) transpose<false>(out, chunk, shuffle);
  return true;
}

}  // namespace crosstalk::trace
