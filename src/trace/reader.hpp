#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "core/handle.hpp"
#include "trace/schema.hpp"

namespace crosstalk::trace {

/// Rows `begin` to `end` - 1 of a table. Those that do not exist are ignored.
struct Range {
  std::uint32_t begin = 0;
  std::uint32_t end = std::numeric_limits<std::uint32_t>::max();
};

struct Selection {
  /// Tables, as "events", or single columns, as "events/duration_ns"; the other columns then keep their
  /// defaults, except `point` and `op`, which are always read. Empty selects everything.
  /// Every column costs time in every file, so name the columns when reading many ranks.
  std::vector<std::string_view> tables;
  /// Launches, scenarios, clock and stalls belong to no point, and are read whole.
  Range points;
  /// Leaves out the ops with a `group_size` of 0, which in an imported run are most of a rank's. Part::op()
  /// then does not apply.
  bool only_own_ops = false;

  /// With no `column`: whether it has any of the table.
  [[nodiscard]] bool has(std::string_view table, std::string_view column = "") const;
};

/// The selected rows of one file. Row numbers in them are those of the whole file.
struct Part : Rows {
  std::uint32_t first_point = 0;  // the row of points[0]
  std::uint32_t first_op = 0;     // the row of ops[0]

  [[nodiscard]] const Point& point(std::uint32_t row) const { return points.at(row - first_point); }
  [[nodiscard]] const Op& op(std::uint32_t row) const { return ops.at(row - first_op); }
};

/// Consecutive events, by column. A column that was not selected is empty.
struct EventColumns {
  std::span<const std::uint32_t> op;
  std::span<const std::uint32_t> iteration;
  std::span<const std::int64_t> start_ns;
  std::span<const std::int64_t> duration_ns;
};

/// What HDF5 has told the readers of one file: its header, and where its columns lie. Asking costs more than
/// decoding thousands of rows, and cannot be done in parallel. It takes about 200 bytes a column, is
/// forgotten when the file changes, and may be used from any thread.
class Catalog : Pinned {
 private:
  friend class Source;
  struct Contents;
  std::mutex mutex_;
  std::shared_ptr<Contents> contents_;  // empty while a reader has them
};

/// Reads one rank's file, which stays open. Readers in different threads work in parallel; one reader serves
/// one thread. A missing, damaged, foreign, newer or inconsistent file throws InputError naming it.
/// Every `point` and `op` that is returned is a row that exists, within the selected points.
class Reader {
 public:
  /// Give the same `catalog` to all readers of a file that is read more than once.
  explicit Reader(const std::filesystem::path& path, std::shared_ptr<Catalog> catalog = {});
  Reader(Reader&& other) noexcept;
  Reader& operator=(Reader&& other) noexcept;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  [[nodiscard]] const std::filesystem::path& path() const;
  [[nodiscard]] const Header& header() const;
  /// The number of rows of a table.
  std::uint64_t size(std::string_view table);

  /// Finds the columns of several reads to come. Threads take turns at that, and one that needs a second turn
  /// for a file waits for the whole first turn of the next.
  void prepare(const Selection& selection);
  Part read(const Selection& selection = {});
  /// Passes the selected events to `visit` in file order, a few thousand at a time, in constant memory.
  void scan_events(const Selection& selection, const std::function<void(const EventColumns&)>& visit);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace crosstalk::trace
