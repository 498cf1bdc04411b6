// Stands in for libnvidia-ml.so.1. It spells the layouts and numbers of nvml.h again, without our
// declarations, so that a slip in those shows. Its GPUs:
//   GPU-hopper   18 links to a switch, one of them down; per-link error fields; PCIe 5 at half its width
//   GPU-ampere   4 links to GPU-twin; totals of link errors; idle
//   GPU-twin, GPU-plain   answer next to nothing
// Cumulative fields grow by their id with every reading.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <string_view>

// NOLINTBEGIN: the names, raw pointers and state of a C library
namespace {

constexpr int not_supported = 3;
constexpr int not_found = 6;

struct Gpu {
  std::string_view uuid;
  unsigned bus;
  std::map<std::pair<unsigned, unsigned>, unsigned long long> readings = {};
};
std::array<Gpu, 4> gpus{
    {{"GPU-hopper", 0x10}, {"GPU-ampere", 0x20}, {"GPU-twin", 0x30}, {"GPU-plain", 0x40}}};
bool hopper(const Gpu* gpu) { return gpu == &gpus[0]; }
bool ampere(const Gpu* gpu) { return gpu == &gpus[1]; }

struct FieldValue {
  unsigned fieldId, scopeId;
  long long timestamp, latencyUsec;
  int valueType, nvmlReturn;
  union {
    unsigned uiVal;
    unsigned long long ullVal;
  } value;
};
struct PciInfo {
  char busIdLegacy[16];
  unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
  char busId[32];
};
struct ProcessInfo {
  unsigned pid;
  unsigned long long usedGpuMemory;
  unsigned gpuInstanceId, computeInstanceId;
};

int answer(bool known, unsigned* out, unsigned value) {
  if (known) *out = value;
  return known ? 0 : not_supported;
}

int answer(char* out, unsigned length, std::string_view text) {
  if (text.size() >= length) return 7;
  std::strcpy(out, std::string(text).c_str());
  return 0;
}

void fill(Gpu* gpu, FieldValue& field) {
  const unsigned id = field.fieldId;
  const bool cumulative =
      hopper(gpu)
          ? id == 3 || id == 74 || id == 75 || id == 94 || id == 270 || id == 271 || (id >= 161 && id <= 163)
          : ampere(gpu) && (id == 38 || id == 45 || id == 52 || id == 59 || id == 161);
  if (cumulative) {
    const unsigned long long reading = ++gpu->readings[{id, field.scopeId}];
    field.valueType = 3;
    field.nvmlReturn = 0;
    field.value.ullVal = id == 3 ? 1'000'000 - reading : (1ULL << 40U) + reading * id;
    return;
  }
  const std::map<unsigned, unsigned> of_hopper{{4, 2}, {91, 18}, {164, 26562}, {186, 312500}};
  const std::map<unsigned, unsigned> of_ampere{{91, 4}, {90, 25000}};
  const auto& constants = hopper(gpu) ? of_hopper : of_ampere;
  const bool known = (hopper(gpu) || ampere(gpu)) && constants.contains(id);
  field.valueType = 1;
  field.value.ullVal = ~0ULL;  // the bytes beyond a narrow member are arbitrary
  field.nvmlReturn = answer(known, &field.value.uiVal, known ? constants.at(id) : 0);
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return std::getenv("MOCK_NVML_BROKEN") != nullptr ? 18 : 0; }
const char* nvmlErrorString(int) { return "Driver/library version mismatch"; }
int nvmlSystemGetDriverVersion(char* out, unsigned length) {
  const char* version = std::getenv("MOCK_NVML_DRIVER");
  return answer(out, length, version != nullptr ? version : "580.65.06");
}
int nvmlDeviceGetCount_v2(unsigned* count) { return answer(true, count, gpus.size()); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu** out) {
  *out = &gpus.at(index);
  return 0;
}
int nvmlDeviceGetHandleByUUID(const char* uuid, Gpu** out) {
  for (unsigned index = 0; index < gpus.size(); ++index) {
    if (gpus[index].uuid == uuid) return nvmlDeviceGetHandleByIndex_v2(index, out);
  }
  return not_found;
}
int nvmlDeviceGetUUID(Gpu* gpu, char* out, unsigned length) { return answer(out, length, gpu->uuid); }
int nvmlDeviceGetPciInfo_v3(Gpu* gpu, PciInfo* out) {
  *out = {.bus = gpu->bus};
  return 0;
}
int nvmlDeviceGetFieldValues(Gpu* gpu, int count, FieldValue* fields) {
  for (FieldValue& field : std::span(fields, count)) fill(gpu, field);
  return 0;
}
int nvmlDeviceGetClockInfo(Gpu* gpu, int type, unsigned* out) {
  return answer(hopper(gpu), out, type == 1 ? 1755 : type == 2 ? 2619 : 0);
}
int nvmlDeviceGetTemperature(Gpu* gpu, int sensor, unsigned* out) {
  return answer(hopper(gpu) && sensor == 0, out, 71);
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* gpu, unsigned long long* out) {
  *out = hopper(gpu) ? 0x4 | 0x2 : 0x1;
  return 0;
}
int nvmlDeviceGetPerformanceState(Gpu* gpu, unsigned* out) { return answer(true, out, hopper(gpu) ? 0 : 8); }
int nvmlDeviceGetEnforcedPowerLimit(Gpu* gpu, unsigned* out) { return answer(hopper(gpu), out, 500000); }
int nvmlDeviceGetCurrPcieLinkGeneration(Gpu* gpu, unsigned* out) {
  return answer(true, out, hopper(gpu) ? 5 : 1);
}
int nvmlDeviceGetMaxPcieLinkGeneration(Gpu* gpu, unsigned* out) {
  return answer(true, out, hopper(gpu) ? 5 : 4);
}
int nvmlDeviceGetCurrPcieLinkWidth(Gpu* gpu, unsigned* out) {
  return answer(true, out, hopper(gpu) ? 8 : 16);
}
int nvmlDeviceGetMaxPcieLinkWidth(Gpu* gpu, unsigned* out) {
  return answer(hopper(gpu) || ampere(gpu), out, 16);
}
int nvmlDeviceGetNvLinkState(Gpu*, unsigned link, unsigned* out) { return answer(true, out, link != 7); }
int nvmlDeviceGetNvLinkRemoteDeviceType(Gpu* gpu, unsigned, unsigned* out) {
  return answer(true, out, hopper(gpu) ? 2 : 0);
}
int nvmlDeviceGetNvLinkRemotePciInfo_v2(Gpu*, unsigned, PciInfo* out) {
  return nvmlDeviceGetPciInfo_v3(&gpus[2], out);
}
int nvmlDeviceGetTopologyCommonAncestor(Gpu*, Gpu* other, unsigned* out) {
  return answer(true, out, hopper(other) ? 50 : 10);
}
int nvmlDeviceGetComputeRunningProcesses_v3(Gpu* gpu, unsigned* count, ProcessInfo* out) {
  *count = hopper(gpu) ? 2 : 0;
  out[0] = {4242, 5ULL << 30U};
  out[1] = {4243, ~0ULL};
  return 0;
}
}
// NOLINTEND
