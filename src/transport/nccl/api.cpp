#include "transport/nccl/api.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/nccl_version.hpp"
#include "transport/nccl/nccl.hpp"

namespace crosstalk::transport {

int NcclApi::version() const {
  int code = 0;
  check(ncclGetVersion(&code), "ncclGetVersion");
  return code;
}

void NcclApi::require(int major, int minor, const char* feature) const {
  if (version() >= NCCL_VERSION(major, minor, 0)) return;
  throw Unsupported(fmt::format("{} needs NCCL {}.{}, and this is {}", feature, major, minor,
                                nccl_version_text(version())));
}

void NcclApi::check(ncclResult_t result, const char* call) const {
  if (result == ncclSuccess) return;
  throw RunError(
      fmt::format("{} failed: {}. {}", call, ncclGetErrorString(result), ncclGetLastError(nullptr)));
}

const NcclApi& nccl_api() try {
  static const NcclApi loaded = [] {
    NcclApi api;
    // NCCL copies its configuration files into the environment in its first real call. An empty group is one,
    // so the settings are there before any are recorded, checked or replaced for a while.
    api.ncclGroupStart();
    api.ncclGroupEnd();
    return api;
  }();
  return loaded;
} catch (const RunError& error) {
  throw Unsupported(error.what());
}

Detail nccl_version() try {
  return {{"nccl", nccl_version_text(nccl_api().version())}};
} catch (const Unsupported&) {
  return {};
}

}  // namespace crosstalk::transport
