#pragma once

// The part of NVML's binary interface that we use. Toolkits often lack nvml.h, and the library belongs to
// the driver, so it is declared here and loaded at run time.

#include <array>
#include <cstdint>

namespace crosstalk::cluster::nvml {

struct Device;
using Status = int;
constexpr Status success = 0;

constexpr unsigned sm_clock = 1;
constexpr unsigned memory_clock = 2;
constexpr unsigned die_sensor = 0;
constexpr unsigned remote_is_switch = 2;
/// Power cap, hardware slowdown, both thermal limits and the power brake; not idling or chosen clocks.
constexpr std::uint64_t throttling_reasons = 0x4U | 0x8U | 0x20U | 0x40U | 0x80U;

enum class Field : unsigned {
  ecc_corrected = 3,
  ecc_uncorrected = 4,
  nvlink_crc_flit_total = 38,  // the four totals exist up to Ampere
  nvlink_crc_data_total = 45,
  nvlink_replay_total = 52,
  nvlink_recovery_total = 59,
  power_cap_ns = 74,
  thermal_ns = 75,
  nvlink_common_speed = 90,  // MB/s
  nvlink_count = 91,
  pcie_replays = 94,
  rows_pending_remap = 144,
  row_remap_failed = 145,
  link_replay = 161,  // 161 to 164, 208 and 215 take a link as their scope
  link_recovery = 162,
  link_crc = 163,
  link_speed = 164,
  power_instant_mw = 186,
  link5_receive_errors = 208,
  link5_recovery = 215,
  hardware_thermal_ns = 270,  // see first_driver_with_brake_fields
  power_brake_ns = 271,
};
/// NVML 13 renumbered the fields above 250: before it, 270 and 271 are settings of power smoothing.
constexpr int first_driver_with_brake_fields = 580;

enum class ValueType : unsigned { f64, u32, ulong, u64, i64, i32, u16 };

struct FieldValue {
  Field field{};
  unsigned scope = 0;
  std::int64_t timestamp = 0;
  std::int64_t latency_us = 0;
  ValueType type{};
  Status status = -1;
  std::uint64_t bits = 0;  // a union in C
};
static_assert(sizeof(FieldValue) == 40);

struct PciInfo {
  std::array<char, 16> legacy_id{};
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned device_id = 0;
  unsigned subsystem_id = 0;
  std::array<char, 32> bus_id{};
};
static_assert(sizeof(PciInfo) == 68);

struct ProcessInfo {
  unsigned pid = 0;
  std::uint64_t memory_bytes = 0;
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
};
static_assert(sizeof(ProcessInfo) == 24);

}  // namespace crosstalk::cluster::nvml
