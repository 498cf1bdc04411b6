#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "scenario/sweep.hpp"
#include "tests/scenario/kinds.hpp"

namespace crosstalk::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string nop = "[[op]]\nname = 'a'\nkind = 'nop'\nlane = 'x'\n";
const std::string send = "[[op]]\nname = 'a'\nkind = 'send'\nlane = 'x'\n";

std::string read_error(const std::string& body, const std::vector<std::string>& sets = {}) {
  return refusal([&] { read_toy(body, sets); });
}

std::string sweeping(const std::string& value) {
  return "[params]\ns = " + value + "\n" + send + "size = '$s'\n";
}

std::vector<std::string> sizes(const std::string& value, const std::vector<std::string>& sets = {}) {
  const scenario::Scenario scenario = read_toy(sweeping(value), sets);
  return sweep_values(scenario.params.front(), scenario.uses.at("s"), 1);
}

TEST(Reader, NamesTheLineAndSuggestsASpelling) {
  EXPECT_EQ(read_error(send + "sise = 4\n"), "toy.toml:6: 'sise' is not a key of send: did you mean 'size'?");
  EXPECT_EQ(read_error(send + "size = 4\nvia = 'ncl'\n"),
            "toy.toml:7: via: 'ncl' is unknown: did you mean 'nccl'?");
  EXPECT_EQ(read_error("titel = 'x'\n" + nop),
            "toy.toml:2: 'titel' is not a key of a scenario: did you mean 'title'?");
  EXPECT_EQ(read_error("[params]\nsize = 1\n" + send + "size = '$szie'\n"),
            "toy.toml:8: size: there is no parameter 'szie': did you mean 'size'?");
  EXPECT_EQ(read_error("[lane.y]\n" + nop), "toy.toml:2: no op is in the lane 'y': did you mean 'x'?");
}

TEST(Reader, RefusesWhatItCannotMean) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no [[op]]"},
      {"[op]\nname = 'a'\n", ":2: write [[op]]"},
      {"op = [1]\n", "must be a table"},
      {"[=\n", ":2: this is not TOML"},
      {"[lane]\nstreams = 2\n" + nop, "[lane.NAME]"},
      {send, ":2: send needs the key 'size'"},
      {send + "size = 4MiB\n", ":6: this is not TOML"},
      {send + "size = '2,5M'\n", "decimal point"},
      {send + "size = [1, 2]\n", "put the list in [params]"},
      {send + "size = 0\n", "least allowed, 1B"},
      {send + "size = 1\nchunks = 65\n", "most allowed, 64"},
      {send + "size = 1\nchunks = 1.5\n", "not a whole number"},
      {send + "size = 1979-05-27\n", "expected a string"},
      {send + "size = 1\nsplit = 'MOD0'\n", "divides by zero"},
      {"[params]\nspare = 1\n" + nop, ":3: the parameter 'spare' is never used"},
      {"[params]\nranks = 1\n" + nop, "number of ranks"},
      {"[cases.s]\n" + nop, "no case to sweep"},
      {"[cases.s]\none = {}\n" + sweeping("1"), "already the name of a case axis"},
      {"isolate = true\n[measure]\nisolate = true\n" + nop, "set twice"},
      {nop + "[[verdict]]\nkind = 'best'\n", "needs the key 'axis'"},
      {nop + "[[verdict]]\nkind = 'best'\naxis = 'size'\n", "axis: there is no parameter 'size'"},
      {"[params]\nk = ['nop', 'wait']\n[[op]]\nname = 'a'\nlane = 'x'\nkind = '$k'\nduration = '1us'\n",
       "'duration' is not a key of nop"}};
  for (const auto& [body, message] : cases) EXPECT_THAT(read_error(body), HasSubstr(message)) << body;
}

TEST(Reader, TakesAnyLetterInStringsAndComments) {
  EXPECT_EQ(read_toy("title = \"\\\"500µs\\\" # it's\"  # µ\n" + nop).title, "\"500µs\" # it's");
  EXPECT_THAT(read_error("title = 500'µs'\n" + nop), HasSubstr(":2: only ASCII may stand outside quotes"));
  EXPECT_THAT(read_error("title = 500µs\n" + nop), HasSubstr(":2: only ASCII may stand outside quotes"));
  EXPECT_THAT(read_error("title = \"\"\"\\\nµ\"\"\"\n" + nop), HasSubstr("triple quotes"));
}

TEST(Reader, WantsFormatOne) {
  EXPECT_THAT(refusal([] { scenario::read({"a", "a", nop}, toy_kinds()); }), HasSubstr("format = 1"));
  EXPECT_THAT(refusal([] { scenario::read({"a", "a", "format = 2\nnew = 1"}, toy_kinds()); }),
              HasSubstr("reads format 1, not 2"));
}

TEST(Reader, RefusesInputPastItsLimits) {
  std::string dotted = "a";
  for (int i = 0; i < 100'000; ++i) dotted += ".a";
  EXPECT_THAT(read_error(dotted + " = 1\n"), HasSubstr("too many dots"));
  EXPECT_THAT(read_error("a = " + std::string(100'000, '[')), HasSubstr("nested"));
  EXPECT_THAT(read_error(std::string(300'000, '\n') + nop), HasSubstr("limit of 256 KiB"));
  EXPECT_THAT(read_error("title = '" + std::string(1001, 'x') + "'\n" + nop), HasSubstr("at most 1000"));
}

TEST(Ranges, IncludeTheirEndAndNeverPassIt) {
  EXPECT_THAT(sizes("{ from = '64KiB', to = '4MiB', factor = 8 }"), ElementsAre("64KiB", "512KiB", "4MiB"));
  EXPECT_THAT(sizes("{ from = '64M', to = '71M', step = '2M' }"),
              ElementsAre("64MiB", "66MiB", "68MiB", "70MiB"));
  EXPECT_THAT(sizes("{ from = 2, to = '4096T', factor = 9223372036854775807 }"), ElementsAre("2B"));
  EXPECT_THAT(sizes("1", {"s=8..32:x2"}), ElementsAre("8B", "16B", "32B"));
  EXPECT_THAT(sizes("1", {"s=1k..3k:+1k"}), ElementsAre("1KiB", "2KiB", "3KiB"));
  EXPECT_THAT(sizes("1", {" s = 4m, 1024 "}), ElementsAre("4MiB", "1KiB"));
}

TEST(Ranges, ThatWouldNotEndAreRefused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{ from = 0, to = 8, factor = 2 }", "start above 0"},
      {"{ from = 1, to = 8, factor = 1 }", "2 or more"},
      {"{ from = 1, to = 8, factor = 1.5 }", "not a whole number"},
      {"{ from = 1, to = 8, step = 0 }", "step must be above 0"},
      {"{ from = 1, to = 8, step = -1 }", "negative"},
      {"{ from = 8, to = 1, step = 1 }", "before its start"},
      {"{ from = 1, to = '1T', step = 1 }", "limit of 50000 points"},
      {"{ from = 1, to = 8 }", "either factor or step"},
      {"{ from = 1, to = 8, step = 1, factor = 2 }", "either factor or step"},
      {"{ each = 'rank', most = 0 }", "1 or more"},
      {"[]", "empty"},
      {"['4M', 4194304]", "4MiB is listed twice"},
      {"'$ranks'", "cannot stand for another"}};
  for (const auto& [value, message] : cases) {
    EXPECT_THAT(read_error(sweeping(value)),
                ::testing::AllOf(HasSubstr("toy.toml:3: s: "), HasSubstr(message)));
  }
}

TEST(Ranges, AreWhatALoopGives) {
  EXPECT_TRUE(rc::check([] {
    const int from = *rc::gen::inRange(1, 100);
    const int to = from + *rc::gen::inRange(0, 900);
    const int by = *rc::gen::inRange(2, 20);
    const bool factor = *rc::gen::arbitrary<bool>();
    std::vector<std::string> expected;
    for (int value = from; value <= to; value = factor ? value * by : value + by) {
      expected.push_back(std::to_string(value) + "B");
    }
    const std::string range = std::to_string(from) + ".." + std::to_string(to) + (factor ? ":x" : ":+");
    RC_ASSERT(sizes("1", {"s=" + range + std::to_string(by)}) == expected);
  }));
}

TEST(Set, SaysWhatItDidNotFind) {
  const std::string body = "[cases.load]\ngemm = {}\n" + sweeping("1");
  EXPECT_EQ(read_error(body, {"laod=gemm"}),
            "--set laod=gemm: there is no parameter or case axis 'laod': did you mean 'load'?");
  EXPECT_EQ(read_error(body, {"load=gem"}), "--set load=gem: there is no case 'gem': did you mean 'gemm'?");
  EXPECT_THAT(read_error(body, {"s"}), HasSubstr("NAME=VALUE"));
  EXPECT_THAT(read_error(body, {"s="}), HasSubstr("is not a size"));
  EXPECT_THAT(read_error(body, {"s=1..8"}), HasSubstr("FROM..TO:xFACTOR"));
  EXPECT_THAT(read_error(body, {"s=1", "s=2"}), HasSubstr("set twice"));
  EXPECT_THAT(read_error(body, {"budget=1s"}), HasSubstr("a key of [measure]"));
  EXPECT_THAT(read_error(body, {"ranks=2"}), HasSubstr("from the launcher"));
}

TEST(Set, WarnsOfACommaThatMayBeADecimalOne) {
  const auto warnings = [](const std::string& set) {
    std::vector<scenario::Scenario> both{read_toy(sweeping("1")), read_toy(sweeping("1"))};
    scenario::apply_sets(both, {&set, 1});
    return scenario::warnings_of(both);
  };
  EXPECT_THAT(sizes("1", {"s=8,1M"}), ElementsAre("8B", "1MiB"));
  EXPECT_THAT(warnings("s=2,5M"), ElementsAre(HasSubstr("2B and 5M. For one, write 2.5M")));
  EXPECT_THAT(warnings("s=1M,1,5M"), ElementsAre(HasSubstr("write 1.5M")));
  for (const char* list : {"s=2B,5M", "s=8,64,1M", "s=8,128M", "s=4096,1M"})
    EXPECT_THAT(warnings(list), ElementsAre()) << list;
}

TEST(Set, NeedsOnlyOneScenarioToHaveTheName) {
  std::vector<scenario::Scenario> both{read_toy(nop), read_toy(sweeping("1"))};
  scenario::apply_sets(both, std::vector<std::string>{"s=2"});
  EXPECT_TRUE(both[0].params.empty());
  EXPECT_THAT(both[1].params.at(0).items, ElementsAre("2"));
}

TEST(Sources, AreFoundByNameOrFolder) {
  EXPECT_THAT(scenario::find_sources("halo").at(0).text, HasSubstr("grid3d"));
  EXPECT_EQ(scenario::find_sources("patterns/halo").at(0).name, "halo");
  EXPECT_EQ(scenario::find_sources("patterns").size(), 5);
  EXPECT_THAT(refusal([] { scenario::find_sources("colectives"); }),
              HasSubstr("did you mean 'collectives'?"));
  EXPECT_THAT(refusal([] { scenario::find_sources("no/such.toml"); }),
              HasSubstr("'no/such.toml' is neither a file nor"));
  EXPECT_THAT(refusal([] { scenario::find_sources("halo.toml"); }), HasSubstr("did you mean 'halo'?"));
  EXPECT_THAT(refusal([] { scenario::find_sources("."); }), HasSubstr("as in ./*.toml"));
  for (const scenario::Shipped& file : scenario::shipped()) {
    EXPECT_EQ(scenario::find_sources(std::string(file.name)).size(), 1) << file.name << " is ambiguous";
  }
}

}  // namespace
}  // namespace crosstalk::testing
