#include "device/cuda/cuda_lane.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/error.hpp"

namespace crosstalk::device::cuda {
namespace {

std::int64_t elapsed_ns(cudaEvent_t from, cudaEvent_t to) {
  float milliseconds = 0;
  CROSSTALK_CUDA_CALL(cudaEventElapsedTime, &milliseconds, from, to);
  return std::llround(static_cast<double>(milliseconds) * 1e6);
}

CUstreamBatchMemOpParams memory_operation(const FlagStep& step) {
  CUstreamBatchMemOpParams operation{};
  const auto address = reinterpret_cast<CUdeviceptr>(step.flag);
  if (step.action == FlagStep::Action::set) {
    operation.writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    operation.writeValue.address = address;
    operation.writeValue.value = step.value;
  } else {
    operation.waitValue.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
    operation.waitValue.address = address;
    operation.waitValue.value = step.value;
    operation.waitValue.flags = CU_STREAM_WAIT_VALUE_EQ;
  }
  return operation;
}

}  // namespace

CudaEvent::CudaEvent(const Context& context, EventOptions options)
    : context_(context), timed_(options.timed) {
  select_gpu(context.ordinal);
  const unsigned flags =
      (options.timed ? 0U : cudaEventDisableTiming) | (options.blocking ? cudaEventBlockingSync : 0U);
  CROSSTALK_CUDA_CALL(cudaEventCreateWithFlags, event_.out(), flags);
}

bool CudaEvent::done() {
  const cudaError_t result = cudaEventQuery(get());
  if (result != cudaErrorNotReady) check(result, "cudaEventQuery");
  return result == cudaSuccess;
}

void CudaEvent::wait() { CROSSTALK_CUDA_CALL(cudaEventSynchronize, get()); }
std::int64_t CudaEvent::time_ns() { return context_.anchor_ns + elapsed_ns(context_.anchor, get()); }
std::int64_t CudaEvent::ns_since(Event& earlier) {
  return elapsed_ns(static_cast<CudaEvent&>(earlier).get(), get());
}

CudaLane::CudaLane(const Context& context, cudaStream_t stream, StreamHandle owned, int sms)
    : context_(context), stream_(stream), owned_(std::move(owned)), sms_(sms) {}

/// Loads both forms of a kernel at its first use, so that a trial run covers the traced ones too.
CUfunction CudaLane::function_of(const Kernel& kernel, bool stamped) {
  auto found = std::ranges::find(loaded_, kernel.gpu_entry, &Loaded::entry);
  if (found == loaded_.end()) {
    const auto load = [](const void* entry) {
      cudaFuncAttributes unused{};
      cudaFunction_t function = nullptr;
      CROSSTALK_CUDA_CALL(cudaFuncGetAttributes, &unused, entry);
      CROSSTALK_CUDA_CALL(cudaGetFuncBySymbol, &function, entry);
      return function;
    };
    found = loaded_.insert(found, {kernel.gpu_entry, load(kernel.gpu_entry), load(kernel.stamped_gpu_entry)});
  }
  return stamped ? found->stamped : found->plain;
}

void CudaLane::launch(const Kernel& kernel, Stamps stamps) {
  // The driver's call is 0.15 us quicker than the runtime's, which pays for the executor's own work.
  std::array<void*, 2> arguments{const_cast<void*>(kernel.body), &stamps};
  cudaStream_t target = stream();
  check(driver().cuLaunchKernel(
            function_of(kernel, stamps.whole != nullptr), static_cast<unsigned>(kernel.grid.blocks), 1, 1,
            static_cast<unsigned>(kernel.grid.threads), 1, 1, 0, target, arguments.data(), nullptr),
        "cuLaunchKernel");
}

void CudaLane::copy(void* to, const void* from, std::int64_t bytes) {
  CROSSTALK_CUDA_CALL(cudaMemcpyAsync, to, from, static_cast<std::size_t>(bytes), cudaMemcpyDefault,
                      stream());
}

cublasStatus_t CudaLane::destroy_blas(cublasHandle_t handle) { return blas().cublasDestroy_v2(handle); }

cublasHandle_t CudaLane::blas_handle() {
  if (blas_) return blas_.get();
  // With a workspace of its own, cuBLAS allocates nothing later, in a graph or behind a gate.
  constexpr std::size_t workspace_bytes = 32 << 20;
  CROSSTALK_CUDA_CALL(cudaMalloc, workspace_.out(), workspace_bytes);
  check(blas().cublasCreate_v2(blas_.out()), "cublasCreate");
  check(blas().cublasSetStream_v2(blas_.get(), stream_), "cublasSetStream");
  check(blas().cublasSetWorkspace_v2(blas_.get(), workspace_.get(), workspace_bytes), "cublasSetWorkspace");
  check(blas().cublasSetSmCountTarget(blas_.get(), sms_), "cublasSetSmCountTarget");
  return blas_.get();
}

void CudaLane::multiply(const Gemm& gemm) {
  select_gpu(context_.ordinal);
  cudaDataType type = CUDA_R_32F;
  if (gemm.type != DataType::f32) type = gemm.type == DataType::f16 ? CUDA_R_16F : CUDA_R_16BF;
  const float one = 1;
  const float zero = 0;
  check(
      blas().gemm(blas_handle(), CUBLAS_OP_T, CUBLAS_OP_N, gemm.m, gemm.n, gemm.k, &one, gemm.a, type, gemm.k,
                  gemm.b, type, gemm.k, &zero, gemm.c, type, gemm.m, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
      "cublasGemmEx");
}

void CudaLane::record(Event& event) {
  const auto& ours = static_cast<CudaEvent&>(event);
  // In a capture a plain event is only an edge of the graph, and takes no time stamp.
  const unsigned flags =
      context_.capturing && ours.timed() ? cudaEventRecordExternal : cudaEventRecordDefault;
  CROSSTALK_CUDA_CALL(cudaEventRecordWithFlags, ours.get(), stream(), flags);
}

void CudaLane::wait(Event& event) {
  CROSSTALK_CUDA_CALL(cudaStreamWaitEvent, stream(), static_cast<CudaEvent&>(event).get(), 0);
}

void CudaLane::signal(std::span<const FlagStep> steps) {
  std::array<CUstreamBatchMemOpParams, 32> batch;
  while (!steps.empty()) {
    const std::size_t count = std::min(steps.size(), batch.size());
    std::ranges::transform(steps.first(count), batch.begin(), memory_operation);
    check(driver().cuStreamBatchMemOp_v2(stream(), static_cast<unsigned>(count), batch.data(), 0),
          "cuStreamBatchMemOp");
    steps = steps.subspan(count);
  }
}

void CudaLane::call(const std::function<void()>& function, bool spinning) {
  const cudaHostFn_t run = [](void* data) { (*static_cast<const std::function<void()>*>(data))(); };
  void* data = const_cast<std::function<void()>*>(&function);
  if (!spinning) {
    CROSSTALK_CUDA_CALL(cudaLaunchHostFunc, stream(), run, data);
    return;
  }
#if CUDART_VERSION >= 13020
  int version = 0;
  CROSSTALK_CUDA_CALL(cudaDriverGetVersion, &version);
  if (version >= 13020) {
    CROSSTALK_CUDA_CALL(cudaLaunchHostFunc_v2, stream(), run, data, cudaHostTaskSpinWait);
    return;
  }
#endif
  throw Unsupported("spinning host functions need a toolkit and driver of CUDA 13.2 or later");
}

void CudaLane::synchronize() { CROSSTALK_CUDA_CALL(cudaStreamSynchronize, stream()); }

}  // namespace crosstalk::device::cuda
