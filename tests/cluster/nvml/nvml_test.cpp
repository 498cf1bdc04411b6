#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cstdlib>
#include <map>

#include "cluster/nvml_topology.hpp"
#include "cluster/telemetry.hpp"

namespace crosstalk::cluster {
namespace {

using testing::HasSubstr;
using testing::IsNan;

std::map<std::string, double> read_point(Telemetry& telemetry) {
  std::vector<trace::Telemetry> rows;
  telemetry.begin();
  telemetry.end(7, rows);
  std::map<std::string, double> values;
  for (const trace::Telemetry& row : rows) {
    EXPECT_EQ(row.point, 7U);
    EXPECT_TRUE(values.emplace(row.counter, row.value).second) << row.counter;
  }
  return values;
}

std::map<std::string, double> read_point(const Nvml& nvml, const std::string& uuid) {
  Telemetry telemetry(nvml, uuid);
  return read_point(telemetry);
}

TEST(Telemetry, GivesTheGrowthOfCountersAndTheReadingsOfTheMoment) {
  const auto values = read_point(Nvml(MOCK_NVML), "GPU-hopper");
  EXPECT_EQ(values.at("throttle_power_ns"), 74);
  EXPECT_EQ(values.at("throttle_thermal_ns"), 75);
  EXPECT_EQ(values.at("throttle_power_brake_ns"), 271);
  EXPECT_EQ(values.at("throttle_reasons"), 4);
  EXPECT_EQ(values.at("pcie_replays"), 94);
  EXPECT_EQ(values.at("ecc_uncorrected"), 0);
  EXPECT_EQ(values.at("nvlink_errors"), 18 * (161 + 162 + 163));
  EXPECT_EQ(values.at("sm_clock_MHz"), 1755);
  EXPECT_EQ(values.at("memory_clock_MHz"), 2619);
  EXPECT_EQ(values.at("power_W"), 312.5);
  EXPECT_EQ(values.at("temperature_C"), 71);
  EXPECT_THAT(values.at("ecc_corrected"), IsNan()) << "it went down";
}

TEST(Telemetry, CountsLinkErrorsOnceAndDoesNotCallIdlingThrottling) {
  const auto values = read_point(Nvml(MOCK_NVML), "GPU-ampere");
  EXPECT_EQ(values.at("nvlink_errors"), 38 + 45 + 52 + 59);
  EXPECT_EQ(values.at("throttle_reasons"), 0);
  EXPECT_THAT(values.at("throttle_power_ns"), IsNan());
}

TEST(Telemetry, DoesNotReadRenumberedFieldsFromAnOlderDriver) {
  setenv("MOCK_NVML_DRIVER", "575.57.08", 1);
  const auto values = read_point(Nvml(MOCK_NVML), "GPU-hopper");
  unsetenv("MOCK_NVML_DRIVER");
  EXPECT_THAT(values.at("throttle_power_brake_ns"), IsNan());
  EXPECT_EQ(values.at("throttle_power_ns"), 74);
}

TEST(Telemetry, SpacesOutErrorReadingsButNeverThoseOfThrottling) {
  const Nvml nvml(MOCK_NVML);
  Telemetry telemetry(nvml, "GPU-hopper");
  int with_errors = 0;
  for (int point = 0; point < 200; ++point) {
    const auto values = read_point(telemetry);
    EXPECT_EQ(values.at("throttle_power_ns"), 74);
    with_errors += static_cast<int>(values.count("pcie_replays"));
  }
  EXPECT_GT(with_errors, 0);
  EXPECT_LT(with_errors, 200);
}

TEST(Telemetry, RecordsEverythingAsMissingWithoutTheLibraryOrTheGpu) {
  const Nvml absent("libno-such-nvml.so");
  EXPECT_THAT(absent.problem(), HasSubstr("libno-such-nvml.so"));
  for (const auto& values : {read_point(absent, "GPU-hopper"), read_point(Nvml(MOCK_NVML), "GPU-unknown")}) {
    EXPECT_EQ(values.size(), 13U);
    for (const auto& [name, value] : values) EXPECT_THAT(value, IsNan()) << name;
  }
  EXPECT_TRUE(gpu_topology(absent, "GPU-hopper").empty());
}

TEST(Nvml, SaysWhyItDidNotStart) {
  setenv("MOCK_NVML_BROKEN", "1", 1);
  const Nvml nvml(MOCK_NVML);
  unsetenv("MOCK_NVML_BROKEN");
  EXPECT_THAT(nvml.problem(), HasSubstr("version mismatch"));
  EXPECT_EQ(nvml.find("GPU-hopper"), nullptr);
}

TEST(Topology, RatesTheLinksOfASwitchedGpu) {
  const nlohmann::json facts = gpu_topology(Nvml(MOCK_NVML), "GPU-hopper");
  EXPECT_NEAR(facts.at("pcie_GBps").get<double>(), 63.015, 0.001);
  EXPECT_NEAR(facts.at("nvlink_GBps").get<double>(), 17 * 26.562, 0.001);
  EXPECT_EQ(facts.at("nvlinks"), 18);
  EXPECT_EQ(facts.at("pcie_width"), 8);
  EXPECT_EQ(facts.at("power_limit_W"), 500);
  EXPECT_EQ(facts.at("ecc_uncorrected"), 2);
  EXPECT_EQ(facts.at("paths").at("GPU-plain"), "nvswitch");
}

TEST(Topology, TellsBridgedNeighboursFromThoseBehindPcie) {
  const nlohmann::json facts = gpu_topology(Nvml(MOCK_NVML), "GPU-ampere");
  EXPECT_NEAR(facts.at("pcie_GBps").get<double>(), 31.508, 0.001) << "not the idle link's generation 1";
  EXPECT_EQ(facts.at("nvlink_GBps"), 100);
  EXPECT_EQ(
      facts.at("paths"),
      (nlohmann::json{{"GPU-hopper", "sockets"}, {"GPU-twin", "nvlink x4"}, {"GPU-plain", "pcie switch"}}));
  const nlohmann::json plain = gpu_topology(Nvml(MOCK_NVML), "GPU-plain");
  EXPECT_FALSE(plain.contains("pcie_GBps") || plain.contains("nvlink_GBps"));
}

TEST(Topology, ListsProcesses) {
  EXPECT_EQ(gpu_processes(Nvml(MOCK_NVML), "GPU-hopper").dump(),
            R"([{"memory_bytes":5368709120,"pid":4242},{"memory_bytes":0,"pid":4243}])");
}

}  // namespace
}  // namespace crosstalk::cluster
