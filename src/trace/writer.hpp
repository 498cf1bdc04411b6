#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

#include "core/handle.hpp"
#include "trace/reader.hpp"
#include "trace/schema.hpp"

namespace crosstalk::trace {

/// FOLDER/rank-00007.h5
std::filesystem::path rank_path(const std::filesystem::path& folder, int rank);
/// Whether it has a name of that form.
bool is_rank_file(const std::filesystem::path& path);

/// Writes one rank's file. The published file is never changed in place: rows go to a hidden second copy,
/// which is synced and then swapped in. Memory holds only the rows of the last two publications.
/// One thread at a time may use a writer. Failures throw RunError with the path and the cause, leave the
/// published file as it was, and keep the rows for another publish().
class Writer : Pinned {
 public:
  /// A new trace in `folder`, which must exist. Nothing is written before publish(), which replaces any file
  /// of this rank: whoever runs the job must own the folder.
  Writer(const std::filesystem::path& folder, Header header);
  /// Continues this rank's file, cut to its first `points` points and their rows. Launches, scenarios, clock
  /// and stalls are kept whole. The cut shows at the next publish(). Throws InputError as Reader does.
  Writer(const std::filesystem::path& folder, Header header, std::uint32_t points);
  /// Removes the second copy. Rows that were not published are dropped.
  ~Writer();

  /// Queues rows, without I/O. Their `point` and `op` columns hold row numbers in the whole file.
  void append(Rows rows);
  /// Makes everything appended so far durable and visible. Blocks on fsync.
  void publish(bool complete);

  /// Rows so far, queued ones too: the numbers of the next ones.
  [[nodiscard]] std::uint32_t points() const;
  [[nodiscard]] std::uint32_t ops() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes the whole files of ranks 0 to `ranks` - 1, which differ only in the columns `own`. The others are
/// taken from `common` and packed once. Unlike a Writer, it leaves a broken file if it fails: give it a
/// folder that nobody reads yet. `of_rank` is called from several threads at once.
void write_similar_traces(const std::filesystem::path& folder, int ranks, const Rows& common,
                          const Selection& own,
                          const std::function<std::pair<Header, Rows>(int rank)>& of_rank);

}  // namespace crosstalk::trace
