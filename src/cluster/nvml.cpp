#include "cluster/nvml.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "core/error.hpp"

namespace crosstalk::cluster {
namespace {

double field_number(const nvml::FieldValue& value) {
  static_assert(std::endian::native == std::endian::little, "narrow members of the union are its low bits");
  if (value.status != nvml::success) return NAN;
  switch (value.type) {
    case nvml::ValueType::f64: return std::bit_cast<double>(value.bits);
    case nvml::ValueType::u32: return static_cast<std::uint32_t>(value.bits);
    case nvml::ValueType::ulong:
    case nvml::ValueType::u64: return static_cast<double>(value.bits);
    case nvml::ValueType::i64: return static_cast<double>(static_cast<std::int64_t>(value.bits));
    case nvml::ValueType::i32: return static_cast<std::int32_t>(value.bits);
    case nvml::ValueType::u16: return static_cast<std::uint16_t>(value.bits);
  }
  return NAN;
}

}  // namespace

Nvml::Nvml(const std::string& library) {
  try {
    library_.emplace(library);
  } catch (const RunError& error) {
    problem_ = error.what();
    return;
  }
  if (const nvml::Status status = call("nvmlInit_v2"); status != nvml::success) {
    auto* explain = library_->find<const char*(nvml::Status)>("nvmlErrorString");
    problem_ =
        fmt::format("nvmlInit_v2 failed: {}", explain != nullptr ? explain(status) : "no reason given");
  }
}

Nvml::~Nvml() { call("nvmlShutdown"); }

std::string Nvml::driver_version() const { return text("nvmlSystemGetDriverVersion"); }

nvml::Device* Nvml::find(const std::string& uuid) const {
  nvml::Device* device = nullptr;
  return call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device) == nvml::success ? device : nullptr;
}

std::vector<double> Nvml::fields(nvml::Device* device, std::span<nvml::FieldValue> wanted) const {
  const bool answered = device != nullptr && !wanted.empty() &&
                        call("nvmlDeviceGetFieldValues", device, static_cast<int>(wanted.size()),
                             wanted.data()) == nvml::success;
  std::vector<double> values;
  values.reserve(wanted.size());
  for (const nvml::FieldValue& value : wanted) values.push_back(answered ? field_number(value) : NAN);
  return values;
}

double Nvml::field(nvml::Device* device, nvml::Field field, unsigned scope) const {
  nvml::FieldValue wanted{.field = field, .scope = scope};
  return fields(device, {&wanted, 1}).front();
}

}  // namespace crosstalk::cluster
