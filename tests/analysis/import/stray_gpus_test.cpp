// Logs of nccl-tests launched without MPI, where each process prints its own GPUs.

#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <vector>

#include "analysis/import/log.hpp"
#include "core/error.hpp"
#include "tests/analysis/import/log_pieces.hpp"

namespace crosstalk::logs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// The hosts of each test, by rank.
std::vector<std::string> hosts_in(const std::string& text) {
  std::vector<std::string> tests;
  for (const auto& test : read_log(text, "log")) {
    EXPECT_EQ(test.results.size(), test.failure.empty() || test.failed_checks ? 2 : 0);
    std::string& hosts = tests.emplace_back();
    for (const auto& [rank, gpu] : test.gpus) hosts += gpu.host;
  }
  return tests;
}

/// What the first process prints of a test on `hosts`, one letter for each rank.
std::vector<std::string> of_rank_0(const std::string& hosts, const std::string& program = "all_reduce") {
  const auto ranks = static_cast<double>(hosts.size());
  const double busbw = program == "all_reduce" ? 20 * (ranks - 1) / ranks : 10;
  return {fmt::format("# Collective test starting: {}_perf\n", program),
          "# nThread 1 nGpus 1\n",
          gpu_line(0, hosts.substr(0, 1)),
          std::string(header),
          "1000000 250000 float sum -1",
          fmt::format(" 100.00 10.00 {0:.2f} 0 100.00 10.00 {0:.2f} 0\n", busbw),
          std::string(footer)};
}

/// The same, in one piece.
std::string first(const std::string& hosts, const std::string& program) {
  return fmt::to_string(fmt::join(of_rank_0(hosts, program), ""));
}

/// All that the first process printed, then all that the second did, and so on.
std::string by_process(const std::vector<std::string>& tests, const std::string& program = "all_reduce") {
  std::string text;
  for (const std::string& hosts : tests) text += first(hosts, program);
  for (int rank = 1; rank < std::ssize(std::ranges::max(tests, {}, &std::string::size)); ++rank) {
    for (const std::string& hosts : tests)
      text += rank < std::ssize(hosts) ? gpu_line(rank, hosts.substr(rank, 1)) : "";
  }
  return text;
}

std::vector<std::string> some_tests() {
  return *rc::gen::container<std::vector<std::string>>(
      3, rc::gen::element<std::string>("z", "ab", "cde", "fghij"));
}

TEST(StrayGpus, EachProcessMayListItsGpuWhenItLikes) {
  EXPECT_TRUE(rc::check([&] {
    const auto tests = some_tests();
    std::string text;
    for (const std::string& hosts : tests) {
      auto pieces = of_rank_0(hosts);
      for (int rank = 1; rank < std::ssize(hosts); ++rank) {
        pieces.insert(pieces.begin() + *rc::gen::inRange<std::ptrdiff_t>(0, std::ssize(pieces)),
                      gpu_line(rank, hosts.substr(rank, 1)));
      }
      text += fmt::to_string(fmt::join(pieces, ""));
    }
    RC_ASSERT(hosts_in(text) == tests);
  }));
}

TEST(StrayGpus, TheOutputsOfProcessesMayFollowEachOther) {
  EXPECT_TRUE(rc::check([&] {
    const auto tests = some_tests();
    RC_ASSERT(hosts_in(by_process(tests)) == tests);
    std::string by_test;
    for (const std::string& hosts : tests) by_test += by_process({hosts});
    RC_ASSERT(hosts_in(by_test) == tests);
  }));
  EXPECT_THAT(hosts_in(by_process({"abc", "def"}, "reduce")), ElementsAre("abc", "def"));
  EXPECT_THAT([] { hosts_in(by_process({"abc", "de"}, "reduce")); },
              ThrowsMessage<InputError>(
                  HasSubstr("log: a process's GPUs could be of any test from line 1 to line 7")));
}

TEST(StrayGpus, OnlyLogsWithSeveralReadingsAreRefused) {
  const auto refused = ThrowsMessage<InputError>(HasSubstr("give each test its own file"));
  EXPECT_THAT([] { hosts_in(by_process({"ab", "c"}, "reduce")); }, refused);
  EXPECT_THAT([] { hosts_in(by_process({"ab"}, "reduce") + by_process({"c"}, "reduce")); }, refused);
  // With two GPUs in each of the second test's processes, rank 2 is another process's in each.
  std::string two_each = first("ccdd", "all_reduce");
  two_each.replace(two_each.find("nGpus 1"), 7, "nGpus 2");
  two_each.insert(two_each.find(header), gpu_line(1, "c"));
  const std::string others = gpu_line(1, "b") + gpu_line(2, "d") + gpu_line(3, "d") + gpu_line(2, "e");
  EXPECT_THAT([&] { hosts_in(first("abe", "all_reduce") + two_each + others); }, refused);

  EXPECT_THAT(hosts_in(first("ab", "reduce") + first("cde", "all_reduce") + gpu_line(1, "b") +
                       gpu_line(1, "d") + gpu_line(2, "e")),
              ElementsAre("ab", "cde"));
  EXPECT_THAT(hosts_in(by_process({"abc"}) + by_process({"de"}, "reduce")), ElementsAre("abc", "de"));
}

TEST(StrayGpus, AFailureStaysWithItsTest) {
  const std::string error = "b: Test NCCL failure common.cu:1 'x'\n";
  const std::string passes = first("ab", "reduce");
  const std::string dies = "# nThread 1 nGpus 1\n" + gpu_line(0, "c") + "d" + error.substr(1);
  EXPECT_THAT(hosts_in(passes + dies + gpu_line(1, "b") + gpu_line(1, "d")), ElementsAre("ab", "cd"));

  const auto tests = read_log(passes + passes + gpu_line(1, "b") + error + gpu_line(1, "b"), "log");
  ASSERT_EQ(tests.size(), 2);
  EXPECT_THAT(tests[0].failure, HasSubstr("NCCL failure"));
  EXPECT_EQ(tests[1].failure, "");
}

TEST(StrayGpus, RankZerosOutputNeedNotComeFirst) {
  const std::string own = first("abc", "reduce") + first("def", "reduce");
  const std::string second = gpu_line(1, "b") + gpu_line(1, "e");
  const std::string third = gpu_line(2, "c") + gpu_line(2, "f");
  EXPECT_THAT(hosts_in(second + own + third), ElementsAre("abc", "def"));
  EXPECT_THAT(hosts_in(third + second + own), ElementsAre("abc", "def"));
}

TEST(StrayGpus, ATestThatHangsInItsListTakesNoEarlierTestsLine) {
  const std::string hangs = "# nThread 1 nGpus 1\n" + gpu_line(0, "c");
  const auto tests = read_log(first("ab", "all_reduce") + hangs + gpu_line(1, "b") + gpu_line(1, "d"), "log");
  ASSERT_EQ(tests.size(), 2);
  EXPECT_EQ(tests[0].gpus.at(1).host, "b");
  EXPECT_EQ(tests[1].gpus.at(1).host, "d");
}

TEST(StrayGpus, WhatAProcessSaysBeforeTheBannerIsOfTheTestThatFollows) {
  const std::string version = "b:1:1 [0] NCCL INFO NCCL version 2.27.3+cuda12.9\n";
  const std::string passes = first("ab", "all_reduce");
  auto tests = read_log(gpu_line(1, "b") + version + passes, "log");
  ASSERT_EQ(tests.size(), 1);
  EXPECT_EQ(tests[0].versions["nccl"], "2.27.3");

  const std::string error = "d: Test CUDA failure util.cu:1 'no device'\n";
  const std::string dies = "# nThread 1 nGpus 1\n" + gpu_line(0, "c");
  EXPECT_THAT(hosts_in(error + dies), ElementsAre("cd"));
  tests = read_log(gpu_line(1, "b") + passes + error + dies, "log");
  ASSERT_EQ(tests.size(), 2);
  EXPECT_EQ(tests[0].failure, "");
  EXPECT_THAT(tests[1].failure, HasSubstr("no device"));
  EXPECT_THAT(hosts_in(gpu_line(1, "d") + error), ElementsAre("d"));
}

TEST(StrayGpus, AnErrorBetweenTestsIsNeitherLostNorGivenToOtherHosts) {
  const auto error = [](const std::string& host) { return host + ": Test CUDA failure util.cu:1 'x'\n"; };
  const auto failures = [](const std::string& text) {
    std::vector<std::string> hosts;
    for (const auto& test : read_log(text, "log"))
      hosts.push_back(test.failure.substr(0, test.failure.find(':')));
    return hosts;
  };
  const std::string passes = first("a", "reduce");
  const std::string dies = "# nThread 1 nGpus 1\n" + gpu_line(0, "c") + error("c");
  EXPECT_THAT(failures(passes + error("a") + dies), ElementsAre("a", "c"));
  EXPECT_THAT(failures(passes + error("ba") + dies), ElementsAre("", "ba", "c"));
  EXPECT_THAT(failures(error("3f2a") + passes), ElementsAre("3f2a", ""));
}

}  // namespace
}  // namespace crosstalk::logs
