#pragma once

// What kernel code needs, with the same meaning on a GPU and on the CPU device.

#include <atomic>
#include <cstdint>
#include <thread>

#include "core/clock.hpp"

#ifdef __CUDACC__
#define CROSSTALK_PORTABLE __host__ __device__
#else
#define CROSSTALK_PORTABLE
#endif

namespace crosstalk::device {

/// A kernel's place in its grid. The CPU device runs every kernel as one thread of one block.
struct Thread {
  std::int64_t block = 0;
  std::int64_t blocks = 1;
  int thread = 0;
  int threads = 1;

  [[nodiscard]] CROSSTALK_PORTABLE std::int64_t index() const { return (block * threads) + thread; }
  [[nodiscard]] CROSSTALK_PORTABLE std::int64_t count() const { return blocks * threads; }
};

/// The most that a thread loads or stores at once.
struct alignas(16) Wide {
  std::uint64_t low, high;
};

#ifdef __CUDA_ARCH__

__device__ inline std::int64_t clock_ns() {
  std::int64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time)::"memory");
  return time;
}
__device__ inline void idle_until(std::int64_t time_ns) {
  while (clock_ns() < time_ns) {
  }
}
__device__ inline void relax() {}
template <class T>
__device__ T load_shared(T& word) {
  return *static_cast<volatile T*>(&word);
}
template <class T>
__device__ void store_shared(T& word, T value) {
  *static_cast<volatile T*>(&word) = value;
}
__device__ inline void move_uncached(Wide& to, const Wide& from) {
  __stwt(reinterpret_cast<uint4*>(&to), __ldcv(reinterpret_cast<const uint4*>(&from)));
}
__device__ inline void atomic_add(std::uint64_t& word, std::uint64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&word), value);
}
__device__ inline void atomic_max(std::uint64_t& word, std::uint64_t value) {
  atomicMax(reinterpret_cast<unsigned long long*>(&word), value);
}

#else

/// The device's own clock.
inline std::int64_t clock_ns() { return now_ns(); }

/// The CPU device sleeps through most of a wait, so that waits overlap however few cores there are.
inline void idle_until(std::int64_t time_ns) {
  constexpr std::int64_t wake_early_ns = 100'000;
  std::this_thread::sleep_for(Duration(time_ns - wake_early_ns - now_ns()));
  while (now_ns() < time_ns) {
  }
}
/// Call it in a loop that waits for someone else.
inline void relax() { std::this_thread::yield(); }

/// Access to a word that the host or another device uses at the same time.
template <class T>
T load_shared(T& word) {
  return std::atomic_ref(word).load(std::memory_order_acquire);
}
template <class T>
void store_shared(T& word, T value) {
  std::atomic_ref(word).store(value, std::memory_order_release);
}

/// A load and a store that neither the compiler nor a GPU's cache may spare.
inline void move_uncached(Wide& to, const Wide& from) {
  to = from;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

/// Atomic among the threads of a kernel, of which the CPU has one.
inline void atomic_add(std::uint64_t& word, std::uint64_t value) { word += value; }
inline void atomic_max(std::uint64_t& word, std::uint64_t value) { word = value > word ? value : word; }

#endif

}  // namespace crosstalk::device
