// The kinds of verdict that the five studies use, on traces with known answers.

#include <fmt/format.h>

#include "tests/analysis/verdict/study.hpp"

namespace crosstalk::support {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Threads, TellsSpinningFromSleeping) {
  Study study(2);
  OpSpec step = compute("step", 300 * us);
  step.delay = constant(100 * us);
  study.add("wait=spin", {step}).add("wait=block", {step});
  study.edit = [](int, trace::Rows& rows) {
    constexpr std::int64_t all = 40'000 * us;  // the traced batches
    for (std::uint32_t point = 0; point < 2; ++point) {
      const std::int64_t waiting = all * 9 / 10;
      const std::int64_t burnt = point == 0 ? waiting : waiting / 25;
      for (int thread = 0; thread < 4; ++thread) {
        rows.threads.push_back({point, "", thread, all, (all / 10) + burnt, all / 20, burnt, waiting, 0});
      }
    }
  };
  const auto verdict = study.verdict(R"("kind":"threads","axis":["wait"])");
  EXPECT_THAT(verdict.answers, ElementsAre("With wait=spin: spins", "With wait=block: sleeps"));
  EXPECT_THAT(verdict, says("4 threads use 400% CPU, and 90% of that is only spinning"));
  EXPECT_THAT(verdict.tables[0].rows[0], ElementsAre("wait=spin", "400 us", "0 ns", "25%", "4", "400%",
                                                     "5.0%", "5.0%", "90%", "100%", "0%"));
}

OpSpec handoff(std::string_view signal, Timing duration, std::int64_t work = 0) {
  OpSpec op = compute("step", std::move(duration));
  op.op.kind = "handoff";
  op.op.role = "host";
  op.op.args = fmt::format(R"({{"signal":"{}","duration":{}}})", signal, work);
  return op;
}

/// The host sees each handoff after a quarter of its time, and answers at once.
void answer_handoffs(int /*rank*/, trace::Rows& rows) {
  for (const trace::Event& event : rows.events) {
    const std::int64_t seen = event.start_ns + (event.duration_ns / 4);
    rows.handoffs.push_back({event.op, event.iteration, seen, seen, event.iteration == 7 ? 3900 * us : 0});
  }
}

TEST(Handoffs, RanksStreamOrderedAndInKernelSignalsApart) {
  Study study(2);
  for (const auto& [signal, ns] :
       {std::pair{"callback", 40'000}, {"stream-value", 5000}, {"mailbox", 4900}, {"in-kernel", 2000}}) {
    study.add(fmt::format("signal={}", signal), {handoff(signal, constant(ns))});
  }
  study.edit = answer_handoffs;
  const auto verdict = study.verdict(R"("kind":"handoffs","axis":["signal"],"margin":0.1)");
  EXPECT_THAT(verdict,
              says("signal=stream-value and signal=mailbox tie for first in stream order: a round trip "
                   "takes 4.90 us to 5 us, 8.00x to 8.16x as fast as signal=callback"));
  EXPECT_THAT(verdict, says("signal=in-kernel wins inside a kernel: a round trip takes 2 us, 20.0x"));
  EXPECT_THAT(verdict, says("None of 800 handoffs stalled"));
  EXPECT_EQ(cell(verdict, 0, 0, "GPU to CPU"), "10 us");
  EXPECT_EQ(cell(verdict, 0, 0, "CPU to GPU"), "30 us");
}

TEST(Handoffs, SaysOfEachStallWhetherItLackedACpu) {
  Study study;
  study.add("", {handoff("mailbox", [](At at) {
              return at.iteration == 7 || at.iteration == 50 ? 4000 * us : 6 * us;
            })});
  study.edit = answer_handoffs;
  EXPECT_THAT(study.verdict(R"("kind":"handoffs")"),
              says("2 of 100 handoffs stalled, for up to 4 ms: in 1 the thread was waiting for a CPU and in "
                   "1 it was not"));
}

TEST(Handoffs, FindsSerialisedCallbacks) {
  Study study;
  for (const std::string_view signal : {"callback", "mailbox"}) {
    OpSpec rival = on_lane(handoff(signal, constant(500 * us), 200 * us), "rival");
    rival.op.name = "rival";
    study.add(fmt::format("signal={}", signal), {handoff(signal, constant(500 * us), 200 * us), rival});
  }
  study.edit = [](int, trace::Rows& rows) {
    for (const trace::Event& event : rows.events) {
      const std::int64_t begin = event.start_ns + (event.op == 1 ? 250 * us : 20 * us);
      rows.handoffs.push_back({event.op, event.iteration, begin, begin + (200 * us), 0});
    }
  };
  EXPECT_THAT(study.verdict(R"("kind":"handoffs")").answers,
              ElementsAre("For signal=callback: are serialised", "For signal=mailbox: can run side by side"));
}

/// A small copy whose call takes 4 us alone and `host_ns` beside another thread's op, which spans it.
analysis::Verdict slow_call(std::string_view memory, const OpSpec& other, std::int64_t host_ns,
                            std::int64_t runqueue_ns = 0, std::int64_t device_ns = 8 * us) {
  Study study;
  study.add("company=alone", {host_copy("small", memory, false, 400'000, constant(8 * us))});
  study.add("company=busy", {host_copy("small", memory, false, 400'000, constant(device_ns)), other});
  study.edit = [&](int, trace::Rows& rows) {
    for (trace::Event& event : rows.events) {
      event.issue_ns = event.start_ns;
      event.api_ns = std::array{4 * us, host_ns, event.duration_ns}.at(event.op);
      rows.calls.push_back(
          {event.op, event.iteration, event.op == 2 ? 1 : 0, 0, event.op == 1 ? runqueue_ns : 0});
    }
  };
  return study.verdict(R"("kind":"calls","axis":["company"])");
}

TEST(Calls, TellsALockFromABusyBusFromAMissingCpu) {
  OpSpec allocate = on_lane(compute("allocate", 200 * us), "large");
  allocate.op.kind = "allocate";
  const OpSpec large = on_lane(host_copy("large", "pinned", false, 10'000'000, constant(200 * us)), "large");
  const OpSpec crawling =
      on_lane(host_copy("large", "pageable", false, 400'000, constant(200 * us)), "large");

  EXPECT_THAT(slow_call("pinned", allocate, 174 * us),
              says("a lock: slow calls such as those of small lose 170 us each"));
  EXPECT_EQ(cell(slow_call("pinned", allocate, 174 * us), 0, 1, "in progress"), "allocate");
  EXPECT_THAT(slow_call("pinned", allocate, 174 * us, 160 * us).answers,
              ElementsAre("For company=busy: a missing CPU"));
  EXPECT_THAT(slow_call("pageable", large, 174 * us).answers, ElementsAre("For company=busy: a busy bus"));
  // The same wait beside a copy whose bytes cannot have filled the link.
  EXPECT_THAT(slow_call("pageable", crawling, 174 * us).answers, ElementsAre("For company=busy: a lock"));
  EXPECT_THAT(slow_call("pinned", large, 4 * us, 0, 100 * us), says("the copy shared the link with large"));
  EXPECT_THAT(slow_call("pageable", on_lane(large, "compute"), 174 * us).answers,
              ElementsAre("For company=busy: their own stream"));
  for (const OpSpec& blocking : {allocate, crawling}) {
    EXPECT_THAT(slow_call("pageable", on_lane(blocking, "compute"), 174 * us).answers,
                ElementsAre("For company=busy: a lock"));
  }
  EXPECT_THAT(slow_call("pinned", on_lane(compute("brief", us), "large"), 174 * us),
              says("the main cause is unknown"));
  EXPECT_THAT(slow_call("pinned", large, 7 * us).answers, ElementsAre("In every case: no difference"));
  // The thread waited for longer than the call lasted, so not during it.
  EXPECT_THAT(slow_call("pinned", allocate, 174 * us, 4000 * us).answers,
              ElementsAre("For company=busy: a lock"));
}

/// Every `period`th call loses `lost_ns`, and the thread is in the run queue for a share of its time.
analysis::Verdict rare_slow_calls(std::uint32_t period, std::int64_t lost_ns, double queued) {
  Study study;
  for (const char* label : {"company=alone", "company=busy"})
    study.add(label, {host_copy("small", "pinned", false, 400'000, constant(8 * us))});
  study.edit = [&](int, trace::Rows& rows) {
    for (trace::Event& event : rows.events) {
      event.api_ns = (4 * us) + (event.op == 1 && event.iteration % period == 0 ? lost_ns : 0);
      rows.calls.push_back({event.op, event.iteration});
    }
    rows.threads = {{.point = 1, .wall_ns = 1000 * us, .runqueue_ns = std::llround(queued * 1000 * us)}};
  };
  return study.verdict(R"("kind":"calls","axis":["company"])");
}

TEST(Calls, NamesOnlyWhatSlowsTheMeanCallOrStarvesTheThread) {
  EXPECT_THAT(rare_slow_calls(5, 25 * us, 0).answers, ElementsAre("In every case: no difference"));
  EXPECT_THAT(rare_slow_calls(5, 100 * us, 0).answers, ElementsAre("For company=busy: unknown"));
  EXPECT_THAT(rare_slow_calls(1000, 4000 * us, 0.1).answers, ElementsAre("In every case: no difference"));
  EXPECT_THAT(rare_slow_calls(1, 0, 0.6),
              says("a missing CPU: threads spend 60% of their time in the run queue, always between calls"));
}

TEST(Concurrency, TellsGainFromSharingFromTakingTurns) {
  Study study;
  const auto pair = [&](const std::string& label, std::int64_t together, std::int64_t delay) {
    const Timing time = [=](At at) { return at.alone ? 1000 * us : together; };
    OpSpec second = on_lane(compute("second", time), "second");
    second.delay = [=](At at) { return at.alone ? 0 : delay; };
    study.add({.label = label, .ops = {compute("first", time), second}, .isolate = true});
  };
  pair("kernels=small", 1000 * us, 0);
  pair("kernels=sharing", 2000 * us, 0);
  pair("kernels=filling", 1000 * us, 1000 * us);
  study.edit = [](int, trace::Rows& rows) {
    for (const trace::Event& event : rows.events) {
      for (int sm = 0; sm < 4 && event.iteration == 0; ++sm) {
        rows.residency.push_back(
            {event.op, 0, event.op == 1 ? sm + 4 : sm, event.start_ns, event.duration_ns});
      }
    }
  };
  const auto verdict = study.verdict(R"("kind":"concurrency","margin":0.1)");
  EXPECT_THAT(verdict, says("small, the kernels run together, and it pays: 2.00x (2.00x to 2.00x) as fast as "
                            "apart, and side by side for 100% of the time, sharing 0 SMs"));
  EXPECT_THAT(verdict.sentences[1], testing::AllOf(HasSubstr("slow each other"), HasSubstr("sharing 4 SMs")));
  EXPECT_THAT(verdict.sentences[2], testing::AllOf(HasSubstr("take turns"), HasSubstr("sharing 0 SMs")));
  EXPECT_THAT(verdict.tables[1].rows[1], ElementsAre("", "second", "0 ns", "5 us", "1.00 ms", "4", "4-7"));
}

TEST(Concurrency, AGainOverPartitionsAloneIsNotSaidToPay) {
  Study study;
  for (const int sms : {0, 64}) {
    const std::int64_t time = sms > 0 ? 2000 * us : 1000 * us;
    study.add({.label = fmt::format("sms={}", sms),
               .ops = {compute("first", time), on_lane(compute("second", time), "second")},
               .isolate = true,
               .settings = fmt::format(R"({{"pacing":"joined","lanes":[{{"sms":0}},{{"sms":{}}}]}})", sms)});
  }
  EXPECT_THAT(
      study.verdict(R"("kind":"concurrency","margin":0.1)").answers,
      ElementsAre("For sms=0: the kernels run together, and it pays", HasSubstr("alone in its partition")));
  EXPECT_THAT(study.verdict(R"("kind":"overlap")"), says("For sms=64, each side has only its partition"));
}

TEST(Concurrency, AGainFromACopyIsNotCreditedToKernels) {
  const OpSpec copy = on_lane(host_copy("out", "pinned", true, 8, constant(1000 * us)), "copy");
  OpSpec second = on_lane(compute("second", 500 * us), "second");
  second.delay = [](At at) { return at.alone ? 0 : 500 * us; };
  Study study;
  study.add({.label = "kernels=1", .ops = {compute("first", 1000 * us), copy}, .isolate = true});
  study.add({.label = "kernels=2", .ops = {compute("first", 500 * us), second, copy}, .isolate = true});
  EXPECT_THAT(study.verdict(R"("kind":"concurrency","margin":0.1)").answers,
              ElementsAre(HasSubstr("no device has compute kernels in two lanes"),
                          HasSubstr("the kernels take turns")));
}

TEST(Concurrency, SaysWhereMoreStreamsStopHelping) {
  Study study;
  for (const int streams : {1, 2, 8, 32}) {
    study.add(fmt::format("streams={}", streams), {compute("k", 800 * us / std::min(streams, 8))});
  }
  EXPECT_THAT(study.verdict(R"("kind":"concurrency","axis":["streams"],"margin":0.1)"),
              says("grows up to streams=8, where it is 8.00x"));
}

TEST(Timers, GivesEachOnesBiasAndCost) {
  Study study;
  const auto timed = [&](const std::string& timer, std::int64_t bias, std::int64_t cost) {
    std::vector<OpSpec> ops;
    for (const char* name : {"wait.0", "wait.1", "work"}) {
      OpSpec& op = ops.emplace_back(compute(name, [=](At at) { return (10 * us) + (at.traced ? bias : 0); }));
      op.delay = [=](At at) { return at.traced ? cost - bias : 0; };
      op.op.timer = timer;
      op.op.args = R"({"duration":10000})";
    }
    ops.back().op.kind = "fma";
    study.add("timer=" + timer, ops);
  };
  timed("events", 3000, 3300);
  timed("stamps", 40, 100);
  timed("cupti", 800, 250);
  const auto verdict = study.verdict(R"("kind":"timers")");
  EXPECT_THAT(
      verdict,
      says("Timed by events, a wait of known length reads 3 us too long and timing adds 3.30 us to each op"));
  EXPECT_THAT(verdict.answers, ElementsAre("least bias: stamps", "least cost: stamps and cupti"));
  EXPECT_THAT(cell(verdict, 0, 1, "bias"), testing::StartsWith("2.96 us"));
}

TEST(Timers, ACostIsSharedAmongTheOpsOfOneDevice) {
  const auto wait = [](int rank, const char* name, std::int64_t cost) {
    OpSpec op = only_on(rank, compute(name, 10 * us));
    op.delay = [=](At at) { return at.traced ? cost : 0; };
    return op;
  };
  Study study(2);
  study.add("cost=2", {wait(0, "a", 2 * us), wait(1, "b", 2 * us)});
  study.add("cost=9", {wait(0, "a", 9 * us), wait(1, "b", 9 * us)});
  const auto verdict = study.verdict(R"("kind":"timers")");
  EXPECT_THAT(verdict, says("timing adds 2 us to each op"));
  EXPECT_THAT(verdict.answers, testing::IsEmpty()) << "one timer has no rival";
}

/// A kernel and a copy of 100 us each, of which `hidden` are side by side. Ten iterations ideally take 110 us
/// each.
void add_layout(Study& study, const std::string& label, std::int64_t hidden, std::string_view lanes,
                std::string_view memory = "pinned", bool follow_up = false) {
  OpSpec out = on_lane(host_copy("out", memory, true, 8, constant(100 * us)), "copy");
  out.delay = constant((100 - hidden) * us);
  study.add({.label = label,
             .ops = {compute("kernel", 100 * us), out},
             .settings = fmt::format(R"({{"pacing":"free","lanes":{}}})", lanes)},
            follow_up);
}

constexpr const char* by_layout = R"("kind":"pipeline","axis":["layout"],"margin":0.1)";

TEST(Pipeline, SaysNoDifferenceWhenThereIsNone) {
  Study study;
  add_layout(study, "layout=turns", 90, R"([{"streams":2}])");
  add_layout(study, "layout=dedicated", 88, "[{},{}]");
  const auto verdict = study.verdict(by_layout);
  EXPECT_THAT(verdict.sentences, ElementsAre("In this run, there is no difference (within 10%) between the "
                                             "layouts, at 1.00x to 1.02x the ideal pipeline's time."));
  EXPECT_EQ(cell(verdict, 0, 0, "ideal"), "110 us");
}

TEST(Pipeline, AStageIsWhatOneDeviceRuns) {
  Study study(4);
  study.add("layout=split", {in_pairs(collective("x", 8, 100 * us))});
  EXPECT_EQ(cell(study.verdict(by_layout), 0, 0, "ideal"), "100 us");
  Study staggered(2);
  staggered.add("layout=stages", {only_on(0, compute("k.0", 100 * us)), compute("k.1", 100 * us),
                                  only_on(1, compute("k.2", 100 * us))});
  EXPECT_EQ(cell(staggered.verdict(by_layout), 0, 0, "ideal"), "200 us");
}

TEST(Pipeline, ALayoutLosesOnlyIfItDoesSoAgain) {
  const std::string confirmed = std::string(by_layout) + R"(,"confirm":1)";
  Study study;
  add_layout(study, "layout=turns", 90, R"([{"streams":2}])");
  add_layout(study, "layout=disturbed", 50, "[{},{}]");
  add_layout(study, "layout=level", 85, "[{},{}]");
  add_layout(study, "layout=serial", 0, R"([{"streams":1}])");
  EXPECT_THAT(analysis::follow_ups(study.run(confirmed), "test"),
              ElementsAre(R"({"layout":"disturbed"})", R"({"layout":"serial"})"));
  add_layout(study, "layout=disturbed", 90, "[{},{}]", "pinned", true);
  add_layout(study, "layout=serial", 0, R"([{"streams":1}])", "pinned", true);
  EXPECT_THAT(
      study.verdict(confirmed).answers,
      ElementsAre(
          "In this run: layout=serial loses, and there is no difference (within 10%) between the others",
          "For layout=serial: one stream runs its ops in turn"));
}

TEST(Pipeline, NamesWhyALayoutLosesItsOverlap) {
  Study study;
  add_layout(study, "layout=serial", 0, R"([{"streams":1}])");
  add_layout(study, "layout=turns", 90, R"([{"streams":2}])");
  add_layout(study, "layout=pageable", 0, "[{},{}]", "pageable");
  add_layout(study, "layout=host", -100, "[{},{}]");
  study.edit = [](int, trace::Rows& rows) {
    rows.ops[7].after = R"([{"op":6,"back":0,"edge":"host"}])";
    for (trace::Event& event : rows.events) event.api_ns = event.op == 5 ? event.duration_ns : event.api_ns;
  };
  const auto verdict = study.verdict(by_layout);
  EXPECT_THAT(verdict, says("layout=turns wins"));
  EXPECT_THAT(verdict.answers, Contains("For layout=serial: one stream runs its ops in turn"));
  EXPECT_THAT(verdict.answers, Contains(HasSubstr("For layout=pageable: the call of 'out' holds the host")));
  EXPECT_THAT(verdict.answers,
              Contains("For layout=host: the device idles while the host synchronises before 'out'"));
}

}  // namespace
}  // namespace crosstalk::support
