#include "device/cuda/partitions.hpp"

#include <fmt/format.h>

#include <map>
#include <vector>

#include "core/error.hpp"

namespace crosstalk::device::cuda {
namespace {

constexpr const char* partitions_too_new = "SM partitions need a toolkit and driver of CUDA 12.5 or later";

}  // namespace

#if CUDA_VERSION >= 12050

namespace {

CUresult destroy_green_context(CUgreenCtx context) { return driver().cuGreenCtxDestroy(context); }

/// Drivers refuse partitions under some modes of sharing; that leaves the GPU usable.
void check_partitioning(CUresult result, const char* call) try {
  check(result, call);
} catch (const RunError& error) {
  throw Unsupported(fmt::format("this GPU cannot be partitioned so: {}", error.what()));
}

}  // namespace

struct Partitions::State {
  CUdevice gpu = 0;
  std::vector<CUdevResource> units;
  CUdevResource leftovers{};
  std::map<Partition, Handle<CUgreenCtx, destroy_green_context>> contexts;
};

Partitions::Partitions(int ordinal) : state_(std::make_unique<State>()) {
  if (driver().cuGreenCtxStreamCreate == nullptr) throw Unsupported(partitions_too_new);
  select_gpu(ordinal);
  check(driver().cuDeviceGet(&state_->gpu, ordinal), "cuDeviceGet");
  CUdevResource all{};
  check_partitioning(driver().cuDeviceGetDevResource(state_->gpu, &all, CU_DEV_RESOURCE_TYPE_SM),
                     "cuDeviceGetDevResource");
  unsigned count = all.sm.smCount / Partition::sms_per_unit;
  state_->units.resize(count);
  check_partitioning(driver().cuDevSmResourceSplitByCount(state_->units.data(), &count, &all,
                                                          &state_->leftovers, 0, Partition::sms_per_unit),
                     "cuDevSmResourceSplitByCount");
  state_->units.resize(count);
}

int Partitions::units() const { return static_cast<int>(state_->units.size()); }

Partitions::Stream Partitions::make_stream(Partition partition, int priority) {
  const auto first = state_->units.begin() + partition.first;
  std::vector<CUdevResource> resources(first, first + partition.units);
  if (partition.leftovers && state_->leftovers.sm.smCount > 0) resources.push_back(state_->leftovers);
  auto& context = state_->contexts[partition];
  if (!context) {
    CUdevResourceDesc description = nullptr;
    check_partitioning(driver().cuDevResourceGenerateDesc(&description, resources.data(),
                                                          static_cast<unsigned>(resources.size())),
                       "cuDevResourceGenerateDesc");
    check_partitioning(
        driver().cuGreenCtxCreate(context.out(), description, state_->gpu, CU_GREEN_CTX_DEFAULT_STREAM),
        "cuGreenCtxCreate");
  }
  Stream stream;
  check(driver().cuGreenCtxStreamCreate(stream.handle.out(), context.get(), CU_STREAM_NON_BLOCKING, priority),
        "cuGreenCtxStreamCreate");
  for (const CUdevResource& resource : resources) stream.sms += static_cast<int>(resource.sm.smCount);
  return stream;
}

#else

struct Partitions::State {};
Partitions::Partitions(int /*ordinal*/) { throw Unsupported(partitions_too_new); }
int Partitions::units() const { return 0; }
Partitions::Stream Partitions::make_stream(Partition /*partition*/, int /*priority*/) { return {}; }

#endif

Partitions::~Partitions() = default;

}  // namespace crosstalk::device::cuda
