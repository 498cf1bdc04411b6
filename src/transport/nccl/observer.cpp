#include "transport/nccl/observer.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "core/collectives.hpp"

namespace crosstalk::transport {

/// The layout of version 4 of the plugin interface's event, when it is a collective.
struct CollectiveEvent {
  std::uint8_t type;
  void* parent;
  int rank;
  std::uint64_t sequence;
  const char* function;
  const void* send;
  void* receive;
  std::size_t count;
  int root;
  const char* data_type;
  std::uint8_t channels;
  std::uint8_t warps;
  const char* algorithm;
  const char* protocol;
};

namespace {

constexpr int collective_events = 1 << 1;
constexpr int message_events = 1 << 2;

/// NCCL has one plugin, and one mask of wanted events, per process.
struct Observer {
  std::mutex mutex;
  int* mask = nullptr;
  Detail seen;

  void subscribe(int events) const {
    if (mask != nullptr) std::atomic_ref(*mask).store(events);
  }
};

Observer& observer() {
  static Observer instance;
  return instance;
}

int attach(void** context, int* mask, const char* /*name*/, std::uint64_t /*hash*/, int /*nodes*/,
           int /*ranks*/, int /*rank*/, void* /*logger*/) {
  const std::scoped_lock lock(observer().mutex);
  observer().mask = mask;
  *context = &observer();
  return 0;
}

int start_event(void* /*context*/, void** handle, const CollectiveEvent* event) {
  *handle = nullptr;
  const std::scoped_lock lock(observer().mutex);
  if (event->type == message_events) observer().seen = {{"algorithm", std::string(by_messages)}};
  if (event->type != collective_events) return 0;
  observer().seen = {{"algorithm", event->algorithm},
                     {"protocol", event->protocol},
                     {"channels", std::to_string(event->channels)}};
  return 0;
}

int ignore_handle(void* /*handle*/) { return 0; }
int ignore_state(void* /*handle*/, int /*state*/, void* /*arguments*/) { return 0; }

}  // namespace

struct ProfilerPlugin {
  const char* name;
  decltype(&attach) init;
  decltype(&start_event) start;
  decltype(&ignore_handle) stop;
  decltype(&ignore_state) record_state;
  decltype(&ignore_handle) finalize;
};
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const ProfilerPlugin ncclProfiler_v4{"crosstalk",   attach,       start_event,
                                                ignore_handle, ignore_state, ignore_handle};

void begin_observing_nccl() {
  const std::scoped_lock lock(observer().mutex);
  observer().seen.clear();
  observer().subscribe(collective_events | message_events);
}

Detail end_observing_nccl() {
  const std::scoped_lock lock(observer().mutex);
  observer().subscribe(0);
  return observer().seen;
}

}  // namespace crosstalk::transport
