#include "trace/writer.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>
#include <thread>

#include "core/error.hpp"
#include "tests/trace/sample_rows.hpp"
#include "trace/reader.hpp"

namespace crosstalk::trace {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Writing : public TraceTest {
 protected:
  [[nodiscard]] std::ptrdiff_t files() const { return std::distance(fs::directory_iterator(folder), {}); }
  [[nodiscard]] std::string against(const Rows& wanted) const {
    return difference(Reader(path).read(), wanted);
  }

  static void publish_point(Writer& writer, std::size_t count) {
    writer.append(sample_point(writer.points(), count));
    writer.publish(false);
  }
};

/// Stands in for a full disk.
class FileSizeLimit : Pinned {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    static_cast<void>(std::signal(SIGXFSZ, handler_));
  }

 private:
  rlimit before_{};
  void (*handler_)(int);
};

TEST_F(Writing, EachPublicationHoldsAllRowsSoFar) {
  {
    Writer writer(folder, sample_header);
    Rows wanted;
    // Appends that end before, on and after the end of a chunk.
    for (const std::size_t count : {0, 1023, 1, 1, 2050, 0, 7}) {
      append(wanted, sample_point(writer.points(), count));
      publish_point(writer, count);
      ASSERT_EQ(against(wanted), "");
      ASSERT_FALSE(Reader(path).header().complete);
      ASSERT_LE(files(), 2);
    }
    EXPECT_EQ(writer.ops(), 14);
    writer.publish(true);
    EXPECT_EQ(against(wanted), "");
    EXPECT_TRUE(Reader(path).header().complete);
    EXPECT_EQ(files(), 1);
  }
  EXPECT_EQ(files(), 1);
}

TEST_F(Writing, RowsStayUnseenUntilPublished) {
  {
    Writer writer(folder, sample_header);
    EXPECT_EQ(files(), 0);
    publish_point(writer, 2);
    publish_point(writer, 2);
    writer.append(sample_point(2, 2));
  }
  EXPECT_EQ(against(sample_rows(2, 2)), "");
  EXPECT_EQ(files(), 1);
}

TEST_F(Writing, AFileThatSomeoneHoldsIsNeverChanged) {
  Writer writer(folder, sample_header);
  publish_point(writer, 2);
  Reader slow(path);
  publish_point(writer, 2);
  fs::create_hard_link(path, folder / "backup.h5");
  for (int i = 0; i < 3; ++i) publish_point(writer, 2);
  EXPECT_EQ(difference(slow.read(), sample_rows(1, 2)), "");
  EXPECT_EQ(difference(Reader(folder / "backup.h5").read(), sample_rows(2, 2)), "");
  EXPECT_EQ(against(sample_rows(5, 2)), "");
}

TEST_F(Writing, AnEventTakesAtMostTenBytesHoweverOftenItIsPublished) {
  constexpr std::uint32_t publications = 60;
  constexpr std::uint32_t events = 3000;
  Writer writer(folder, sample_header);
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same data each time
  const auto jitter = [&](std::int64_t ns) {
    return ns + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(ns / 10));
  };
  std::int64_t now_ns = 900'000'000'000'000;
  for (std::uint32_t point = 0; point < publications; ++point) {
    Rows rows{.points = {{}}, .ops = {{.point = point}, {.point = point}}};
    for (std::uint32_t i = 0; i < events; ++i) {
      rows.events.push_back(
          {(2 * point) + (i % 2), i / 2, now_ns, jitter(40'000), now_ns - jitter(9000), jitter(3000)});
      now_ns += jitter(45'000);
    }
    writer.append(std::move(rows));
    writer.publish(point + 1 == publications);
  }
  EXPECT_LE(static_cast<double>(fs::file_size(path)) / (publications * events), 10);
}

TEST_F(Writing, AFullDiskLosesNothing) {
  Writer writer(folder, sample_header);
  publish_point(writer, 3);
  publish_point(writer, 3);
  const std::string before = file_bytes(path);
  writer.append(sample_point(2, 1000));
  // The first limit stops the catching up, and the others the new copy that follows a failure.
  for (const rlim_t bytes : {before.size(), before.size() + 2000, std::size_t{100}}) {
    const FileSizeLimit limit(bytes);
    EXPECT_THAT([&] { writer.publish(false); },
                ThrowsMessage<RunError>(AllOf(HasSubstr(path.string()), HasSubstr("File too large"))));
  }
  EXPECT_TRUE(file_bytes(path) == before);
  EXPECT_EQ(files(), 1);

  writer.publish(true);
  Rows wanted = sample_rows(2, 3);
  append(wanted, sample_point(2, 1000));
  EXPECT_EQ(against(wanted), "");
}

TEST_F(Writing, ADiskThatIsFullFromTheStartLeavesNoFile) {
  for (const rlim_t bytes : {0, 3000, 30'000}) {
    const FileSizeLimit limit(bytes);
    EXPECT_THAT([&] { write_trace(folder, sample_header, sample_rows(1, 1)); },
                ThrowsMessage<RunError>(HasSubstr("File too large")));
    EXPECT_EQ(files(), 0);
  }
}

TEST_F(Writing, NamesAFolderThatIsGone) {
  Writer started(folder, sample_header);
  publish_point(started, 1);
  publish_point(started, 1);
  fs::remove_all(folder);
  Writer fresh(folder, sample_header);
  for (Writer* writer : {&started, &fresh}) {
    EXPECT_THAT(
        [&] { writer->publish(false); },
        ThrowsMessage<RunError>(AllOf(HasSubstr(path.string()), HasSubstr("No such file or directory"))));
  }
}

TEST_F(Writing, ResumingCutsPointsAndKeepsTheRest) {
  const Rows old = sample_rows(4, 3);
  write_trace(folder, sample_header, old);
  EXPECT_THAT([&] { Writer(folder, sample_header, 5); }, ThrowsMessage<InputError>(HasSubstr("it holds 4")));

  Header moved = sample_header;
  moved.host = "another, with a longer name";
  Writer writer(folder, moved, 2);
  EXPECT_EQ(std::pair(writer.points(), writer.ops()), std::pair(2U, 4U));
  EXPECT_EQ(against(old), "");

  Rows wanted = sample_rows(2, 3);
  std::tie(wanted.launches, wanted.scenarios, wanted.clock, wanted.stalls) =
      std::tie(old.launches, old.scenarios, old.clock, old.stalls);
  for (std::uint32_t point = 2; point < 5; ++point) {
    append(wanted, sample_point(point, 1));
    publish_point(writer, 1);
    EXPECT_EQ(against(wanted), "");
  }
  EXPECT_EQ(Reader(path).header().host, moved.host);
}

TEST_F(Writing, AKillAtAnyMomentLeavesWholePoints) {
  for (int attempt = 0; attempt < 12; ++attempt) {
    // Each child goes on from what the last one left.
    const auto held = static_cast<std::uint32_t>(attempt == 0 ? 0 : Reader(path).size("points"));
    std::array<int, 2> started{};
    ASSERT_EQ(pipe(started.data()), 0);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(60);
      Writer writer(folder, sample_header, held);
      publish_point(writer, 5);
      close(started[1]);
      for (;;) publish_point(writer, 5);
    }
    close(started[1]);
    char none = 0;
    ASSERT_EQ(read(started[0], &none, 1), 0);
    close(started[0]);
    std::this_thread::sleep_for(std::chrono::milliseconds(7 * attempt));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    const Part found = Reader(path).read();
    ASSERT_GT(found.points.size(), held);
    ASSERT_EQ(difference(found, sample_rows(static_cast<std::uint32_t>(found.points.size()), 5)), "");
  }
}

}  // namespace
}  // namespace crosstalk::trace
