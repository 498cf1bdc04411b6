#include "device/cuda/cuda_device.hpp"

#include <fmt/format.h>

#include <bit>
#include <optional>

#include "core/error.hpp"
#include "device/cuda/clock.hpp"
#include "device/cuda/cuda_lane.hpp"
#include "device/cuda/cupti.hpp"
#include "device/cuda/partitions.hpp"
#include "device/host_memory.hpp"

namespace crosstalk::device::cuda {
namespace {

Info read_info(int ordinal) {
  select_gpu(ordinal);
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    CROSSTALK_CUDA_CALL(cudaDeviceGetAttribute, &value, which, ordinal);
    return value;
  };
  return {.backend = Backend::cuda,
          .sms = attribute(cudaDevAttrMultiProcessorCount),
          .threads_per_sm = attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
          .cache_bytes = attribute(cudaDevAttrL2CacheSize),
          .is_host = false,
          .has_graphs = true,
          .reduces_fp8 = attribute(cudaDevAttrComputeCapabilityMajor) >= 9,
          .gemm_type = DataType::bf16,
          .slowest_flops = 2e11,
          .ordinal = ordinal};
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : info_(read_info(ordinal)), context_{ordinal} {
    clock_.emplace(*this, context_);
  }

  [[nodiscard]] const Info& info() const override { return info_; }

  void make_current() override { select_gpu(info_.ordinal); }

  Buffer allocate(Memory memory, std::int64_t bytes) override {
    if (memory == Memory::pageable) return map_host_memory(bytes);
    select_gpu(info_.ordinal);
    void* base = nullptr;
    if (memory == Memory::device) {
      CROSSTALK_CUDA_CALL(cudaMalloc, &base, static_cast<std::size_t>(bytes));
      return {static_cast<std::byte*>(base), cudaFree};
    }
    CROSSTALK_CUDA_CALL(cudaHostAlloc, &base, static_cast<std::size_t>(bytes),
                        cudaHostAllocPortable | cudaHostAllocMapped);
    return {static_cast<std::byte*>(base), cudaFreeHost};
  }

  std::int64_t free_bytes() override {
    select_gpu(info_.ordinal);
    std::size_t free = 0;
    std::size_t total = 0;
    CROSSTALK_CUDA_CALL(cudaMemGetInfo, &free, &total);
    return static_cast<std::int64_t>(free);
  }

  SharedHandle share(std::byte* base) override {
    select_gpu(info_.ordinal);
    cudaIpcMemHandle_t handle{};
    refuse_on_error(cudaIpcGetMemHandle(&handle, base), "cudaIpcGetMemHandle");
    return std::bit_cast<SharedHandle>(handle);
  }

  Buffer map(const SharedHandle& handle) override {
    select_gpu(info_.ordinal);
    void* base = nullptr;
    refuse_on_error(cudaIpcOpenMemHandle(&base, std::bit_cast<cudaIpcMemHandle_t>(handle),
                                         cudaIpcMemLazyEnablePeerAccess),
                    "cudaIpcOpenMemHandle");
    return {static_cast<std::byte*>(base), [ordinal = info_.ordinal](std::byte* mapped) {
              select_gpu(ordinal);
              cudaIpcCloseMemHandle(mapped);
            }};
  }

  void reach(Device& other) override {
    if (other.info().ordinal == info_.ordinal) return;
    select_gpu(info_.ordinal);
    const cudaError_t result = cudaDeviceEnablePeerAccess(other.info().ordinal, 0);
    cudaGetLastError();
    if (result != cudaErrorPeerAccessAlreadyEnabled) refuse_on_error(result, "cudaDeviceEnablePeerAccess");
  }

  std::unique_ptr<Lane> make_lane(const LaneOptions& options) override {
    select_gpu(info_.ordinal);
    if (options.stream != StreamKind::non_blocking) {
      if (options != LaneOptions{options.stream})
        throw Unsupported("a default stream has no priority or partition");
      cudaStream_t stream = options.stream == StreamKind::legacy ? cudaStreamLegacy : cudaStreamPerThread;
      return std::make_unique<CudaLane>(context_, stream, StreamHandle(), info_.sms);
    }
    int normal = 0;
    int high = 0;
    CROSSTALK_CUDA_CALL(cudaDeviceGetStreamPriorityRange, &normal, &high);
    const int priority = options.high_priority ? high : normal;
    Partitions::Stream stream{.sms = info_.sms};
    if (options.partition.units > 0) {
      stream = partitions().make_stream(options.partition, priority);
    } else {
      CROSSTALK_CUDA_CALL(cudaStreamCreateWithPriority, stream.handle.out(), cudaStreamNonBlocking, priority);
    }
    cudaStream_t raw = stream.handle.get();
    return std::make_unique<CudaLane>(context_, raw, std::move(stream.handle), stream.sms);
  }

  std::unique_ptr<Event> make_event(EventOptions options) override {
    return std::make_unique<CudaEvent>(context_, options);
  }

  int partition_units() override { return partitions().units(); }

  Graph capture(Lane& origin, const std::function<void()>& issue) override {
    auto& lane = static_cast<CudaLane&>(origin);
    CROSSTALK_CUDA_CALL(cudaStreamBeginCapture, lane.stream(), cudaStreamCaptureModeThreadLocal);
    context_.capturing = true;
    issue();
    context_.capturing = false;
    Handle<cudaGraph_t, cudaGraphDestroy> graph;
    CROSSTALK_CUDA_CALL(cudaStreamEndCapture, lane.stream(), graph.out());
    const auto ready = std::make_shared<Handle<cudaGraphExec_t, cudaGraphExecDestroy>>();
    CROSSTALK_CUDA_CALL(cudaGraphInstantiateWithFlags, ready->out(), graph.get(),
                        cudaGraphInstantiateFlagUseNodePriority);
    CROSSTALK_CUDA_CALL(cudaGraphUpload, ready->get(), lane.stream());
    lane.synchronize();
    return [ready, &lane] { CROSSTALK_CUDA_CALL(cudaGraphLaunch, ready->get(), lane.stream()); };
  }

  std::string gemm_library() override {
    const auto property = [](libraryPropertyType which) {
      int value = 0;
      check(blas().cublasGetProperty(which, &value), "cublasGetProperty");
      return value;
    };
    return fmt::format("cuBLAS {}.{}.{}", property(MAJOR_VERSION), property(MINOR_VERSION),
                       property(PATCH_LEVEL));
  }

  ClockReading read_clock() override { return clock_->read(); }
  std::unique_ptr<Profiler> make_profiler() override { return attach_cupti(); }

 private:
  /// For calls whose failure means that two devices cannot share memory, and leaves both usable.
  static void refuse_on_error(cudaError_t result, const char* call) {
    if (result == cudaSuccess) return;
    cudaGetLastError();
    throw Unsupported(fmt::format("{} failed: {}", call, cudaGetErrorString(result)));
  }

  Partitions& partitions() { return partitions_ ? *partitions_ : partitions_.emplace(info_.ordinal); }

  Info info_;
  Context context_;
  std::optional<Partitions> partitions_;
  std::optional<GpuClock> clock_;
};

}  // namespace

std::unique_ptr<Device> open(int ordinal) { return std::make_unique<CudaDevice>(ordinal); }

}  // namespace crosstalk::device::cuda
