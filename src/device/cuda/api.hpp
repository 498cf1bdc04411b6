#pragma once

// The CUDA runtime is linked statically. The driver and cuBLAS are loaded when first used.

#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "core/shared_library.hpp"

namespace crosstalk::device::cuda {

[[noreturn]] void fail(cudaError_t result, const char* call);

/// These throw RunError naming the call.
inline void check(cudaError_t result, const char* call) {
  if (result != cudaSuccess) fail(result, call);
}
void check(CUresult result, const char* call);
void check(cublasStatus_t result, const char* call);

#define CROSSTALK_CUDA_CALL(function, ...) ::crosstalk::device::cuda::check(function(__VA_ARGS__), #function)

/// Makes the GPU current on this thread.
void select_gpu(int ordinal);

struct Driver {
  SharedLibrary library{"libcuda.so.1"};
  CROSSTALK_IMPORT(cuGetErrorString);
  CROSSTALK_IMPORT(cuDeviceGet);
  CROSSTALK_IMPORT(cuLaunchKernel);
  CROSSTALK_IMPORT(cuStreamBatchMemOp_v2);
#if CUDA_VERSION >= 12050
  CROSSTALK_IMPORT_OPTIONAL(cuDeviceGetDevResource);
  CROSSTALK_IMPORT_OPTIONAL(cuDevSmResourceSplitByCount);
  CROSSTALK_IMPORT_OPTIONAL(cuDevResourceGenerateDesc);
  CROSSTALK_IMPORT_OPTIONAL(cuGreenCtxCreate);
  CROSSTALK_IMPORT_OPTIONAL(cuGreenCtxDestroy);
  CROSSTALK_IMPORT_OPTIONAL(cuGreenCtxStreamCreate);
#endif
};
const Driver& driver();

struct Blas {
  // cublasGemmEx is overloaded in C++, so its type is spelt out.
  using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                                const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  SharedLibrary library{"libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)};
  CROSSTALK_IMPORT(cublasCreate_v2);
  CROSSTALK_IMPORT(cublasDestroy_v2);
  CROSSTALK_IMPORT(cublasSetStream_v2);
  CROSSTALK_IMPORT(cublasSetWorkspace_v2);
  CROSSTALK_IMPORT(cublasSetSmCountTarget);
  CROSSTALK_IMPORT(cublasGetStatusString);
  CROSSTALK_IMPORT(cublasGetProperty);
  GemmEx* gemm = library.get<GemmEx>("cublasGemmEx");
};
const Blas& blas();

}  // namespace crosstalk::device::cuda
