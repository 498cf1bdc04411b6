#pragma once

#include <nccl.h>

#include <cstddef>

#include "core/shared_library.hpp"

namespace crosstalk::transport {

/// NCCL 2.19 or later, whichever the loader finds. Calls that came later are null where it lacks them;
/// their types are spelt out, since the header that we were built with may lack them too.
struct NcclApi {
  using Rooted = ncclResult_t(const void*, void*, std::size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t);
  using Rootless = ncclResult_t(const void*, void*, std::size_t, ncclDataType_t, ncclComm_t, cudaStream_t);
  using RegisterWindow = ncclResult_t(ncclComm_t, void*, std::size_t, void**, int);
  using DeregisterWindow = ncclResult_t(ncclComm_t, void*);

  SharedLibrary library{"libnccl.so.2"};
  CROSSTALK_IMPORT(ncclGetVersion);
  CROSSTALK_IMPORT(ncclGetErrorString);
  CROSSTALK_IMPORT(ncclGetLastError);
  CROSSTALK_IMPORT(ncclGetUniqueId);
  CROSSTALK_IMPORT(ncclCommInitRankConfig);
  CROSSTALK_IMPORT(ncclCommDestroy);
  CROSSTALK_IMPORT(ncclCommGetAsyncError);
  CROSSTALK_IMPORT(ncclCommRegister);
  CROSSTALK_IMPORT(ncclCommDeregister);
  CROSSTALK_IMPORT(ncclMemAlloc);
  CROSSTALK_IMPORT(ncclMemFree);
  CROSSTALK_IMPORT(ncclGroupStart);
  CROSSTALK_IMPORT(ncclGroupEnd);
  CROSSTALK_IMPORT(ncclRedOpCreatePreMulSum);
  CROSSTALK_IMPORT(ncclRedOpDestroy);
  CROSSTALK_IMPORT(ncclAllReduce);
  CROSSTALK_IMPORT(ncclReduce);
  CROSSTALK_IMPORT(ncclReduceScatter);
  CROSSTALK_IMPORT(ncclAllGather);
  CROSSTALK_IMPORT(ncclBroadcast);
  CROSSTALK_IMPORT(ncclSend);
  CROSSTALK_IMPORT(ncclRecv);
  Rootless* alltoall = library.find<Rootless>("ncclAlltoAll");
  Rooted* gather = library.find<Rooted>("ncclGather");
  Rooted* scatter = library.find<Rooted>("ncclScatter");
  RegisterWindow* register_window = library.find<RegisterWindow>("ncclCommWindowRegister");
  DeregisterWindow* deregister_window = library.find<DeregisterWindow>("ncclCommWindowDeregister");

  [[nodiscard]] int version() const;
  /// Throws Unsupported, naming the feature, if NCCL is older than major.minor.
  void require(int major, int minor, const char* feature) const;
  /// Throws RunError naming the call.
  void check(ncclResult_t result, const char* call) const;
};

/// Throws Unsupported if the library cannot be loaded.
const NcclApi& nccl_api();

#define CROSSTALK_NCCL_CALL(function, ...) nccl_api().check(nccl_api().function(__VA_ARGS__), #function)

}  // namespace crosstalk::transport
