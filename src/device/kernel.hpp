#pragma once

// A kernel is a small copyable struct with `CROSSTALK_PORTABLE void operator()(Thread) const`, which must do
// the same work on any grid. Include this only in files that CMake lists as KERNELS.

#include <cstring>
#include <type_traits>

#include "device/device.hpp"

namespace crosstalk::device {

#ifdef __CUDACC__
template <class Body>
__global__ void gpu_entry(const Body body, const Stamps stamps) {
  // Blocks start in order, so the first few tell when the kernel did. Any block can be the last to end.
  constexpr unsigned first_blocks = 4;
  const bool stamping = stamps.whole != nullptr && threadIdx.x == 0;
  const std::int64_t start = stamping ? clock_ns() : 0;
  if (stamping && blockIdx.x < first_blocks) atomic_max(stamps.whole->inverted_start, ~start);
  body(Thread{blockIdx.x, gridDim.x, static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x)});
  if (stamps.whole == nullptr) return;
  __syncthreads();
  if (!stamping) return;
  const std::int64_t end = clock_ns();
  atomic_max(stamps.whole->end, end);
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
  Kernel kernel{nullptr, &cpu_entry<Body>, &body, sizeof body, grid};
#ifdef __CUDACC__
  kernel.gpu_entry = reinterpret_cast<const void*>(&gpu_entry<Body>);
#endif
  lane.launch(kernel, stamps);
}

}  // namespace crosstalk::device
