#include "trace/codec.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <new>

namespace crosstalk::trace {
namespace {

static_assert(std::endian::native == std::endian::little,
              "lengths and the checksum are stored low byte first");

/// Room for the header of a stored block, and the checksum.
constexpr std::size_t framing_bytes = 16;
/// Near the end of its input libdeflate copies a byte at a time, and there lie the long runs of zeros. So it
/// is told of more input than the stream has.
constexpr std::size_t slack_bytes = 64;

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

/// A chunk that was decoded lately. Most columns are the same on every rank, and copying is several times as
/// fast as unpacking.
struct Recent {
  Bytes stored;
  std::size_t shuffle = 0;
  Bytes chunk;
};

/// The place of a chunk among this thread's, or null if it is too large, or so noisy that it will not recur.
Recent* place_among_recent(std::uint32_t checksum, std::size_t stored_bytes, std::size_t chunk_bytes) {
  constexpr std::size_t largest_chunk = 64 << 10;
  constexpr std::size_t least_shrinking = 16;
  constexpr std::size_t places = 251;
  thread_local std::vector<Recent> recent(places);
  return chunk_bytes <= largest_chunk && stored_bytes * least_shrinking <= chunk_bytes
             ? &recent[checksum % places]
             : nullptr;
}

}  // namespace

std::span<std::uint8_t> Codec::stored(std::size_t size) {
  return room(stored_, size + slack_bytes).first(size);
}

std::span<const std::uint8_t> Codec::encode(std::span<const std::uint8_t> chunk, std::size_t shuffle) {
  if (!compressor_) compressor_.reset(libdeflate_alloc_compressor(level));
  if (!compressor_) throw std::bad_alloc();
  std::size_t noise = 0;
  if (shuffle != 0) {
    const auto planes = room(shuffled_, chunk.size());
    transpose<true>(chunk, planes, shuffle);
    chunk = planes;
    if (shuffle == sizeof(std::int64_t)) noise = leading_noise(planes, planes.size() / shuffle);
  }
  // A zlib stream (RFC 1950) whose first block (RFC 1951, 3.2.4) holds the noise as it is.
  const auto out = stored(libdeflate_zlib_compress_bound(compressor_.get(), chunk.size()) + framing_bytes);
  std::size_t size = 0;
  const auto put = [&](const auto& value) {
    std::memcpy(&out[size], &value, sizeof value);
    size += sizeof value;
  };
  put(std::array<std::uint8_t, 3>{0x78, 0x01, 0});
  put(static_cast<std::uint16_t>(noise));
  put(static_cast<std::uint16_t>(~noise));
  std::memcpy(&out[size], chunk.data(), noise);
  size += noise;
  size += libdeflate_deflate_compress(compressor_.get(), &chunk[noise], chunk.size() - noise, &out[size],
                                      out.size() - size);
  put(htobe32(libdeflate_adler32(1, chunk.data(), chunk.size())));
  put(fletcher32(out.first(size)));
  return out.first(size);
}

std::size_t Codec::leading_noise(std::span<const std::uint8_t> planes, std::size_t plane_bytes) {
  constexpr std::size_t trial_bytes = 2048;
  constexpr std::size_t longest_block = 65535;
  std::array<std::uint8_t, trial_bytes * 7 / 8> packed{};
  std::size_t noise = 0;
  // The trial takes a plane's end, which in a chunk that is not full is zeros.
  while (plane_bytes >= trial_bytes && noise + plane_bytes < std::min(planes.size(), longest_block) &&
         libdeflate_deflate_compress(compressor_.get(), &planes[noise + plane_bytes - trial_bytes],
                                     trial_bytes, packed.data(), packed.size()) == 0) {
    noise += plane_bytes;
  }
  return noise;
}

bool Codec::decode(std::size_t stored_bytes, std::size_t shuffle, std::span<std::uint8_t> chunk) {
  std::uint32_t checksum = 0;
  if (stored_bytes <= sizeof checksum) return false;
  const std::size_t packed_bytes = stored_bytes - sizeof checksum;
  std::memcpy(&checksum, &stored_[packed_bytes], sizeof checksum);
  const std::span whole(stored_.data(), stored_bytes);
  Recent* recent = place_among_recent(checksum, stored_bytes, chunk.size());
  if (recent != nullptr && recent->shuffle == shuffle && recent->chunk.size() == chunk.size() &&
      std::equal(whole.begin(), whole.end(), recent->stored.begin(), recent->stored.end())) {
    std::memcpy(chunk.data(), recent->chunk.data(), chunk.size());
    return true;
  }
  if (checksum != fletcher32(whole.first(packed_bytes))) return false;
  if (!decompressor_) decompressor_.reset(libdeflate_alloc_decompressor());
  if (!decompressor_) throw std::bad_alloc();
  const auto out = shuffle == 0 ? chunk : room(shuffled_, chunk.size());
  std::size_t used = 0;
  if (libdeflate_zlib_decompress_ex(decompressor_.get(), stored_.data(), packed_bytes + slack_bytes,
                                    out.data(), out.size(), &used, nullptr) != LIBDEFLATE_SUCCESS ||
      used != packed_bytes) {
    return false;
  }
  if (shuffle != 0) transpose<false>(out, chunk, shuffle);
  if (recent != nullptr) *recent = {{whole.begin(), whole.end()}, shuffle, {chunk.begin(), chunk.end()}};
  return true;
}

}  // namespace crosstalk::trace
