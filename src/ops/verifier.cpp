#include "ops/verifier.hpp"

#include <algorithm>
#include <memory>

#include "device/kernel.hpp"

namespace crosstalk::ops {
namespace {

struct Tally {
  std::uint64_t wrong = 0;
  std::uint64_t first =
      0;  // offset, expected byte and found byte, inverted so that the lowest offset is the largest
};

struct VerifyKernel {
  using Action = Verifier::Action;

  Action action;
  std::byte* base;
  std::int64_t offset;
  std::int64_t stride;
  std::int64_t slots;
  std::int64_t units;  // in each slot
  bool words;          // a `bytes` pattern, taken eight at a time
  Pattern pattern;
  Tally* tally;

  CROSSTALK_PORTABLE void operator()(device::Thread thread) const {
    const device::Format format = device::format_of(pattern.type);
    const int width = words ? 8 : format.bytes;
    Tally mine;
    for (std::int64_t i = thread.index(); i < slots * units; i += thread.count()) {
      const std::int64_t slot = i < units ? 0 : i / units;
      const std::int64_t unit = i - (slot * units);
      const std::int64_t at = offset + (unit * width);
      std::byte* address = base + (slot * stride) + at;
      const double value = words ? 0 : pattern.value(pattern.origin + unit);
      const std::uint64_t expected =
          words ? pattern.word((pattern.origin / 8) + unit) : device::encode(format, value);
      if (action != Action::check) {
        device::store_element(address, width, action == Action::fill ? expected : ~expected);
        continue;
      }
      const std::uint64_t found = device::load_element(address, width);
      if (found == expected) continue;
      const double tolerance = pattern.tolerance(value);
      if (tolerance > 0 && fabs(device::decode(format, found) - value) <= tolerance) continue;
      count(mine, at, expected, found);
    }
    if (mine.wrong == 0) return;
    device::atomic_add(tally->wrong, mine.wrong);
    device::atomic_max(tally->first, mine.first);
  }

  CROSSTALK_PORTABLE void count(Tally& mine, std::uint64_t at, std::uint64_t expected,
                                std::uint64_t found) const {
    for (; expected != found; expected >>= 8, found >>= 8, ++at) {
      if ((expected & 0xff) == (found & 0xff)) continue;
      const std::uint64_t key = ~((at << 16) | ((expected & 0xff) << 8) | (found & 0xff));
      mine.first = key > mine.first ? key : mine.first;
      ++mine.wrong;
      if (!words) return;
    }
  }
};

}  // namespace

Verifier::Verifier(device::Device& device, device::Lane& lane)
    : lane_(lane),
      on_device_(device.allocate(device::Memory::device, sizeof(Tally))),
      pinned_(device.allocate(device::Memory::pinned, 3 * sizeof(Tally))) {
  std::uninitialized_value_construct_n(reinterpret_cast<Tally*>(pinned_.get()), 3);
  lane_.copy(on_device_.get(), pinned_.get(), sizeof(Tally));
}

void Verifier::apply(Action action, const Piece& piece, std::int64_t slots) {
  const transport::Region& region = piece.region;
  const bool on_host = region.memory == device::Memory::pageable;
  Tally* tally =
      on_host ? reinterpret_cast<Tally*>(pinned_.get()) + 2 : reinterpret_cast<Tally*>(on_device_.get());
  VerifyKernel kernel{action, region.base, piece.extent.offset, region.stride, std::min(slots, region.slots),
                      0,      false,       piece.pattern,       tally};
  const auto run = [&](std::int64_t units, bool words) {
    if (units == 0) return;
    kernel.units = units;
    kernel.words = words;
    if (on_host) {
      lane_.synchronize();
      kernel(device::Thread{});
    } else {
      device::launch(lane_, kernel,
                     {std::min(((units * kernel.slots) + 255) / 256, std::int64_t{16} * lane_.sms())});
    }
  };
  std::int64_t bytes = piece.extent.bytes;
  if (piece.pattern.kind == Pattern::Kind::bytes && (kernel.offset | kernel.pattern.origin) % 8 == 0) {
    run(bytes / 8, true);
    kernel.offset += bytes / 8 * 8;
    kernel.pattern.origin += bytes / 8 * 8;
    bytes %= 8;
  }
  run(bytes / device::format_of(piece.pattern.type).bytes, false);
}

void Verifier::fill(const Piece& piece, std::int64_t slots) { apply(Action::fill, piece, slots); }
void Verifier::poison(const Piece& piece, std::int64_t slots) { apply(Action::poison, piece, slots); }
void Verifier::check(const Piece& piece, std::int64_t slots) { apply(Action::check, piece, slots); }

void Verifier::damage(const Piece& piece) {
  // The last byte of the last element is where a float keeps its sign, so no tolerance hides it.
  const device::Format format = device::format_of(piece.pattern.type);
  const std::int64_t last = piece.pattern.origin + (piece.extent.bytes / format.bytes) - 1;
  const std::uint64_t right = device::encode(format, piece.pattern.value(last)) >> (8 * (format.bytes - 1));
  const Pattern constant{
      .kind = Pattern::Kind::chain, .step = static_cast<std::int64_t>(right), .length = 256};
  poison({piece.region, {piece.extent.offset + piece.extent.bytes - 1, 1}, constant}, 1);
}

Mismatch Verifier::take() {
  auto* tallies = reinterpret_cast<Tally*>(pinned_.get());
  lane_.copy(&tallies[1], on_device_.get(), sizeof(Tally));
  lane_.copy(on_device_.get(), &tallies[0], sizeof(Tally));
  lane_.synchronize();
  const std::uint64_t first = ~std::max(tallies[1].first, tallies[2].first);
  const std::uint64_t wrong = tallies[1].wrong + tallies[2].wrong;
  tallies[2] = {};
  if (wrong == 0) return {};
  return {static_cast<std::int64_t>(wrong), static_cast<std::int64_t>(first >> 16),
          static_cast<int>((first >> 8) & 0xff), static_cast<int>(first & 0xff)};
}

}  // namespace crosstalk::ops
