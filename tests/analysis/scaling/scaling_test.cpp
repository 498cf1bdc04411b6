#include "analysis/scaling/scaling.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "tests/support/run_builder.hpp"

namespace crosstalk::scaling {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Optional;

template <class Time>
std::vector<Observation> doubling(std::int64_t first, std::int64_t last, Time time_us) {
  std::vector<Observation> data;
  for (std::int64_t at = first; at <= last; at *= 2) data.push_back({at, time_us(static_cast<double>(at))});
  return data;
}

Fit fit_of(const std::vector<Observation>& sweep) { return fit_latency_bandwidth(sweep).value_or(Fit()); }

Forecast forecast_of(const std::vector<Observation>& data, Mode mode, int ranks) {
  return forecast(data, mode, {&ranks, 1}).value_or(Forecast());
}

TEST(Fit, RecoversAnyLatencyAndBandwidth) {
  EXPECT_TRUE(rc::check([] {
    const double latency_us = *rc::gen::inRange(1, 500);
    const double gbps = *rc::gen::inRange(1, 900);
    const Fit fit =
        fit_of(doubling(8, 1LL << 33, [&](double bytes) { return latency_us + (bytes / gbps / 1e3); }));
    RC_ASSERT(std::abs((fit.latency_us.value_or(0) / latency_us) - 1) < 1e-6);
    RC_ASSERT(std::abs((fit.bandwidth_gbps.value_or(0) / gbps) - 1) < 1e-6);
    RC_ASSERT(fit.breaks.empty());
  }));
}

TEST(Fit, NamesTheSizesThatBreakWithoutBendingToThem) {
  const Fit fit = fit_of(doubling(8, 1 << 30, [](double bytes) {
    return (10 + (bytes / 1e5)) * (bytes >= 65536 && bytes <= 262144 ? 1.5 : 1);
  }));
  EXPECT_THAT(fit.latency_us, Optional(DoubleNear(10, 0.01)));
  EXPECT_THAT(fit.bandwidth_gbps, Optional(DoubleNear(100, 0.1)));
  EXPECT_THAT(fit.breaks, testing::ElementsAre(testing::FieldsAre(65536, 262144, DoubleNear(0.5, 0.01))));
}

TEST(Fit, GivesNoFigureThatTheSizesDoNotShow) {
  const auto time_us = [](double bytes) { return 10 + (bytes / 1e5); };
  EXPECT_EQ(fit_of(doubling(8, 1024, time_us)).bandwidth_gbps, std::nullopt);
  EXPECT_EQ(fit_of(doubling(1 << 28, 1LL << 33, time_us)).latency_us, std::nullopt);
  EXPECT_EQ(fit_of(doubling(8, 1024, [](double bytes) { return 20 - std::log(bytes); })).bandwidth_gbps,
            std::nullopt);
  EXPECT_FALSE(fit_latency_bandwidth(doubling(8, 32, time_us)));
}

TEST(Forecast, FindsTheUsualShapes) {
  const Forecast amdahl =
      forecast_of(doubling(1, 4, [](double n) { return 120 + (900 / n); }), Mode::strong, 100);
  EXPECT_EQ(amdahl.model, "120.0 + 900.0/n");
  EXPECT_NEAR(amdahl.predicted.at(0).time_us, 129, 1e-6);
  EXPECT_NEAR(amdahl.holdout_error, 0, 1e-9);
  EXPECT_EQ(
      forecast_of(doubling(2, 16, [](double n) { return 50 + (5 * std::log2(n)); }), Mode::weak, 64).model,
      "50.00 + 5.000 log2(n)");
  EXPECT_EQ(
      forecast_of(doubling(2, 16, [](double n) { return 50 + (80 * (n - 1) / n); }), Mode::weak, 64).model,
      "50.00 + 80.00 (n-1)/n");
  EXPECT_EQ(
      forecast_of(doubling(1, 32, [](double n) { return 40 + (900 / n) + (3 * n); }), Mode::strong, 64).model,
      "40.00 + 900.0/n + 3.000 n");
  EXPECT_EQ(forecast_of(doubling(1, 4, [](double n) { return 45'380 + (2e6 / n); }), Mode::strong, 8).model,
            "45380 + 2000000/n");
}

TEST(Forecast, SteepGrowthIsNotTakenForAConstant) {
  const Forecast steep = forecast_of({{2, 190}, {3, 300}, {4, 410}}, Mode::weak, 64);
  EXPECT_NEAR(steep.predicted.at(0).time_us, 6400, 200);
}

TEST(Forecast, TheHoldoutShowsACliff) {
  EXPECT_NEAR(forecast_of({{2, 100}, {4, 100}, {8, 100}, {16, 400}}, Mode::weak, 32).holdout_error, -0.75,
              1e-9);
  EXPECT_FALSE(forecast(doubling(1, 2, [](double n) { return n; }), Mode::weak, {}));
}

class StudyTest : public testing::Test {
 protected:
  void add(int ranks, const std::vector<support::PointSpec>& points, const std::string& backend = "cpu",
           const std::string& info = "{}", int ranks_per_host = 8) {
    support::RunBuilder builder(ranks);
    builder.backend = backend;
    builder.ranks_per_host = ranks_per_host;
    builder.run_id = std::to_string(runs_.size());
    for (support::PointSpec point : points) {
      point.batches = point.iterations = 2;
      builder.add(point);
    }
    builder.write(folder_.path() / builder.run_id,
                  [&](trace::Header&, trace::Rows& rows) { rows.launches[0].info = info; });
    runs_.emplace_back(folder_.path() / builder.run_id);
  }
  Study result(const Options& options = {}) { return study(runs_, options); }

 private:
  support::TempFolder folder_;
  std::vector<analysis::Run> runs_;
};

TEST_F(StudyTest, AMatchedLoadIsNotTakenForFixedWork) {
  for (const int ranks : {2, 4}) {
    support::PointSpec point{
        .ops = {support::compute("load", 900'000L * ranks), support::collective("sum", 64, 100'000)}};
    point.ops[0].op.args = R"({"match":"sum"})";
    point.ops[0].op.detail = fmt::format(R"({{"passes":"{}"}})", ranks);
    support::PointSpec isolated = point;
    isolated.params = R"({"isolate":true})";
    isolated.isolate = true;
    add(ranks, {point, isolated});
  }
  const Study study = result();
  ASSERT_EQ(study.curves.size(), 1);
  EXPECT_EQ(study.curves[0].label, "(comm alone)");
  EXPECT_EQ(study.curves[0].measured.at(1).time_us, 100);
  EXPECT_THAT(study.notes, Contains(HasSubstr("different work: 1")));
}

TEST_F(StudyTest, RepeatsWithinARunAreOneLaunch) {
  const auto wait = [](std::int64_t ns) { return support::PointSpec{.ops = {support::compute("wait", ns)}}; };
  add(1, {wait(100'000)});
  add(1, {wait(110'000)});
  add(1, std::vector(5, wait(300'000)));
  add(2, {wait(100'000)});
  const Step base = result().curves.at(0).measured.at(0);
  EXPECT_EQ(std::pair(base.launches, base.time_us), std::pair(3, 110.0));
}

TEST_F(StudyTest, StrongScalingFromABaseOfTwo) {
  for (const int ranks : {8, 2, 4}) {
    support::PointSpec point{
        .ops = {support::compute("work", 800'000 / ranks), support::collective("sum", 64, 100'000)}};
    point.ops[0].op.args = R"({"scaling":"strong"})";
    point.ops[1].op.lane = "compute";
    add(ranks, {point});
  }
  const Curve curve = result({.predict = {4, 16}}).curves.at(0);
  EXPECT_EQ(curve.mode, Mode::strong);
  EXPECT_THAT(curve.measured.at(0), testing::FieldsAre(2, 500, 1, 1, Optional(DoubleNear(0.2, 1e-6)), 1, 1));
  EXPECT_THAT(curve.measured.at(2),
              testing::FieldsAre(8, 200, 2.5, 0.625, Optional(DoubleNear(0.5, 1e-6)), 1, 1));
  ASSERT_EQ(curve.predicted.size(), 1);
  EXPECT_THAT(result({.predict = {4, 16}}).notes, testing::Contains(HasSubstr("above the largest")));
  EXPECT_NEAR(curve.predicted[0].time_us, 150, 1e-6);
  EXPECT_THAT(study_table(result()), testing::AllOf(HasSubstr("strong scaling, base 2 ranks"),
                                                    HasSubstr("prediction"), HasSubstr("CPU back end")));
  EXPECT_EQ(result({.mode = Mode::weak}).curves.at(0).measured.at(2).speedup, 10);
}

TEST_F(StudyTest, WeakScalingLeavesOutOneRankAndFailures) {
  add(1, {{.ops = {support::collective("sum", 64, 10)}}});
  for (const std::int64_t ns : {70'000, 80'000, 900'000})
    add(2, {{.ops = {support::collective("sum", 64, ns)}}});
  add(4, {{.ops = {support::collective("sum", 64, 100'000)}}});
  add(5, {{.ops = {support::collective("sum", 64, 10)}, .status = "failed"}});
  const Study found = result();
  EXPECT_THAT(found.curves.at(0).measured,
              testing::ElementsAre(testing::FieldsAre(2, 80, 1, 1, Optional(1), 3, 1),
                                   testing::FieldsAre(4, 100, 1.6, 0.8, Optional(1), 1, 1)));
  EXPECT_TRUE(found.curves[0].predicted.empty());
  EXPECT_THAT(found.notes, testing::AllOf(Contains(HasSubstr("communicates nothing: 1")),
                                          Contains(HasSubstr("unsupported: 1"))));
}

std::vector<support::PointSpec> sum_taking(std::int64_t ns) {
  return {{.ops = {support::collective("sum", 64, ns)}}};
}

TEST_F(StudyTest, EachSetupHasItsOwnCurve) {
  const std::string h100 = R"({"placement":{"gpu_name":"H100"}})";
  add(2, sum_taking(10'000), "cuda", h100);
  add(3, sum_taking(90'000), "cuda", R"({"placement":{"gpu_name":"T4"}})");
  add(3, sum_taking(90'000), "cuda", R"({"placement":{"gpu_name":"H100"},"faults":["late:1:80us"]})");
  add(3, sum_taking(90'000), "cpu", R"({"topology":{"cpu_model":"EPYC"}})");
  add(4, sum_taking(20'000), "cuda", h100, 2);
  const Study found = result();
  ASSERT_EQ(found.curves.size(), 1);
  EXPECT_EQ(found.curves[0].setup, "H100");
  EXPECT_THAT(found.curves[0].measured,
              testing::ElementsAre(testing::FieldsAre(2, 10, 1, 1, Optional(1), 1, 1),
                                   testing::FieldsAre(4, 20, 1, 0.5, Optional(1), 1, 2)));
  EXPECT_THAT(found.notes,
              Contains(HasSubstr("CPU back end on EPYC; H100; H100, injected late:1:80us; T4.")));
}

TEST_F(StudyTest, AParameterThatOneRunLacksKeepsTheCurve) {
  std::vector<support::PointSpec> gained = sum_taking(20'000);
  gained[0].params = R"({"budget":"1s"})";
  add(2, sum_taking(10'000));
  add(4, gained);
  const Study found = result();
  EXPECT_EQ(found.curves.at(0).measured.at(1).efficiency, 0.5);
  EXPECT_THAT(found.notes, Contains(HasSubstr("without the parameter budget=1s")));
}

TEST_F(StudyTest, OneNodeAndTwoAreNotLaunchesOfOneStep) {
  add(2, sum_taking(10'000));
  add(4, sum_taking(20'000));
  add(4, sum_taking(90'000), "cpu", "{}", 2);
  const Study found = result();
  EXPECT_TRUE(found.curves.empty());
  EXPECT_THAT(found.notes, Contains(HasSubstr("spread their ranks differently")));
}

TEST_F(StudyTest, NamesOtherSoftwareButNotTheSizeOfTheJob) {
  add(2, sum_taking(10'000), "cuda",
      R"({"versions":{"nccl":"2.27"},"environment":{"SLURM_JOB_NUM_NODES":"1"}})");
  add(4, sum_taking(20'000), "cuda", R"({"versions":{"nccl":"2.28"},"environment":{"NCCL_ALGO":"tree"}})");
  EXPECT_THAT(result().notes,
              Contains(testing::EndsWith(
                  "size: environment.NCCL_ALGO (none and tree); versions.nccl (2.27 and 2.28).")));
}

TEST_F(StudyTest, FitsEachSweepOfSizes) {
  std::vector<support::PointSpec> points;
  for (std::int64_t size = 1000; size <= 10'000'000; size *= 10) {
    for (const int gbps : {10, 50}) {
      points.push_back({.params = fmt::format(R"({{"message":{},"link":{}}})", size, gbps),
                        .label = fmt::format("message={} link={}", size, gbps),
                        .ops = {support::collective("sum", size, 5000 + (size / gbps))}});
      points.back().ops[0].op.args = fmt::format(R"({{"size":{}}})", size);
    }
  }
  add(2, points);
  const Study found = result();
  ASSERT_EQ(found.sweeps.size(), 2);
  EXPECT_EQ(found.sweeps[1].label, "link=50");
  EXPECT_THAT(found.sweeps[1].fit.latency_us, Optional(DoubleNear(5, 1e-6)));
  EXPECT_THAT(found.sweeps[1].fit.bandwidth_gbps, Optional(DoubleNear(50, 1e-6)));
  EXPECT_THAT(study_table(found), testing::Not(HasSubstr("no limit")));
  Study faster = found;
  faster.sweeps[1].fit.sizes.back().time_us = 125;
  EXPECT_THAT(study_table(faster), HasSubstr("no limit: 9.54 MiB reached 80.00 GB/s"));
}

}  // namespace
}  // namespace crosstalk::scaling
