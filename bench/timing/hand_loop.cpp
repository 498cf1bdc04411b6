#include "bench/timing/hand_loop.hpp"

#include <cupti.h>

#include <optional>
#include <vector>

#include "core/error.hpp"
#include "core/order_stats.hpp"
#include "device/cuda/cuda_lane.hpp"

namespace crosstalk::bench {
namespace {

#ifdef __CUDACC__
__global__ void wait_kernel(std::int64_t duration_ns) {
#ifdef __CUDA_ARCH__
  device::idle_until(device::clock_ns() + duration_ns);
#endif
}
#endif

void launch_wait([[maybe_unused]] const HandLoop& loop, [[maybe_unused]] cudaStream_t stream) {
#ifdef __CUDACC__
  wait_kernel<<<loop.blocks, 256, 0, stream>>>(loop.kernel.count());
#endif
}

}  // namespace

CuptiRecords::CuptiRecords() {
  const auto give = [](std::uint8_t** buffer, std::size_t* size, std::size_t* most) {
    *size = 1 << 22;
    *buffer = new std::uint8_t[*size];
    *most = 0;
  };
  const auto take = [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) {
    delete[] buffer;
  };
  if (cuptiActivityRegisterCallbacks(give, take) != CUPTI_SUCCESS ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS) {
    throw RunError("CUPTI refused to record kernels");
  }
}

CuptiRecords::~CuptiRecords() { cuptiFinalize(); }

LoopTimes time_hand_loop(const HandLoop& loop, int batches) {
  const auto gpu = device::open_device(device::Backend::cuda, 0);
  // Streams differ from each other by 1% or more, and this is the only one that the executor can share.
  const auto lane = gpu->make_lane({StreamKind::legacy});
  auto* stream = static_cast<cudaStream_t>(lane->native());
  const device::Buffer pinned = gpu->allocate(device::Memory::pinned, sizeof(std::uint32_t));
  auto& gate = *reinterpret_cast<std::uint32_t*>(pinned.get());
  std::vector<device::cuda::EventHandle> events((2 * static_cast<std::size_t>(loop.launches)) + 2);
  for (auto& event : events) CROSSTALK_CUDA_CALL(cudaEventCreate, event.out());
  launch_wait(loop, stream);
  lane->synchronize();
  std::optional<CuptiRecords> records;
  if (loop.timer == HandLoop::Timer::cupti) records.emplace();

  std::vector<double> on_device;
  std::vector<double> on_host;
  for (int batch = 0; batch < batches; ++batch) {
    device::store_shared(gate, 0U);
    if (loop.gated) lane->signal(std::array{device::FlagStep{device::FlagStep::Action::await, &gate, 1}});
    auto event = events.begin();
    cudaEventRecord((event++)->get(), stream);
    const std::int64_t began = now_ns();
    for (int i = 0; i < loop.launches; ++i) {
      if (loop.timer == HandLoop::Timer::event_pair) cudaEventRecord((event++)->get(), stream);
      launch_wait(loop, stream);
      if (loop.timer == HandLoop::Timer::event_pair) cudaEventRecord((event++)->get(), stream);
    }
    on_host.push_back(static_cast<double>(since(began).count()) / loop.launches);
    cudaEventRecord(event->get(), stream);
    device::store_shared(gate, 1U);
    lane->synchronize();
    float milliseconds = 0;
    CROSSTALK_CUDA_CALL(cudaEventElapsedTime, &milliseconds, events.front().get(), event->get());
    on_device.push_back(milliseconds * 1e6 / loop.launches);
  }
  CROSSTALK_CUDA_CALL(cudaGetLastError);
  return {median(on_device), median(on_host)};
}

}  // namespace crosstalk::bench
