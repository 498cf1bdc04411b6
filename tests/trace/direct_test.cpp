#include "trace/direct.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "tests/trace/sample_rows.hpp"
#include "trace/columns.hpp"
#include "trace/reader.hpp"
#include "trace/writer.hpp"

namespace crosstalk::trace {
namespace {

/// Reader would hide a DirectFile that has no answers, by asking the library.
class ReadingDirectly : public TraceTest {
 protected:
  DirectFile opened() {
    descriptor_.reset(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return {descriptor_.get(), std::filesystem::file_size(path)};
  }

  void expect_every_chunk(const Rows& rows) {
    DirectFile file = opened();
    tables([&]<class Row>(const std::string& table, std::vector<Row> Rows::* part) {
      columns<Row>([&]<class T>(const char* name, T Row::*) {
        const std::string full = "/" + table + "/" + name;
        DirectColumn column = file.column(full, h5::type_of<T>()).value_or(DirectColumn{});
        ASSERT_GT(column.chunk_rows, 0) << full;
        ASSERT_EQ(column.rows, (rows.*part).size()) << full;
        std::uint64_t number = 0;
        for (; number * column.chunk_rows < column.rows; ++number) {
          ASSERT_TRUE(file.chunk(column, number)) << full << " " << number;
        }
        EXPECT_FALSE(file.chunk(column, number)) << full;
      });
    });
    EXPECT_EQ(difference(Reader(path).read(), rows), "");
  }

 private:
  Handle<int, close, -1> descriptor_;
};

TEST_F(ReadingDirectly, FindsAllThatAWriterAppended) {
  Writer writer(folder, sample_header);
  for (std::uint32_t point = 0; point < 4; ++point) {
    writer.append(sample_point(point, 3));
    writer.publish(point == 3);
  }
  expect_every_chunk(sample_rows(4, 3));
  const DirectFile file = opened();
  EXPECT_EQ(file.text("host"), "nöde 7");
  EXPECT_EQ(file.integer("rank"), 3);
  EXPECT_EQ(file.integer("complete"), 1);
}

TEST_F(ReadingDirectly, FollowsTheIndexOfALongColumn) {
  // Text this wide has a chunk to each row, and 1,100 chunks reach the third secondary block.
  Rows rows;
  for (int row = 0; row < 1100; ++row) rows.launches.push_back({.info = std::to_string(row)});
  rows.launches.front().info.resize(8192, 'x');
  write_trace(folder, sample_header, rows);
  expect_every_chunk(rows);
}

TEST_F(ReadingDirectly, HasNoAnswerForAnotherNameOrType) {
  write_trace(folder, sample_header, sample_rows(1, 1));
  DirectFile file = opened();
  EXPECT_FALSE(file.integer("host"));
  EXPECT_FALSE(file.text("hos"));
  EXPECT_FALSE(file.column("/events/op", h5::Type::int32));
  EXPECT_FALSE(file.column("/events/start_ns", h5::Type::real));
  EXPECT_FALSE(file.column("/events/o", h5::Type::uint32));
  EXPECT_FALSE(file.column("/event/op", h5::Type::uint32));
}

}  // namespace
}  // namespace crosstalk::trace
