#include "trace/reader.hpp"

#include <cstdlib>
#include <future>

#include "core/error.hpp"
#include "tests/trace/sample_rows.hpp"
#include "trace/codec.hpp"
#include "trace/hdf5.hpp"
#include "trace/writer.hpp"

namespace crosstalk::trace {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Reading : public TraceTest {
 protected:
  void expect_refusal(const std::string& cause, const Selection& selection = {}) const {
    EXPECT_THAT([&] { Reader(path).read(selection); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(path.string()), HasSubstr(cause))));
  }
  void overwrite(std::string_view bytes) const { std::ofstream(path, std::ios::binary) << bytes; }
};

TEST_F(Reading, GivesBackEveryValue) {
  write_trace(folder, sample_header, sample_rows(3, 5));
  Reader reader(path);
  EXPECT_EQ(difference(reader.read(), sample_rows(3, 5)), "");
  const Header& header = reader.header();
  EXPECT_EQ(
      std::tie(header.run_id, header.rank, header.world_size, header.host, header.backend, header.complete),
      std::tuple("run-1", 3, 8, "nöde 7", "cpu", true));
  EXPECT_EQ(reader.size("events"), 15);
}

TEST_F(Reading, StillReadsAllOfFormat1) {
  Reader reader(rank_path(CROSSTALK_FORMAT_1, 1));
  const Part part = reader.read();
  EXPECT_EQ(reader.header().run_id, "7d5d0ef30110a7bf");
  // As h5py gives them.
  EXPECT_THAT((std::vector{part.launches.size(), part.scenarios.size(), part.points.size(), part.ops.size(),
                           part.events.size(), part.batches.size(), part.threads.size(), part.calls.size(),
                           part.clock.size(), part.telemetry.size()}),
              testing::ElementsAre(1, 1, 2, 12, 1200, 92, 6, 1200, 3, 2));
  EXPECT_EQ(part.points.back().label, "size=64KiB");
  EXPECT_EQ(part.events.back().start_ns, 4516784304526);
}

TEST(Decoding, AChunkIsTakenForARecentOneOnlyIfAllOfItIsTheSame) {
  Bytes plain(4096);
  plain[1] = 7;
  Codec codec;
  const auto packed = codec.encode(plain, 4);
  Bytes stored(packed.begin(), packed.end());
  const auto decoded = [&](std::size_t shuffle) {
    std::ranges::copy(stored, codec.stored(stored.size()).begin());
    Bytes chunk(plain.size(), 1);
    return codec.decode(stored.size(), shuffle, chunk) ? chunk : Bytes();
  };
  EXPECT_EQ(decoded(4), plain);
  EXPECT_EQ(decoded(4), plain);
  EXPECT_EQ(decoded(0).at(1024), 7);  // the first of the second bytes
  stored[stored.size() / 2] ^= 1U;
  EXPECT_TRUE(decoded(0).empty());
}

TEST_F(Reading, AnEmptyTraceHasEmptyTables) {
  write_trace(folder, sample_header, {});
  EXPECT_EQ(difference(Reader(path).read(), {}), "");
}

TEST_F(Reading, ARangeOfPointsGivesExactlyTheirRows) {
  // Some points have no rows, and some span chunks.
  const std::vector<std::size_t> counts{0, 3, 0, 0, 1100, 1, 40, 0};
  const auto rows_of = [&](Range range) {
    Rows rows;
    for (std::uint32_t point = 0; point < counts.size(); ++point) {
      Rows own = sample_point(point, counts[point]);
      if (point < range.begin || point >= range.end) {
        own = {
            .launches = own.launches, .scenarios = own.scenarios, .clock = own.clock, .stalls = own.stalls};
      }
      append(rows, own);
    }
    return rows;
  };
  write_trace(folder, sample_header, rows_of({}));
  Reader reader(path);
  for (const Range range :
       {Range{0, 0}, {0, 1}, {0, 2}, {1, 4}, {2, 4}, {4, 5}, {5, 7}, {7, 8}, {6, 99}, {8, 9}, {5, 2}}) {
    const Part part = reader.read({.points = range});
    EXPECT_EQ(difference(part, rows_of(range)), "") << range.begin << " to " << range.end;
    for (const Event& event : part.events) ASSERT_EQ(part.op(event.op).point, event.op / 2);
  }
}

TEST_F(Reading, OnlyOwnOpsLeavesOutThoseWithoutAGroup) {
  Rows rows = sample_rows(1500, 0);  // its ops span chunks
  for (Op& op : rows.ops) op.group_size = op.point % 700 < 600 && op.point != 3 ? 2 : 0;
  write_trace(folder, sample_header, rows);
  for (const Range range : {Range{}, {3, 4}, {2, 513}, {650, 1450}}) {
    Rows wanted{.ops = rows.ops};
    std::erase_if(wanted.ops, [&](const Op& op) {
      return op.group_size == 0 || op.point < range.begin || op.point >= range.end;
    });
    EXPECT_EQ(difference(Reader(path).read({{"ops"}, range, true}), wanted), "") << range.begin;
  }
}

TEST_F(Reading, ColumnsThatAreNotSelectedKeepTheirDefaults) {
  const Rows rows = sample_rows(2, 1);
  write_trace(folder, sample_header, rows);
  const Part part = Reader(path).read({{"events/duration_ns"}});
  Rows wanted;
  for (const Event& event : rows.events)
    wanted.events.push_back({.op = event.op, .duration_ns = event.duration_ns});
  EXPECT_EQ(difference(part, wanted), "");
  EXPECT_THROW(Reader(path).read({{"events/durations"}}), std::logic_error);
}

TEST_F(Reading, ScanningPassesEveryEventOfItsPointsInOrder) {
  Rows rows = sample_rows(3, 0);
  for (std::uint32_t i = 0; i < 30'000; ++i)
    rows.events.push_back({i / 5000, i, -std::int64_t{i} * 1'000'003, i % 7});
  write_trace(folder, sample_header, rows);
  Rows seen;
  Reader(path).scan_events({{"events"}, {1, 2}}, [&](const EventColumns& events) {
    for (std::size_t i = 0; i < events.op.size(); ++i) {
      seen.events.push_back({events.op[i], events.iteration[i], events.start_ns[i], events.duration_ns[i]});
    }
  });
  EXPECT_EQ(difference(seen, {.events = {rows.events.begin() + 10'000, rows.events.begin() + 20'000}}), "");
}

TEST_F(Reading, ScanningRefusesWhatReadingDoes) {
  for (const auto& [event, cause] : {std::pair(Event{.op = 6}, "row 6 of /events names op 6"),
                                     {{.op = 5, .duration_ns = std::int64_t{1} << 62}, "impossible time"}}) {
    Rows rows = sample_rows(3, 2);
    rows.events.push_back(event);
    write_trace(folder, sample_header, rows);
    EXPECT_THAT([&] { Reader(path).scan_events({{"events"}}, [](const EventColumns&) {}); },
                ThrowsMessage<InputError>(HasSubstr(cause)));
  }
}

TEST_F(Reading, ACatalogServesLaterReadersUntilTheFileChanges) {
  const auto catalog = std::make_shared<Catalog>();
  for (const Rows& rows : {sample_rows(3, 5), sample_rows(4, 900)}) {
    write_trace(folder, sample_header, rows);
    EXPECT_EQ(Reader(path, catalog).size("events"), rows.events.size());
    Reader first(path, catalog);  // which finds some columns there, and has to ask for the others
    EXPECT_EQ(difference(Reader(path, catalog).read(), rows), "");
    EXPECT_EQ(difference(first.read(), rows), "");
  }
  Reader known(path, catalog);
  std::filesystem::remove(path);  // HDF5 could no longer open it.
  EXPECT_EQ(difference(known.read(), sample_rows(4, 900)), "");
}

TEST_F(Reading, APreparedReaderNeverWaitsForTheLibrary) {
  const Rows rows = sample_rows(4, 900);
  write_trace(folder, sample_header, rows);
  Reader reader(path);
  reader.prepare({{"points", "ops", "events"}});
  std::future<Part> part;  // outlives the lock, so that a failure does not hang
  const auto held = h5::lock();
  part = std::async(std::launch::async, [&] { return reader.read({{"points", "ops", "events"}}); });
  ASSERT_EQ(part.wait_for(std::chrono::minutes(1)), std::future_status::ready);
  EXPECT_EQ(part.get().events.size(), rows.events.size());
}

TEST_F(Reading, NeverMixesTwoVersionsOfAFile) {
  const auto catalog = std::make_shared<Catalog>();
  write_trace(folder, sample_header, sample_rows(3, 5));
  EXPECT_EQ(Reader(path, catalog).size("points"), 3);
  Reader reader(path, catalog);
  write_trace(folder, sample_header, sample_rows(4, 5));
  EXPECT_THAT([&] { reader.read(); }, ThrowsMessage<InputError>(HasSubstr("replaced")));
}

TEST_F(Reading, RefusesWhatIsNoTrace) {
  expect_refusal("No such file");
  for (const char* content : {"", "# nccl-tests output\n"}) {
    overwrite(content);
    expect_refusal("cannot open it as a trace");
  }
  std::filesystem::remove(path);
  std::filesystem::create_directory(path);
  expect_refusal("Is a directory");
}

TEST_F(Reading, RefusesATruncatedFile) {
  write_trace(folder, sample_header, sample_rows(2, 3));
  const std::string whole = file_bytes(path);
  for (const std::size_t size : {whole.size() - 1, whole.size() / 2, std::size_t{100}}) {
    overwrite(whole.substr(0, size));
    expect_refusal("truncated");
  }
}

TEST_F(Reading, RefusesRowsThatBelongToNothing) {
  const auto refuses = [&](const std::string& cause, auto spoil, Range points = {}) {
    Rows rows = sample_rows(3, 2);
    spoil(rows);
    write_trace(folder, sample_header, rows);
    expect_refusal(cause, {.points = points});
  };
  refuses("row 5 of /events names op 6", [](Rows& rows) { rows.events.back().op = 6; });
  refuses("row 5 of /events names op 6", [](Rows& rows) { rows.events.back().op = 6; }, {2, 3});
  refuses("row 0 of /events names op 5", [](Rows& rows) { rows.events.front().op = 5; }, {0, 2});
  refuses("/batches names point 3", [](Rows& rows) { rows.batches.back().point = 3; });
  refuses("/ops names point 0", [](Rows& rows) { rows.points.clear(); });
  refuses("/ops is not sorted", [](Rows& rows) { rows.ops.front().point = 1; });
  refuses("impossible time",
          [](Rows& rows) { rows.events[1].start_ns = std::numeric_limits<std::int64_t>::max(); });
  refuses("impossible time",
          [](Rows& rows) { rows.clock[1].offset_ns = std::numeric_limits<std::int64_t>::min(); });
}

TEST_F(Reading, RefusesARankOutsideItsJob) {
  write_trace(folder, {.rank = 3, .world_size = 3}, {});
  expect_refusal("rank 3 of 3");
}

// CROSSTALK_DAMAGE_STEP=1 tries every byte of the file.
TEST_F(Reading, ADamagedByteIsRefusedOrHarmless) {
  const Rows rows = sample_rows(2, 20);
  write_trace(folder, sample_header, rows);
  const std::string whole = file_bytes(path);
  const char* wanted_step =
      std::getenv("CROSSTALK_DAMAGE_STEP");  // NOLINT(concurrency-mt-unsafe): one thread
  int refused = 0;
  for (std::size_t at = 0; at < whole.size(); at += wanted_step != nullptr ? std::stoul(wanted_step) : 499) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << (at % 8)));
    std::filesystem::remove(path);
    overwrite(damaged);
    try {
      Reader reader(path);
      ASSERT_EQ(difference(reader.read(), rows), "") << "byte " << at;
      ASSERT_EQ(reader.header().host, sample_header.host) << "byte " << at;
    } catch (const InputError& error) {
      ASSERT_THAT(error.what(), HasSubstr(path.string()));
      ++refused;
    }
  }
  EXPECT_GT(refused, 20);
}

}  // namespace
}  // namespace crosstalk::trace

/// HDF5 leaks when it fails to load a damaged header, or to close a file on a full disk.
// NOLINTNEXTLINE(clang-diagnostic-reserved-*,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libhdf5"; }
