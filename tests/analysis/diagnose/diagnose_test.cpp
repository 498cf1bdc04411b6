#include "analysis/diagnose/diagnose.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <array>

#include "tests/support/run_builder.hpp"

namespace crosstalk::analysis {
namespace {

using support::At;
using support::OpSpec;
using support::PointSpec;
using support::RunBuilder;
using support::TempFolder;
using support::Timing;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

using Edit = std::function<void(trace::Header&, trace::Rows&)>;
using Factor = std::function<double(int rank)>;
using PairFactor = std::function<double(int low, int high)>;

Factor slower(int rank, double factor) {
  return [=](int other) { return other == rank ? factor : 1; };
}

/// A millisecond times the factor, give or take 1%.
Timing about_a_millisecond(const Factor& factor = slower(0, 1)) {
  return [=](At at) { return std::llround(1e6 * factor(at.rank) * (0.99 + (0.02 * support::noise(at)))); };
}

RunBuilder gpus(int ranks, int ranks_per_host = 2) {
  RunBuilder builder(ranks);
  builder.backend = "cuda";
  builder.ranks_per_host = ranks_per_host;
  return builder;
}

PointSpec point_of(std::vector<OpSpec> ops, std::string params = R"({"on":"all"})") {
  for (OpSpec& op : ops) op.op.lane = "work";
  return {.params = std::move(params), .ops = std::move(ops), .batches = 3};
}

PointSpec compute_then_sum(const Factor& factor, int late_rank = -1) {
  OpSpec work = support::compute("work", about_a_millisecond(factor));
  work.op.kind = "gemm";
  work.delay = [=](At at) { return at.rank == late_rank ? 200'000 : 0; };
  return point_of({work, support::collective("sum", 4 << 20, 300'000)});
}

/// `partner` gives -1 for a rank that takes no part.
PointSpec swap_point(const std::function<int(int)>& partner, const PairFactor& factor) {
  OpSpec swap = support::collective("swap", 32 << 20, [=](At at) -> std::int64_t {
    const int other = partner(at.rank);
    if (other < 0) return -1;
    return about_a_millisecond(
        [&](int rank) { return factor(std::min(rank, other), std::max(rank, other)); })(at);
  });
  swap.op.kind = "exchange";
  swap.meeting = [=](int rank) { return std::min(rank, partner(rank)); };
  swap.on_rank = [=](int rank, trace::Op& op) {
    op.sends_to = op.receives_from = partner(rank) < 0 ? "[]" : fmt::format("[{}]", partner(rank));
  };
  return point_of({swap}, R"({"pattern":"pairs","from":0,"to":0})");
}

/// `ranks` is a power of two.
RunBuilder all_pairs(int ranks, int ranks_per_host, const PairFactor& factor) {
  RunBuilder builder = gpus(ranks, ranks_per_host);
  for (int round = 1; round < ranks; ++round)
    builder.add(swap_point([=](int rank) { return rank ^ round; }, factor));
  return builder;
}

Diagnosis diagnosis_of(const RunBuilder& builder, const Edit& edit = {}) {
  const TempFolder folder;
  builder.write(folder.path(), edit);
  return diagnose(Run(folder.path()));
}

std::vector<std::string> culprits(const Diagnosis& diagnosis) {
  std::vector<std::string> names;
  names.reserve(diagnosis.findings.size());
  for (const Finding& finding : diagnosis.findings) {
    names.push_back(fmt::format("{} {}", finding.kind, fmt::join(finding.ranks, " ")));
  }
  return names;
}

TEST(Diagnose, AHealthyRunGivesNothingWhateverItsRecordOfFaultsSays) {
  const Diagnosis diagnosis =
      diagnosis_of(gpus(4).add(compute_then_sum(slower(0, 1))),
                   [](auto&, trace::Rows& rows) { rows.launches[0].info = R"({"faults":["slow:1:50%"]})"; });
  EXPECT_THAT(diagnosis.findings, IsEmpty());
  EXPECT_THAT(diagnosis_text(diagnosis), HasSubstr("nothing found"));
  EXPECT_THAT(diagnosis.checked, Contains(HasSubstr("gemm on cuda: 4 devices")));
}

TEST(Diagnose, ASlowRankIsOneFindingAlthoughItAlsoArrivesLate) {
  for (const int ranks : {2, 4, 8}) {
    const Diagnosis diagnosis = diagnosis_of(gpus(ranks).add(compute_then_sum(slower(1, 1.1))));
    ASSERT_THAT(culprits(diagnosis), ElementsAre("slow_rank 1")) << ranks;
    EXPECT_NEAR(diagnosis.findings[0].slowdown.value_or(0), 0.1, 0.01);
    EXPECT_EQ(diagnosis.suspect_hosts, "node0");
  }
}

TEST(Diagnose, LeavesOutARanksEarlierAttemptAtAResumedPoint) {
  const auto resume_without_rank_1 = [](const trace::Header& header, trace::Rows& rows) {
    if (header.rank == 1) return;
    rows.launches.push_back(rows.launches.front());
    rows.points[0].launch = 1;
    for (trace::Clock& sync : rows.clock) sync.launch = 1;
  };
  const Diagnosis diagnosis =
      diagnosis_of(gpus(8).add(compute_then_sum(slower(1, 1.5))), resume_without_rank_1);
  EXPECT_THAT(diagnosis.findings, IsEmpty());
  EXPECT_THAT(diagnosis.checked, Contains(HasSubstr("gemm on cuda: 7 devices")));
}

TEST(Diagnose, ASlowdownWithinTheToleranceIsNeitherSlowNorLate) {
  EXPECT_THAT(diagnosis_of(gpus(8).add(compute_then_sum(slower(1, 1.04)))).findings, IsEmpty());
}

TEST(Diagnose, TheLateRankIsBlamedAndNotThoseWhoWait) {
  for (const int ranks : {2, 8}) {
    const Diagnosis diagnosis = diagnosis_of(gpus(ranks).add(compute_then_sum(slower(0, 1), 1)));
    ASSERT_THAT(culprits(diagnosis), ElementsAre("late_rank 1")) << ranks;
    EXPECT_NEAR(diagnosis.findings[0].delay_us.value_or(0), 200, 10);
  }
}

TEST(Diagnose, ANodeWhoseRanksAreAllSlowIsOneFinding) {
  const auto second_node = [](int rank) { return rank / 4 == 1 ? 1.2 : 1; };
  const Diagnosis diagnosis = diagnosis_of(gpus(8, 4).add(compute_then_sum(second_node)));
  EXPECT_THAT(culprits(diagnosis), ElementsAre("slow_node 4 5 6 7"));
  EXPECT_EQ(diagnosis.suspect_hosts, "node1");
}

TEST(Diagnose, OnlyGpusOfOneModelAreCompared) {
  const auto models = [](trace::Header& header, trace::Rows& rows) {
    rows.launches[0].info =
        fmt::format(R"({{"placement":{{"gpu_name":"{}"}}}})", header.rank < 5 ? "H100" : "A100");
  };
  const auto factor = [](int rank) { return (rank < 5 ? 1 : 3) * (rank == 7 ? 1.15 : 1); };
  EXPECT_THAT(culprits(diagnosis_of(gpus(8).add(compute_then_sum(factor)), models)),
              ElementsAre("slow_rank 7"));
}

TEST(Diagnose, RanksThatShareAGpuMayDifferFarMore) {
  const auto shared = [](auto&, trace::Rows& rows) {
    rows.launches[0].info = R"({"placement":{"shared_gpu":true}})";
  };
  EXPECT_THAT(diagnosis_of(gpus(4).add(compute_then_sum(slower(1, 1.3))), shared).findings, IsEmpty());
  EXPECT_THAT(culprits(diagnosis_of(gpus(4).add(compute_then_sum(slower(1, 3))), shared)),
              ElementsAre("slow_rank 1"));
}

TEST(Diagnose, OnCpusWhatAContextSwitchCostsIsNoFinding) {
  const auto diagnosis_with = [](double factor) {
    RunBuilder builder = gpus(3);
    builder.backend = "cpu";
    OpSpec work = support::compute(
        "work", about_a_millisecond([=](int rank) { return 0.01 * (rank == 1 ? factor : 1); }));
    work.op.kind = "triad";
    return diagnosis_of(builder.add(point_of({work})));
  };
  EXPECT_THAT(diagnosis_with(15).findings, IsEmpty()) << "150 us against 10";
  EXPECT_THAT(culprits(diagnosis_with(50)), ElementsAre("slow_rank 1"));
}

TEST(Diagnose, OnBusyCpusItTakesManyIterationsToTellAFaultFromStalls) {
  const auto diagnosis_with = [](int iterations, std::int64_t stall_ns) {
    OpSpec work = support::compute("work", [=](At at) -> std::int64_t {
      return at.rank == 1 ? 4'000'000 : 100'000 + (at.iteration % 4 == 3 ? stall_ns : 0);
    });
    work.op.kind = "triad";
    PointSpec point = point_of({work});
    point.batches = 1;
    point.iterations = iterations;
    RunBuilder builder = gpus(3);
    builder.backend = "cpu";
    return diagnosis_of(builder.add(point));
  };
  EXPECT_THAT(diagnosis_with(8, 4'000'000).findings, IsEmpty());
  EXPECT_THAT(culprits(diagnosis_with(64, 4'000'000)), ElementsAre("slow_rank 1"));
  EXPECT_THAT(culprits(diagnosis_with(8, 0)), ElementsAre("slow_rank 1"));
}

TEST(Diagnose, AFewIterationsShowOnlyAFaultThatNoStallExplains) {
  const auto diagnosis_with = [](double factor, const char* backend) {
    PointSpec point = compute_then_sum(slower(1, factor));
    point.batches = 1;
    point.iterations = 3;
    RunBuilder builder = gpus(4);
    builder.backend = backend;
    return diagnosis_of(builder.add(point));
  };
  const Diagnosis stalled = diagnosis_with(80, "cuda");
  EXPECT_THAT(stalled.findings, IsEmpty());
  EXPECT_THAT(stalled.gaps, ElementsAre(HasSubstr("1 point with under 4 traced iterations")));
  EXPECT_THAT(culprits(diagnosis_with(300, "cuda")), ElementsAre("slow_rank 1"));
  const Diagnosis on_cpus = diagnosis_with(300, "cpu");
  EXPECT_THAT(on_cpus.findings, IsEmpty());
  EXPECT_THAT(on_cpus.checked, IsEmpty());
}

TEST(Diagnose, NothingFoundSaysWhatWasNotMeasured) {
  PointSpec refused = compute_then_sum(slower(0, 1));
  refused.status = "unsupported";
  refused.reason = "rank 2 needs 96 MiB and has 3 MiB free";
  const std::string text =
      diagnosis_text(diagnosis_of(gpus(4).add(compute_then_sum(slower(0, 1))).add(refused)));
  EXPECT_THAT(text, testing::ContainsRegex("Not compared:\n  1 point unsupported .*rank 2 needs 96 MiB"));
}

/// Three healthy folders of one rank each, and a fourth that is slow and has these settings.
Diagnosis with_slow_folder(const std::string& settings) {
  const std::array<TempFolder, 4> folders;
  std::vector<analysis::Run> runs;
  for (const TempFolder& folder : folders) {
    const bool last = &folder == &folders.back();
    gpus(1)
        .add(point_of({support::compute("work", about_a_millisecond(slower(0, last ? 2 : 1)))}))
        .write(folder.path(), [&](auto&, trace::Rows& rows) {
          rows.points[0].settings = last ? settings : R"({"batch":4})";
        });
    runs.emplace_back(folder.path());
  }
  return diagnose(std::array<const analysis::Run*, 4>{runs.data(), &runs[1], &runs[2], &runs[3]});
}

TEST(Diagnose, FoldersOfLaterVersionsArePeersAndOtherSettingsAreNamed) {
  const Diagnosis later = with_slow_folder(R"({"batch":4,"batch_limit":0,"reconnect":false})");
  EXPECT_THAT(culprits(later), ElementsAre("slow_rank 0"));
  EXPECT_THAT(later.gaps, IsEmpty());
  const Diagnosis other = with_slow_folder(R"({"batch":4,"batch_limit":20})");
  EXPECT_THAT(other.findings, IsEmpty());
  EXPECT_THAT(other.gaps, ElementsAre(HasSubstr("1 point with no like in another folder")));
}

TEST(Diagnose, AFindingCarriesTheCountersThatStandOut) {
  const auto counters = [](trace::Header& header, trace::Rows& rows) {
    const bool hot = header.rank == 2;
    rows.telemetry = {{0, 0, "sm_clock_MHz", hot ? 1500.0 : 1980.0},
                      {0, 0, "throttle_thermal_ns", hot ? 9e6 : 0},
                      {0, 0, "throttle_power_ns", 5e6},
                      {0, 0, "pcie_replays", NAN},
                      {0, 0, "ecc_uncorrected", header.rank == 0 ? 1.0 : 0.0}};
  };
  const Diagnosis diagnosis = diagnosis_of(gpus(4).add(compute_then_sum(slower(2, 1.3))), counters);
  ASSERT_THAT(culprits(diagnosis), ElementsAre("gpu_errors 0", "slow_rank 2"));
  EXPECT_THAT(
      diagnosis.findings[1].telemetry,
      ElementsAre("rank 2: sm_clock_MHz is 1500, and 1980 on its peers", HasSubstr("throttle_thermal_ns")));
}

TEST(Diagnose, LinksAreComparedWithinTheirClass) {
  const auto network = [](int a, int b) { return (a / 4 == b / 4 ? 1 : 8) * (a == 1 && b == 2 ? 2.0 : 1); };
  const Diagnosis diagnosis = diagnosis_of(all_pairs(8, 4, network));
  ASSERT_THAT(culprits(diagnosis), ElementsAre("slow_link 1 2"));
  EXPECT_NEAR(diagnosis.findings[0].slowdown.value_or(0), 1, 0.03);
  EXPECT_EQ(diagnosis.suspect_hosts, "");
  EXPECT_EQ(diagnosis.link_hosts, "node0");
}

TEST(Diagnose, TellsANodeFromARankFromAFewPairs) {
  const auto faults = [](int a, int b) {
    if (a / 2 == b / 2) return 0.2;
    if (a / 2 == 3 || b / 2 == 3) return 1.5;
    if (b == 12 || a == 12) return 1.3;
    return a == 0 && (b == 2 || b == 5 || b == 9) ? 2.0 : 1;
  };
  EXPECT_THAT(culprits(diagnosis_of(all_pairs(16, 2, faults))),
              UnorderedElementsAre("slow_node 6 7", "slow_rank 12", "slow_link 0 2", "slow_link 0 5",
                                   "slow_link 0 9"));
}

TEST(Diagnose, FindsTheSlowLinkOfARing) {
  OpSpec ring = support::collective("halo", 8 << 20,
                                    about_a_millisecond([](int r) { return r == 2 || r == 3 ? 2 : 1; }));
  ring.op.kind = "exchange";
  ring.on_rank = [](int rank, trace::Op& op) {
    op.sends_to = fmt::format("[{}]", (rank + 1) % 8);
    op.receives_from = fmt::format("[{}]", (rank + 7) % 8);
  };
  EXPECT_THAT(culprits(diagnosis_of(gpus(8, 8).add(point_of({ring})))), ElementsAre("slow_link 2 3"));
}

TEST(Diagnose, ComparesTheCollectivesOfNodes) {
  OpSpec sum =
      support::collective("sum", 32 << 20, about_a_millisecond([](int r) { return r / 4 == 2 ? 1.4 : 1; }));
  sum.on_rank = [](int rank, trace::Op& op) { op.group = rank / 4; };
  EXPECT_THAT(culprits(diagnosis_of(gpus(12, 4).add(point_of({sum})))), ElementsAre("slow_node 8 9 10 11"));
}

TEST(Diagnose, MeasuringAloneTellsABadLinkFromACrowdedFabric) {
  RunBuilder builder =
      all_pairs(8, 8, [](int a, int b) { return (a == 0 && b == 5) || (a == 3 && b == 6) ? 2 : 1; });
  const TempFolder sweep;
  builder.write(sweep.path());
  const std::vector<std::string> wanted = retests(analysis::Run(sweep.path()), {});
  ASSERT_EQ(wanted.size(), 6U) << "two suspects and four controls";
  EXPECT_THAT(wanted, Contains(R"({"pattern":"pair","from":0,"to":5})"));
  for (const std::string& params : wanted) {
    const int from = params[params.find("from") + 6] - '0';
    const int to = params[params.size() - 2] - '0';
    builder.add(swap_point([=](int rank) { return rank == from || rank == to ? from + to - rank : -1; },
                           [](int a, int b) { return a == 0 && b == 5 ? 1.6 : 0.8; }));
  }
  const TempFolder whole;
  builder.write(whole.path(), [](auto&, trace::Rows& rows) {
    for (trace::Point& point : std::span(rows.points).last(6)) point.follow_up = 1;
  });
  const analysis::Run run(whole.path());
  EXPECT_THAT(culprits(diagnose(run)), ElementsAre("slow_link 0 5", "crowded 3 6"));
  EXPECT_EQ(retests(run, {}), wanted);
}

TEST(Diagnose, SlowOnlyWhenAloneCountsOnASharedGpuButNotOnCpus) {
  const auto culprits_on = [](const char* backend) {
    RunBuilder builder = all_pairs(4, 4, [](int, int) { return 1; });
    builder.backend = backend;
    for (int to = 1; to < 4; ++to) {
      builder.add(swap_point([=](int rank) { return rank == 0 || rank == to ? to - rank : -1; },
                             [](int, int high) { return high == 2 ? 10 : 1; }));
    }
    return culprits(diagnosis_of(builder, [](auto&, trace::Rows& rows) {
      rows.launches[0].info = R"({"placement":{"shared_gpu":true}})";
      for (trace::Point& point : std::span(rows.points).last(3)) point.follow_up = 1;
    }));
  };
  EXPECT_THAT(culprits_on("cuda"), ElementsAre("slow_link 0 2"));
  EXPECT_THAT(culprits_on("cpu"), IsEmpty());
}

TEST(Diagnose, ASoakShowsWhenADipHappenedAndWhere) {
  RunBuilder builder = gpus(4);
  for (int cycle = 0; cycle < 12; ++cycle)
    builder.add(compute_then_sum(slower(3, cycle == 6 || cycle == 7 ? 1.5 : 1)));
  const Diagnosis diagnosis = diagnosis_of(builder, [](auto&, trace::Rows& rows) {
    for (int cycle = 0; cycle < 12; ++cycle) rows.points[cycle].cycle = cycle;
  });
  ASSERT_THAT(culprits(diagnosis), ElementsAre("dip 3"));
  EXPECT_THAT(diagnosis.findings[0].message, HasSubstr("in cycles 6 to 7"));
  // Six points of 60 iterations of 1.3 ms came before.
  EXPECT_NEAR(diagnosis.findings[0].at_s.value_or(0), 0.47, 0.01);
}

TEST(Diagnose, NamesTheRankThatHungAndThePointsThatFailed) {
  PointSpec wrong = compute_then_sum(slower(0, 5));
  wrong.status = "failed";
  wrong.reason = "rank 3 found 7 where 8 was expected";
  const Diagnosis diagnosis = diagnosis_of(gpus(4).add(wrong), [](trace::Header& header, trace::Rows& rows) {
    header.complete = false;
    rows.stalls.push_back(
        {.cause = "timeout", .phase = "measuring", .sequence = header.rank == 1 ? 640 : 641});
  });
  EXPECT_THAT(culprits(diagnosis), ElementsAre("hung_rank 1", "failed 3"));
  EXPECT_EQ(diagnosis.suspect_hosts, "node[0-1]");
}

TEST(Diagnose, RunsOnSeparateNodesAreEachOthersPeers) {
  const std::array<TempFolder, 3> folders;
  std::vector<analysis::Run> runs;
  for (int node = 0; node < 3; ++node) {
    gpus(2)
        .add(compute_then_sum([=](int) { return node == 2 ? 1.2 : 1; }))
        .write(folders[node].path(),
               [&](auto&, trace::Rows& rows) { rows.launches[0].host = fmt::format("gpu{}", node); });
    runs.emplace_back(folders[node].path());
  }
  EXPECT_THAT(diagnose(runs[2]).findings, IsEmpty());
  EXPECT_EQ(diagnose(std::array<const analysis::Run*, 3>{&runs[0], &runs[1], &runs[2]}).suspect_hosts,
            "gpu2");
}

}  // namespace
}  // namespace crosstalk::analysis
