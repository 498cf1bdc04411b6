#include "cluster/telemetry.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace crosstalk::cluster {
namespace {

constexpr std::int64_t pause_per_error_reading = 50;  // in units of what the reading took

int driver_major(const Nvml& nvml) {
  const std::string version = nvml.driver_version();
  int major = 0;
  std::from_chars(version.data(), std::to_address(version.end()), major);
  return major;
}

template <class Number>
double or_missing(std::optional<Number> value) {
  return value ? static_cast<double>(*value) : NAN;
}

}  // namespace

Telemetry::Telemetry(const Nvml& nvml, const std::string& uuid, std::int32_t device)
    : nvml_(&nvml), gpu_(nvml.find(uuid)), device_(device) {
  using nvml::Field;
  std::vector<Source> throttling{{"throttle_power_ns", Field::power_cap_ns},
                                 {"throttle_thermal_ns", Field::thermal_ns}};
  if (driver_major(nvml) >= nvml::first_driver_with_brake_fields) {
    throttling.push_back({"throttle_hardware_thermal_ns", Field::hardware_thermal_ns});
    throttling.push_back({"throttle_power_brake_ns", Field::power_brake_ns});
    throttling_ = probe(throttling);
  } else {
    throttling_ = probe(throttling);
    throttling_.names.insert(throttling_.names.end(),
                             {"throttle_hardware_thermal_ns", "throttle_power_brake_ns"});
  }

  std::vector<Source> errors{{"pcie_replays", Field::pcie_replays},
                             {"ecc_corrected", Field::ecc_corrected},
                             {"ecc_uncorrected", Field::ecc_uncorrected}};
  // Each generation of NVLink has its own fields, and some have two sets for the same errors.
  if (std::isnan(nvml.field(gpu_, Field::nvlink_replay_total)) && nvml.field(gpu_, Field::nvlink_count) > 0) {
    const auto links = static_cast<unsigned>(nvml.field(gpu_, Field::nvlink_count));
    for (unsigned link = 0; link < links; ++link) {
      for (const Field field : {Field::link_replay, Field::link_recovery, Field::link_crc,
                                Field::link5_receive_errors, Field::link5_recovery}) {
        errors.push_back({"nvlink_errors", field, link});
      }
    }
  } else {
    for (const Field field : {Field::nvlink_crc_flit_total, Field::nvlink_crc_data_total,
                              Field::nvlink_replay_total, Field::nvlink_recovery_total}) {
      errors.push_back({"nvlink_errors", field});
    }
  }
  errors_ = probe(errors);
}

Telemetry::Counters Telemetry::probe(const std::vector<Source>& sources) const {
  std::vector<nvml::FieldValue> wanted;
  wanted.reserve(sources.size());
  for (const Source& source : sources) wanted.push_back({.field = source.field, .scope = source.scope});
  const std::vector<double> values = nvml_->fields(gpu_, wanted);
  Counters counters;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (counters.names.empty() || counters.names.back() != sources[i].name) {
      counters.names.emplace_back(sources[i].name);
    }
    if (std::isnan(values[i])) continue;
    counters.fields.push_back(wanted[i]);
    counters.name_of_field.push_back(counters.names.size() - 1);
    counters.before.push_back(values[i]);
  }
  return counters;
}

void Telemetry::append_growth(Counters& counters, std::uint32_t point,
                              std::vector<trace::Telemetry>& rows) const {
  const std::vector<double> now = nvml_->fields(gpu_, counters.fields);
  std::vector<double> sums(counters.names.size(), NAN);
  for (const std::size_t name : counters.name_of_field) sums[name] = 0;
  for (std::size_t i = 0; i < now.size(); ++i) {
    // A counter that went down was reset, so what it counted is unknown.
    sums[counters.name_of_field[i]] += now[i] >= counters.before[i] ? now[i] - counters.before[i] : NAN;
  }
  counters.before = now;
  for (std::size_t i = 0; i < sums.size(); ++i) rows.push_back({point, device_, counters.names[i], sums[i]});
}

void Telemetry::begin() {
  // A reading takes a millisecond, for which the other ranks of the node wait too.
  constexpr Duration still_fresh = std::chrono::milliseconds(20);
  if (since(ended_ns_) > still_fresh) throttling_.before = nvml_->fields(gpu_, throttling_.fields);
}

void Telemetry::end(std::uint32_t point, std::vector<trace::Telemetry>& rows) {
  const auto add = [&](const char* name, double value) { rows.push_back({point, device_, name, value}); };
  // Readings of the moment come first, before the GPU has had time to go idle.
  add("sm_clock_MHz", or_missing(nvml_->ask("nvmlDeviceGetClockInfo", gpu_, nvml::sm_clock)));
  add("memory_clock_MHz", or_missing(nvml_->ask("nvmlDeviceGetClockInfo", gpu_, nvml::memory_clock)));
  add("power_W", nvml_->field(gpu_, nvml::Field::power_instant_mw) / 1000);
  add("temperature_C", or_missing(nvml_->ask("nvmlDeviceGetTemperature", gpu_, nvml::die_sensor)));
  auto reasons = nvml_->ask<std::uint64_t>("nvmlDeviceGetCurrentClocksEventReasons", gpu_);
  if (!reasons) reasons = nvml_->ask<std::uint64_t>("nvmlDeviceGetCurrentClocksThrottleReasons", gpu_);
  add("throttle_reasons", reasons ? static_cast<double>(*reasons & nvml::throttling_reasons) : NAN);
  append_growth(throttling_, point, rows);
  ended_ns_ = now_ns();

  if (const std::int64_t start = now_ns(); start >= errors_due_ns_ || errors_.fields.empty()) {
    append_growth(errors_, point, rows);
    errors_due_ns_ = start + (pause_per_error_reading * since(start).count());
  }
}

}  // namespace crosstalk::cluster
