#include "device/cuda/api.hpp"

#include <fmt/format.h>

#include "core/error.hpp"

namespace crosstalk::device::cuda {

void fail(cudaError_t result, const char* call) {
  cudaGetLastError();
  throw RunError(
      fmt::format("{} failed: {} ({})", call, cudaGetErrorString(result), cudaGetErrorName(result)));
}

void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  driver().cuGetErrorString(result, &text);
  throw RunError(fmt::format("{} failed: {}", call, text != nullptr ? text : "unknown error"));
}

void check(cublasStatus_t result, const char* call) {
  if (result != CUBLAS_STATUS_SUCCESS) {
    throw RunError(fmt::format("{} failed: {}", call, blas().cublasGetStatusString(result)));
  }
}

void select_gpu(int ordinal) {
  // This runs before every launch, and cudaSetDevice is not free. Libraries put back the GPU that they found.
  thread_local int current = -1;
  if (current == ordinal) return;
  CROSSTALK_CUDA_CALL(cudaSetDevice, ordinal);
  current = ordinal;
}

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

const Blas& blas() {
  static const Blas loaded;
  return loaded;
}

}  // namespace crosstalk::device::cuda
