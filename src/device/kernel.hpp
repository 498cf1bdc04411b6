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

/// Before the body there is no write, no branch and no read of an argument: each would delay it by some 50
/// ns.
template <class Body>
__global__ void stamped_gpu_entry(const Body body, const Stamps stamps) {
  const std::int64_t start = clock_ns();
  body(this_thread());
  __syncthreads();
  if (threadIdx.x != 0) return;
  const std::int64_t end = clock_ns();
  // Any block can be the last to end. They start in order, so the first tells when the kernel did.
  atomic_max(stamps.whole->end, end);
  if (blockIdx.x == 0) atomic_max(stamps.whole->inverted_start, ~start);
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
