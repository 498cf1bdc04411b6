#pragma once

// A kernel is a small copyable struct with `CROSSTALK_PORTABLE void operator()(Thread) const`, which must do
// the same work on any grid. Include this only in files that CMake lists as KERNELS.

#include <cstring>
#include <type_traits>

#include "device/device.hpp"

namespace crosstalk::device {

#ifdef __CUDACC__
__device__ inline Thread this_thread() {
  return {blockIdx.x, gridDim.x, static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x)};
}

/// Quiet batches run this one, which has no trace of the stamps.
template <class Body>
__global__ void gpu_entry(const Body body) {
  body(this_thread());
}

/// Nothing is written before the body: that would delay it by more than the writes take at the end.
template <class Body>
__global__ void stamped_gpu_entry(const Body body, const Stamps stamps) {
  // Blocks start in order, so the first tells when the kernel did. Any block can be the last to end.
  const bool notes_start = threadIdx.x == 0 && (blockIdx.x == 0 || stamps.by_sm != nullptr);
  const std::int64_t start = notes_start ? clock_ns() : 0;
  body(this_thread());
  __syncthreads();
  if (threadIdx.x != 0) return;
  const std::int64_t end = clock_ns();
  atomic_max(stamps.whole->end, end);
  if (!notes_start) return;
  atomic_max(stamps.whole->inverted_start, ~start);
  if (stamps.by_sm == nullptr) return;
  unsigned sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  atomic_max(stamps.by_sm[sm % most_sms].inverted_start, ~start);
  atomic_max(stamps.by_sm[sm % most_sms].end, end);
}
#endif

template <class Body>
void cpu_entry(const void* bytes) {
  Body body;
  std::memcpy(static_cast<void*>(&body), bytes, sizeof body);
  body(Thread{});
}

template <class Body>
void launch(Lane& lane, const Body& body, Grid grid, Stamps stamps = {}) {
  static_assert(std::is_trivially_copyable_v<Body>);
  Kernel kernel{.cpu_entry = &cpu_entry<Body>, .body = &body, .body_bytes = sizeof body, .grid = grid};
#ifdef __CUDACC__
  kernel.gpu_entry = reinterpret_cast<const void*>(&gpu_entry<Body>);
  kernel.stamped_gpu_entry = reinterpret_cast<const void*>(&stamped_gpu_entry<Body>);
#endif
  lane.launch(kernel, stamps);
}

}  // namespace crosstalk::device
