#include "device/cpu/cpu_device.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <system_error>

#include "core/error.hpp"
#include "core/units.hpp"
#include "device/cpu/cpu_lane.hpp"
#include "device/host_memory.hpp"

namespace crosstalk::device::cpu {
namespace {

using MemoryFile = Handle<int, close, -1>;

/// Device memory is an anonymous file, which other ranks open through /proc. Unlike a file in /dev/shm it has
/// no size limit of its own, and nothing is left behind when the job is killed.
struct Exported {
  pid_t process = 0;
  int file = 0;
  std::int64_t bytes = 0;
};

class CpuDevice final : public Device {
 public:
  CpuDevice() {
    if (const char* jitter = std::getenv("CROSSTALK_CPU_JITTER")) jitter_ = parse_duration(jitter);
  }

  [[nodiscard]] const Info& info() const override { return info_; }

  void make_current() override {}

  Buffer allocate(Memory memory, std::int64_t bytes) override {
    if (memory != Memory::device) return map_host_memory(bytes);
    const auto file = std::make_shared<MemoryFile>(memfd_create("crosstalk", MFD_CLOEXEC));
    if (!*file || ftruncate(file->get(), bytes) != 0) {
      throw RunError(fmt::format("cannot make {} of shared memory: {}", format_size(bytes),
                                 std::generic_category().message(errno)));
    }
    Buffer mapped = map_host_memory(bytes, file->get());
    const std::scoped_lock lock(mutex_);
    exported_[mapped.get()] = {getpid(), file->get(), bytes};
    return {mapped.release(), [this, file, unmap = mapped.get_deleter()](std::byte* base) {
              const std::scoped_lock freeing(mutex_);
              exported_.erase(base);
              unmap(base);
              file->reset();
            }};
  }

  std::int64_t free_bytes() override { return free_host_bytes(); }

  SharedHandle share(std::byte* base) override {
    const std::scoped_lock lock(mutex_);
    SharedHandle handle{};
    std::memcpy(handle.data(), &exported_.at(base), sizeof(Exported));
    return handle;
  }

  Buffer map(const SharedHandle& handle) override {
    Exported exported;
    std::memcpy(static_cast<void*>(&exported), handle.data(), sizeof exported);
    const std::string path = fmt::format("/proc/{}/fd/{}", exported.process, exported.file);
    const MemoryFile file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file)
      throw Unsupported(fmt::format("cannot open {}: {}", path, std::generic_category().message(errno)));
    return map_host_memory(exported.bytes, file.get());
  }

  void reach(Device& /*other*/) override {}

  std::unique_ptr<Lane> make_lane(const LaneOptions& options) override {
    if (options.stream != StreamKind::non_blocking) throw Unsupported("default streams are a CUDA feature");
    return start_lane(jitter_);
  }

  std::unique_ptr<Event> make_event(EventOptions /*options*/) override { return create_event(); }
  int partition_units() override { throw Unsupported("SM partitions are a CUDA feature"); }

  Graph capture(Lane& /*origin*/, const std::function<void()>& /*issue*/) override {
    throw Unsupported("graphs are a CUDA feature");
  }

  std::string gemm_library() override { return "built in"; }

  ClockReading read_clock() override {
    const std::int64_t now = now_ns();
    return {now, now};
  }

  std::unique_ptr<Profiler> make_profiler() override { throw Unsupported("CUPTI is a CUDA feature"); }

 private:
  Info info_{.cache_bytes = 1 << 20, .slowest_flops = 2e8};
  Duration jitter_{};
  std::mutex mutex_;
  std::map<std::byte*, Exported> exported_;
};

}  // namespace

std::unique_ptr<Device> open() { return std::make_unique<CpuDevice>(); }

}  // namespace crosstalk::device::cpu
