#include "analysis/diagnose/checkup.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace crosstalk::analysis {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Two idle H100s on each of three nodes.
json healthy_ranks() {
  json rank = json::parse(R"({
    "clock_error_ns": 900, "gpu_processes": [], "environment": {}, "versions": {"nccl": "2.28.9", "kernel": "6.8"},
    "placement": {"gpu_uuid": "A", "gpu_name": "H100", "gpu_pci": "0000:1b:00.0", "cpus": "0-3", "numa": "0", "mps": false},
    "topology": {"driver": "580.65", "busy": false, "pcie_generation": 1, "pcie_slot_generation": 5,
      "pcie_gpu_generation": 5, "pcie_width": 16, "pcie_max_width": 16, "nvlinks": 18, "nvlinks_active": 18,
      "nvlink_GBps": 478.1, "power_limit_W": 700, "default_power_limit_W": 700, "paths": {"B": "nvswitch"},
      "gpus": [{"ordinal": 0, "uuid": "A", "peers": [1]}, {"ordinal": 1, "uuid": "B", "peers": [0]}]}})");
  json ranks;
  for (int number = 0; number < 6; ++number) {
    rank["host"] = fmt::format("gpu{:02}", number / 2);
    ranks.push_back(rank);
  }
  return ranks;
}

/// The problems when ranks 2 and 4 have these changes.
std::vector<std::string> problems_with(const char* changes) {
  json ranks = healthy_ranks();
  for (const int rank : {2, 4}) ranks[rank].merge_patch(json::parse(changes));
  return check_ranks(ranks).problems;
}

TEST(Checkup, AnIdleLinkAtGenerationOneIsHealthy) {
  const json ranks = healthy_ranks();
  const Checkup checkup = check_ranks(ranks);
  EXPECT_THAT(checkup.problems, IsEmpty());
  EXPECT_THAT(checkup.notes, IsEmpty());
  EXPECT_THAT(checkup_text(ranks, checkup),
              testing::ContainsRegex("5 +gpu02 +H100 .* 5.0 x16 +18/18 +1 by nvswitch"));
}

TEST(Checkup, TellsEachProblemOnceWithItsRanksAndHosts) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"topology": {"pcie_width": 8}})", "ranks 2, 4 on gpu[01-02]: PCIe runs at x8, not x16"},
      {R"({"topology": {"pcie_width": 8, "pcie_max_width": 8}})", "PCIe runs at x8, not x16"},
      {R"({"topology": {"busy": true, "pcie_generation": 3}})", "generation 3, not 5"},
      {R"({"topology": {"pcie_slot_generation": 4}})", "generation 4, not 5"},
      {R"({"topology": {"nvlinks_active": 17, "nvlink_GBps": 451}})", "only 17 of 18 NVLinks"},
      {R"({"topology": {"nvlink_GBps": 400}})", "400 GB/s, not 478"},
      {R"({"topology": {"power_limit_W": 500}})", "500 W, not the default 700 W"},
      {R"({"topology": {"row_remap_failed": 1}})", "uncorrected errors"},
      {R"({"topology": {"gpus": [{"ordinal": 0, "uuid": "A", "peers": []}, {"ordinal": 1, "uuid": "B"}]}})",
       "no peer access"},
      {R"({"gpu_processes": [{"pid": 4242}]})", "pid 4242"},
      {R"({"versions": {"nccl": "2.27.3"}})",
       "nccl differs: 2.27.3 for ranks 2, 4 on gpu[01-02]; 2.28.9 for ranks 0-1, 3, 5"},
      {R"({"environment": {"NCCL_IB_DISABLE": "1"}})", "NCCL_IB_DISABLE differs"},
      {R"({"environment": {"CUDA_LAUNCH_BLOCKING": "1"}})", "Unset it"}};
  for (const auto& [changes, expected] : cases)
    EXPECT_THAT(problems_with(changes), ElementsAre(HasSubstr(expected)));
}

TEST(Checkup, OtherModelsKernelsAndTheServerOfMpsAreNoProblem) {
  EXPECT_THAT(problems_with(R"({"versions": {"kernel": "6.9"}, "gpu_processes": [{"pid": 7}],
                                "placement": {"gpu_name": "A100", "mps": true},
                                "topology": {"nvlinks": 12, "nvlinks_active": 12, "nvlink_GBps": 300}})"),
              IsEmpty());
}

}  // namespace
}  // namespace crosstalk::analysis
