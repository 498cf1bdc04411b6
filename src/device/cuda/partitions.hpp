#pragma once

#include <memory>

#include "device/cuda/cuda_lane.hpp"

namespace crosstalk::device::cuda {

/// A GPU's SMs cut into units, and the green contexts made from them. It must outlive their streams.
class Partitions : Pinned {
 public:
  struct Stream {
    StreamHandle handle;
    int sms = 0;
  };

  /// Throws Unsupported before CUDA 12.5, or where the driver refuses.
  explicit Partitions(int ordinal);
  ~Partitions();
  [[nodiscard]] int units() const;
  Stream make_stream(Partition partition, int priority);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace crosstalk::device::cuda
