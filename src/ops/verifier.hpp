#pragma once

#include <cstdint>

#include "device/device.hpp"
#include "ops/pattern.hpp"
#include "transport/transfer.hpp"

namespace crosstalk::ops {

/// A stretch of each slot of a region, and what belongs there.
struct Piece {
  transport::Region region;
  transport::Extent extent;
  Pattern pattern;
};

struct Mismatch {
  std::int64_t wrong = 0;   // elements
  std::int64_t offset = 0;  // of the first wrong byte, in its slot
  int expected = 0;
  int found = 0;
};

/// Writes and checks data on the device, in the first `slots` slots of a piece. All but take() only enqueue.
class Verifier : Pinned {
 public:
  enum class Action { fill, poison, check };

  Verifier(device::Device& device, device::Lane& lane);
  void fill(const Piece& piece, std::int64_t slots);
  /// Makes every byte wrong.
  void poison(const Piece& piece, std::int64_t slots);
  /// Makes the last byte of the first slot wrong.
  void damage(const Piece& piece);
  void check(const Piece& piece, std::int64_t slots);
  /// What the checks since the last call found.
  Mismatch take();

 private:
  void apply(Action action, const Piece& piece, std::int64_t slots);

  device::Lane& lane_;
  device::Buffer on_device_;
  device::Buffer
      pinned_;  // a tally of zeros, the copy of the device's, and the host's own for pageable memory
};

}  // namespace crosstalk::ops
