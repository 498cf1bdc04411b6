#include "device/cuda/cupti.hpp"

#include <cupti.h>
#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <unordered_map>

#include "core/error.hpp"
#include "device/cuda/api.hpp"

namespace crosstalk::device::cuda {
namespace {

struct Cupti {
  SharedLibrary library{fmt::format("libcupti.so.{}", CUDART_VERSION / 1000)};
  CROSSTALK_IMPORT(cuptiSubscribe);
  CROSSTALK_IMPORT(cuptiUnsubscribe);
  CROSSTALK_IMPORT(cuptiFinalize);
  CROSSTALK_IMPORT(cuptiGetResultString);
  CROSSTALK_IMPORT(cuptiActivityRegisterCallbacks);
  CROSSTALK_IMPORT(cuptiActivityRegisterTimestampCallback);
  CROSSTALK_IMPORT(cuptiActivityEnable);
  CROSSTALK_IMPORT(cuptiActivityDisable);
  CROSSTALK_IMPORT(cuptiActivityFlushAll);
  CROSSTALK_IMPORT(cuptiActivityGetNextRecord);
  CROSSTALK_IMPORT(cuptiActivityPushExternalCorrelationId);
  CROSSTALK_IMPORT(cuptiActivityPopExternalCorrelationId);

  // CUPTI's callbacks carry no pointer of ours, so what they collect lives here, once per process.
  std::mutex mutex;
  std::unordered_map<std::uint32_t, std::uint64_t> tag_of_call;
  std::vector<Profiler::Record> work;  // tagged with the id of the call that issued it

  void check(CUptiResult result, const char* call) const {
    if (result == CUPTI_SUCCESS) return;
    const char* text = "unknown error";
    cuptiGetResultString(result, &text);
    throw RunError(fmt::format("{} failed: {}", call, text));
  }

  /// Later versions of a record keep these fields where they are.
  template <class Activity>
  void keep(const CUpti_Activity* record) {
    const auto& activity = *reinterpret_cast<const Activity*>(record);
    work.push_back({activity.correlationId, static_cast<std::int64_t>(activity.start),
                    static_cast<std::int64_t>(activity.end)});
  }
};

Cupti& cupti() try {
  static Cupti loaded;
  return loaded;
} catch (const RunError& error) {
  throw Unsupported(error.what());
}

void give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *size = 1 << 20;
  *buffer = new std::uint8_t[*size];
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
                 std::size_t used) {
  Cupti& api = cupti();
  const std::scoped_lock lock(api.mutex);
  for (CUpti_Activity* record = nullptr;
       api.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) api.keep<CUpti_ActivityKernel9>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) api.keep<CUpti_ActivityMemcpy5>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) api.keep<CUpti_ActivityMemcpyPtoP4>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
      const auto& link = *reinterpret_cast<const CUpti_ActivityExternalCorrelation*>(record);
      api.tag_of_call[link.correlationId] = link.externalId;
    }
  }
  delete[] buffer;
}

/// Tags reach the device's records only through records of the calls.
constexpr std::array activity_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    CUPTI_ACTIVITY_KIND_MEMCPY,
                                    CUPTI_ACTIVITY_KIND_MEMCPY2,
                                    CUPTI_ACTIVITY_KIND_RUNTIME,
                                    CUPTI_ACTIVITY_KIND_DRIVER,
                                    CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION};

class CuptiProfiler final : public Profiler {
 public:
  CuptiProfiler() {
    const CUpti_CallbackFunc ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
    const CUptiResult result = api_.cuptiSubscribe(&subscriber_, ignore, nullptr);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
      throw Unsupported(
          "a profiler, debugger or sanitizer already holds CUPTI; run without it, or choose another timer");
    }
    api_.check(result, "cuptiSubscribe");
    api_.check(
        api_.cuptiActivityRegisterTimestampCallback([] { return static_cast<std::uint64_t>(now_ns()); }),
        "cuptiActivityRegisterTimestampCallback");
    api_.check(api_.cuptiActivityRegisterCallbacks(give_buffer, take_buffer),
               "cuptiActivityRegisterCallbacks");
  }

  /// While CUPTI is attached every call is slower, which must not reach later points.
  ~CuptiProfiler() override {
    api_.cuptiUnsubscribe(subscriber_);
    api_.cuptiFinalize();
  }

  void start() override {
    for (const auto kind : activity_kinds) api_.check(api_.cuptiActivityEnable(kind), "cuptiActivityEnable");
  }

  void begin_tag(std::uint64_t tag) override {
    api_.cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, tag);
  }

  void end_tag() override {
    std::uint64_t tag = 0;
    api_.cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, &tag);
  }

  std::vector<Record> stop() override {
    for (const auto kind : activity_kinds)
      api_.check(api_.cuptiActivityDisable(kind), "cuptiActivityDisable");
    api_.check(api_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "cuptiActivityFlushAll");
    const std::scoped_lock lock(api_.mutex);
    std::vector<Record> tagged;
    for (const Record& record : api_.work) {
      const auto tag = api_.tag_of_call.find(static_cast<std::uint32_t>(record.tag));
      if (tag != api_.tag_of_call.end() && record.end_ns != 0)
        tagged.push_back({tag->second, record.start_ns, record.end_ns});
    }
    api_.work.clear();
    api_.tag_of_call.clear();
    return tagged;
  }

 private:
  Cupti& api_ = cupti();
  CUpti_SubscriberHandle subscriber_ = nullptr;
};

}  // namespace

std::unique_ptr<Profiler> attach_cupti() { return std::make_unique<CuptiProfiler>(); }

}  // namespace crosstalk::device::cuda
