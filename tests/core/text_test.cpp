#include "core/text.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/error.hpp"

namespace crosstalk {
namespace {

std::string read_back(const std::string& bytes, std::int64_t limit = 100) {
  const std::string path = ::testing::TempDir() + "crosstalk-text-" + std::to_string(getpid());
  std::ofstream(path, std::ios::binary) << bytes;
  std::string text;
  try {
    text = read_text_file(path, limit);
  } catch (const InputError& error) {
    text = error.what();
  }
  std::filesystem::remove(path);
  return text;
}

TEST(Text, IsTrimmedLoweredAndSplit) {
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim("  "), "");
  EXPECT_EQ(lower("MiB"), "mib");
  EXPECT_THAT(split("a,,b,", ','), ::testing::ElementsAre("a", "", "b", ""));
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  EXPECT_EQ(suggest("allreduce", {"all_gather", "all_reduce"}), "did you mean 'all_reduce'?");
  EXPECT_EQ(suggest("SIZE", {"lane", "size"}), "did you mean 'size'?");
  EXPECT_EQ(suggest("banana", {"lane", "size"}), "use one of: lane, size");
  EXPECT_EQ(suggest("x", {}), "there are none");
}

TEST(TextFiles, LoseTheirMarkAndCarriageReturns) {
  EXPECT_EQ(read_back("\xEF\xBB\xBFone\r\ntwo\rthree\n\r\n"), "one\ntwo\nthree\n\n");
}

TEST(TextFiles, AreRefusedWithTheCause) {
  EXPECT_THAT(read_back({'\xFF', '\xFE', 'a', '\0'}), ::testing::HasSubstr("save it as UTF-8"));
  EXPECT_EQ(read_back("1234", 4), "1234");
  EXPECT_THAT(read_back("12345", 4), ::testing::HasSubstr("larger than the limit"));
  EXPECT_THROW(read_text_file(::testing::TempDir(), 100), InputError);
}

}  // namespace
}  // namespace crosstalk
