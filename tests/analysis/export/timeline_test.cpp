#include "analysis/export/timeline.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <map>
#include <set>

#include "core/error.hpp"
#include "tests/support/run_builder.hpp"

namespace crosstalk::timeline {
namespace {

using nlohmann::json;
using testing::ElementsAre;

struct Shown {
  std::string name;
  std::string track;
  std::string process;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  json args;
};

/// Reads a timeline by the rules of a viewer, and fails the test for whatever a viewer would drop.
class Viewer {
 public:
  explicit Viewer(const std::string& text) {
    const json events = json::parse(text).at("traceEvents");
    for (const json& event : events) {
      if (event.at("ph") == "M" && event.at("name") == "process_name")
        names_[event.at("pid")] = event["args"]["name"];
      if (event.at("ph") == "M" && event.at("name") == "thread_name")
        names_[event.at("tid")] = event["args"]["name"];
      if (event.at("ph") == "X") add_slice(event);
    }
    std::map<int, json> open;
    for (const json& event : events) {
      if (event.at("ph") == "s") {
        EXPECT_TRUE(open.emplace(event.at("id"), event).second);
      } else if (event.at("ph") == "f") {
        const json& start = open.at(event.at("id"));
        EXPECT_LE(start.at("ts"), event.at("ts"));
        EXPECT_EQ(event.at("bp"), "e");
        flows.emplace_back(enclosing(start), enclosing(event));
      }
    }
    EXPECT_EQ(flows.size(), open.size());
  }

  [[nodiscard]] std::vector<Shown> named(std::string_view name) const {
    std::vector<Shown> found;
    for (const auto& [thread, slices] : threads_) {
      std::ranges::copy_if(slices, std::back_inserter(found),
                           [&](const Shown& slice) { return slice.name == name; });
    }
    return found;
  }

  std::vector<std::pair<Shown, Shown>> flows;

 private:
  static std::int64_t ns(const json& us) { return std::llround(us.get<double>() * 1000); }

  void add_slice(const json& event) {
    const Shown slice{event.at("name"),
                      names_.at(event.at("tid")),
                      names_.at(event.at("pid")),
                      ns(event.at("ts")),
                      ns(event.at("ts")) + ns(event.at("dur")),
                      event.at("args")};
    EXPECT_GE(slice.start_ns, 0);
    EXPECT_GE(slice.end_ns, slice.start_ns);
    for (const Shown& other : threads_[event.at("tid")]) {
      EXPECT_TRUE(other.end_ns <= slice.start_ns || slice.end_ns <= other.start_ns) << event;
    }
    threads_[event.at("tid")].push_back(slice);
  }

  [[nodiscard]] Shown enclosing(const json& event) const {
    for (const Shown& slice : threads_.at(event.at("tid"))) {
      const std::int64_t at = ns(event.at("ts"));
      if (at == slice.start_ns || (at > slice.start_ns && at < slice.end_ns)) return slice;
    }
    ADD_FAILURE() << "no slice holds " << event;
    return {};
  }

  std::map<int, std::string> names_;
  std::map<int, std::vector<Shown>> threads_;
};

class TimelineTest : public testing::Test {
 protected:
  void save(const std::function<void(trace::Header&, trace::Rows&)>& edit = {},
            const std::string& name = "work") {
    support::RunBuilder builder(2);
    for (const char* label : {"first", "second"}) {
      builder.add({.label = label,
                   .ops = {support::compute(name, 50'001), support::collective("sum", 64, 20'000)},
                   .batches = 1,
                   .iterations = 3});
    }
    builder.write(folder_.path(), edit);
  }
  Viewer view(const Selection& selection = {}) {
    std::string text;
    write_timeline(analysis::Run(folder_.path()), selection, [&](std::string_view block) { text += block; });
    return Viewer(text);
  }

 private:
  support::TempFolder folder_;
};

TEST_F(TimelineTest, RanksShareOneClockAndCallsLeadToTheirOps) {
  save();
  const Viewer viewer = view();
  const std::vector<Shown> work = viewer.named("work");
  ASSERT_EQ(work.size(), 12);
  for (std::size_t i = 0; i < 6; ++i) {
    EXPECT_EQ(work[i].start_ns, work[i + 6].start_ns);  // though their own clocks are a second apart
    EXPECT_EQ(work[i].end_ns - work[i].start_ns, 50'001);
    EXPECT_EQ(work[i].args.at("iteration"), i % 3);
  }
  EXPECT_EQ(work[6].process, "rank 1 on node0 (cpu)");
  EXPECT_EQ(work[0].track, "compute");
  EXPECT_EQ(viewer.named("sum").at(0).track, "comm");
  EXPECT_EQ(viewer.named("test first").at(0).start_ns, 0);
  EXPECT_EQ(viewer.flows.size(), 24);
  for (const auto& [call, op] : viewer.flows) {
    EXPECT_THAT(call.name, testing::AnyOf("issue " + op.name, "issue several ops"));
    EXPECT_EQ(call.process, op.process);
  }
}

TEST_F(TimelineTest, SelectsRanksPointsAndTimeWithoutMovingAnything) {
  save();
  const std::vector<Shown> all = view().named("work");
  const std::vector<Shown> some = view({.ranks = {1}, .points = {false, true}}).named("work");
  ASSERT_EQ(some.size(), 3);
  EXPECT_EQ(some[0].start_ns, all[9].start_ns);
  EXPECT_EQ(some[0].process, all[9].process);
  const Duration inside(all[1].start_ns + 30'000);
  const Viewer moment = view({.from = inside, .to = inside});
  EXPECT_EQ(moment.named("work").size(), 2);
  EXPECT_TRUE(moment.named("sum").empty());
  EXPECT_THROW(view({.from = std::chrono::hours(1)}), InputError);
}

TEST_F(TimelineTest, OnlyARealOverlapGetsAnotherTrack) {
  save([](trace::Header& header, trace::Rows& rows) {
    for (trace::Event& event : rows.events) {
      if (rows.ops[event.op].name == "work") event.duration_ns += header.rank == 0 ? 500 : 20'000;
    }
  });
  std::map<std::string, std::set<std::string>> tracks;
  for (const Shown& slice : view().named("work")) tracks[slice.process].insert(slice.track);
  EXPECT_THAT(tracks.begin()->second, ElementsAre("compute"));
  EXPECT_THAT(tracks.rbegin()->second, ElementsAre("compute", "compute (2)"));
  EXPECT_EQ(view().named("work").at(0).args.at("duration_ns"), 50'501);
}

TEST_F(TimelineTest, AGraphIsOneCallWithManyArrows) {
  save([](trace::Header& /*header*/, trace::Rows& rows) {
    for (trace::Event& event : rows.events) {
      event.issue_ns = rows.points[rows.ops[event.op].point].begin_ns;
      event.api_ns = 10;
    }
  });
  EXPECT_EQ(view().named("issue several ops").size(), 4);
  EXPECT_EQ(view().flows.size(), 24);
}

TEST_F(TimelineTest, AResumedLaunchFollowsTheFirstWhateverItsClock) {
  save([](trace::Header& /*header*/, trace::Rows& rows) {
    constexpr std::int64_t shift_ns = -5'000'000'000;
    rows.launches.push_back(rows.launches[0]);
    rows.clock.push_back({rows.clock[0].local_ns + shift_ns, rows.clock[0].offset_ns, 0, 1});
    rows.points[1].launch = 1;
    rows.points[1].begin_ns += shift_ns;
    rows.points[1].end_ns += shift_ns;
    for (trace::Event& event : rows.events) {
      if (rows.ops[event.op].point == 0) continue;
      event.start_ns += shift_ns;
      event.issue_ns += shift_ns;
    }
  });
  const Viewer viewer = view();
  EXPECT_EQ(viewer.named("test second").at(0).start_ns,
            viewer.named("test first").at(0).end_ns + 1'000'000'000);
}

TEST_F(TimelineTest, NamesStayText) {
  const std::string name = "\"},{\"é\\\n</script>{}";
  save({}, name);
  EXPECT_EQ(view().named(name).size(), 12);
}

}  // namespace
}  // namespace crosstalk::timeline
