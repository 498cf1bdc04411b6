#include "transport/nccl/nccl.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "core/error.hpp"
#include "device/cuda/api.hpp"
#include "transport/nccl/api.hpp"
#include "transport/nccl/nccl_channel.hpp"

namespace crosstalk::transport {
namespace {

/// Gives a variable a value, unless that is empty, until the end of the scope.
class ScopedVariable : Pinned {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(value.empty() ? nullptr : name) {
    if (name_ == nullptr) return;
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() {
    if (name_ != nullptr) old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_);
  }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

ncclResult_t destroy_communicator(ncclComm_t comm) { return nccl_api().ncclCommDestroy(comm); }

/// The environment wins over a communicator's settings, without a word.
void refuse_override(bool wanted, const char* variable) {
  if (wanted && std::getenv(variable) != nullptr) {
    throw Unsupported(fmt::format("{} is set, and would override the scenario; unset it", variable));
  }
}

ncclConfig_t configure(const NcclOptions& options) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  if (options.max_ctas > 0) {
    config.minCTAs = 1;
    config.maxCTAs = options.max_ctas;
  }
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
  if (options.cta_policy != 0) config.CTAPolicy = options.cta_policy;
  config.nvlinkCentricSched = 1;  // as in nccl-tests
#else
  if (options.cta_policy != 0) throw Unsupported("a CTA policy needs a build against NCCL 2.28 or later");
#endif
  return config;
}

class LoadedNccl final : public Nccl {
 public:
  LoadedNccl(Groups& groups, bool concurrent) : groups_(groups) {
    if (concurrent) setenv("NCCL_LAUNCH_ORDER_IMPLICIT", "1", 0);
    if (api_.version() >= NCCL_VERSION(2, 27, 0)) setenv("NCCL_PROFILER_PLUGIN", "STATIC_PLUGIN", 0);
  }

  ~LoadedNccl() override { free_all(); }

  device::Buffer allocate(device::Device& device, std::int64_t bytes) override {
    device::cuda::select_gpu(device.info().ordinal);
    void* base = nullptr;
    CROSSTALK_NCCL_CALL(ncclMemAlloc, &base, static_cast<std::size_t>(bytes));
    return {static_cast<std::byte*>(base), api_.ncclMemFree};
  }

  std::unique_ptr<TransferChannel> open(const Transfer& transfer, const Route& route, const Buffers& buffers,
                                        const std::vector<device::Device*>& devices, int local) override {
    if (route.nccl.cta_policy != 0) api_.require(2, 28, "a CTA policy");
    refuse_override(route.nccl.max_ctas > 0, "NCCL_MAX_CTAS");
    refuse_override(route.nccl.max_ctas > 0, "NCCL_MIN_CTAS");
    refuse_override(route.nccl.cta_policy != 0, "NCCL_CTA_POLICY");
    return open_nccl_channel(
        transfer, route, buffers, [this, &transfer, &route, devices, local, config = configure(route.nccl)] {
          return communicators(route, config, devices, transfer.size(), transfer.me - local)[local].get();
        });
  }

  void require_launch_order() const override {
    api_.require(2, 26, "running several communicators at once without the risk of deadlock");
    const char* ordered = std::getenv("NCCL_LAUNCH_ORDER_IMPLICIT");
    if (ordered == nullptr || std::string_view(ordered) != "1") {
      throw Unsupported("several communicators at once can deadlock unless NCCL_LAUNCH_ORDER_IMPLICIT is 1");
    }
  }

  bool trim() override {
    // Each holds hundreds of megabytes of the device, and threads.
    constexpr std::size_t most_kept = 6;
    if (made_.size() <= most_kept) return false;
    free_all();
    return true;
  }

 private:
  using Communicators = std::vector<Handle<ncclComm_t, destroy_communicator>>;

  /// NCCL waits up to half a second for a thread of each communicator to wake. In a group, from 2.22, those
  /// waits overlap.
  void free_all() {
    api_.ncclGroupStart();
    made_.clear();
    api_.ncclGroupEnd();
  }

  /// One for each device of this rank, of which the first is member `first` of `size`.
  Communicators& communicators(const Route& route, ncclConfig_t config,
                               const std::vector<device::Device*>& devices, int size, int first) {
    Communicators& made =
        made_[{route.split.rule, route.split.operand, route.lane, devices.size(), route.nccl}];
    if (!made.empty()) return made;
    ncclUniqueId id{};
    if (first == 0) CROSSTALK_NCCL_CALL(ncclGetUniqueId, &id);
    CROSSTALK_MPI_CALL(MPI_Bcast, &id, sizeof id, MPI_BYTE, 0, groups_.get(route.split, Groups::control));
    // NCCL reads these two afresh for each communicator.
    const ScopedVariable algorithm("NCCL_ALGO", route.nccl.algorithm);
    const ScopedVariable protocol("NCCL_PROTO", route.nccl.protocol);
    made.resize(devices.size());
    api_.check(api_.ncclGroupStart(), "ncclGroupStart");
    for (int i = 0; i < std::ssize(devices); ++i) {
      device::cuda::select_gpu(devices[i]->info().ordinal);
      CROSSTALK_NCCL_CALL(ncclCommInitRankConfig, made[i].out(), size, id, first + i, &config);
    }
    api_.check(api_.ncclGroupEnd(), "ncclCommInitRankConfig");
    return made;
  }

  const NcclApi& api_ = nccl_api();
  Groups& groups_;
  std::map<std::tuple<Split::Rule, int, int, std::size_t, NcclOptions>, Communicators> made_;
};

}  // namespace

std::unique_ptr<Nccl> load_nccl(Groups& groups, bool concurrent) {
  return std::make_unique<LoadedNccl>(groups, concurrent);
}

}  // namespace crosstalk::transport
