#include "trace/writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <iterator>
#include <optional>
#include <system_error>

#include "core/error.hpp"
#include "core/in_threads.hpp"
#include "trace/columns.hpp"
#include "trace/draft.hpp"
#include "trace/source.hpp"

namespace crosstalk::trace {
namespace {

namespace fs = std::filesystem;

/// Bounds the memory that resuming takes.
constexpr std::uint64_t resumed_events_at_a_time = 1 << 20;
/// Likewise for the threads that write similar traces.
constexpr std::size_t similar_ops_at_a_time = 1 << 19;
/// A file with fewer is mostly HDF5's work, for which threads only queue.
constexpr std::size_t ops_worth_threads = 2000;

void sync_to_disk(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Some file systems cannot sync a folder.
  if (!file || (fsync(file.get()) != 0 && errno != EINVAL)) {
    throw std::system_error(errno, std::generic_category());
  }
}

/// Unlike std::filesystem::copy_file, it reports a full disk as such.
void copy_bytes(const fs::path& from, const fs::path& to) {
  const Descriptor in(open(from.c_str(), O_RDONLY | O_CLOEXEC));
  const Descriptor out(in ? open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE) : -1);
  if (!out) throw std::system_error(errno, std::generic_category());
  for (ssize_t sent = 1; sent != 0;) {
    sent = sendfile(out.get(), in.get(), nullptr, std::size_t{1} << 30U);
    if (sent < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category());
  }
}

/// False if it is gone, or if someone still has it from when it was published: a reader's lock, or a link.
bool ours_to_change(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  return file && (flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
         fs::hard_link_count(path) == 1;
}

void copy_points(const fs::path& from, std::uint32_t points, Draft& draft) {
  Reader reader(from);
  draft.append(reader.read({.points = {0, 0}}));
  const std::uint64_t events_a_point =
      1 + (reader.size("events") / std::max<std::uint64_t>(reader.size("points"), 1));
  const auto step = static_cast<std::uint32_t>(1 + (resumed_events_at_a_time / events_a_point));
  Selection selection;
  tables([&]<class Row>(std::string_view table, std::vector<Row> Rows::*) {
    if (OfPoint<Row> || OfOp<Row> || std::is_same_v<Row, Point>) selection.tables.push_back(table);
  });
  for (std::uint32_t begin = 0; begin < points; begin += step) {
    selection.points = {begin, std::min(begin + step, points)};
    draft.append(reader.read(selection));
  }
}

template <class Work>
void writing(const fs::path& path, Work work) {
  const auto failed = [&](std::string_view cause) {
    return RunError(fmt::format("cannot write {}: {}", path.string(), cause));
  };
  try {
    work();
  } catch (const h5::Error& error) {
    throw failed(error.what());
  } catch (const std::system_error& error) {
    throw failed(error.code().message());
  }
}

}  // namespace

void append(Rows& rows, Rows more) {
  tables([&](const char* /*table*/, auto member) {
    auto& to = rows.*member;
    auto& from = more.*member;
    if (to.empty()) {
      to = std::move(from);
    } else {
      to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
    }
  });
}

fs::path rank_path(const fs::path& folder, int rank) { return folder / fmt::format("rank-{:05}.h5", rank); }

bool is_rank_file(const fs::path& path) {
  return path.filename().native().starts_with("rank-") && path.extension() == ".h5";
}

struct Writer::State {
  State(const fs::path& in, Header own)
      : header(std::move(own)),
        folder(in.empty() ? "." : in),
        published(rank_path(folder, header.rank)),
        spare(folder / fmt::format(".rank-{:05}.next", header.rank)),
        retired(folder / fmt::format(".rank-{:05}.last", header.rank)) {}

  Header header;
  fs::path folder;
  fs::path published;
  fs::path spare;
  fs::path retired;  // the published file's second name, while the two copies change places
  Codec codec;
  std::optional<std::uint32_t> resumed_points;
  bool has_published = false;
  bool has_spare = false;
  Rows behind;  // published, but not yet in the spare
  Rows queued;
  std::uint32_t points = 0;
  std::uint32_t ops = 0;

  void drop_spare() {
    std::error_code ignored;
    fs::remove(spare, ignored);
    fs::remove(retired, ignored);
    has_spare = false;
    behind = {};
  }

  /// A new spare, holding all that has been published.
  Draft new_spare() {
    drop_spare();
    if (has_published) {
      copy_bytes(published, spare);
      return {spare, codec};
    }
    Draft draft = Draft::create(spare, codec);
    draft.name(header);
    if (resumed_points) copy_points(published, *resumed_points, draft);
    return draft;
  }

  void fill_spare(bool complete) {
    const bool reused = has_spare && ours_to_change(spare);
    Draft draft = reused ? Draft(spare, codec) : new_spare();
    if (reused) trace::append(behind, queued);  // One pass over the columns costs half as much as two.
    draft.append(reused ? behind : queued);
    draft.finish(complete);
    sync_to_disk(spare);
  }

  /// The published name is there, and whole, at every moment. Without hard links the old copy is lost, and
  /// the next publication makes another.
  void swap(bool keep_old) {
    const bool linked = keep_old && link(published.c_str(), retired.c_str()) == 0;
    fs::rename(spare, published);
    has_published = true;
    behind = std::exchange(queued, {});
    has_spare = linked && rename(retired.c_str(), spare.c_str()) == 0;
    if (!has_spare) drop_spare();
    // Until the folder is synced, a power cut could bring back the old copy under the published name.
    sync_to_disk(folder);
  }

  template <class Work>
  void guarded(Work work) {
    try {
      writing(published, work);
    } catch (...) {
      drop_spare();
      throw;
    }
  }
};

Writer::Writer(const fs::path& folder, Header header)
    : state_(std::make_unique<State>(folder, std::move(header))) {}

Writer::Writer(const fs::path& folder, Header header, std::uint32_t points)
    : Writer(folder, std::move(header)) {
  State& state = *state_;
  if (points == 0 && !fs::exists(state.published)) return;
  Reader reader(state.published);
  if (reader.size("points") < points) {
    throw InputError(fmt::format("{}: cannot continue after {} points, since it holds {}",
                                 state.published.string(), points, reader.size("points")));
  }
  state.resumed_points = state.points = points;
  state.ops = static_cast<std::uint32_t>(reader.read({{"ops/point"}, {0, points}}).ops.size());
  state.guarded([&] { state.new_spare().finish(false); });
  state.has_spare = true;
}

Writer::~Writer() { state_->drop_spare(); }

void Writer::append(Rows rows) {
  state_->points += static_cast<std::uint32_t>(rows.points.size());
  state_->ops += static_cast<std::uint32_t>(rows.ops.size());
  trace::append(state_->queued, std::move(rows));
}

void Writer::publish(bool complete) {
  State& state = *state_;
  state.guarded([&] {
    state.fill_spare(complete);
    state.swap(state.has_published && !complete);
  });
}

std::uint32_t Writer::points() const { return state_->points; }
std::uint32_t Writer::ops() const { return state_->ops; }

void write_similar_traces(const fs::path& folder, int ranks, const Rows& common, const Selection& own,
                          const std::function<std::pair<Header, Rows>(int rank)>& of_rank) {
  const fs::path mould = folder / ".common";
  writing(mould, [&] {
    Codec codec;
    Draft draft = Draft::create(mould, codec);
    draft.append(common, [&](auto table, auto column) { return !own.has(table, column); });
    draft.finish(false);
  });
  const auto for_each_file = [&](std::size_t threads, const auto& work) {
    const auto job = [&](std::size_t index, std::size_t /*worker*/) {
      const auto rank = static_cast<int>(index);
      const fs::path path = rank_path(folder, rank);
      writing(path, [&] { work(rank, path); });
    };
    in_threads(static_cast<std::size_t>(ranks), job, threads);
  };
  const std::size_t ops = common.ops.size();
  for_each_file(ops < ops_worth_threads ? 1 : similar_ops_at_a_time / ops,
                [&](int rank, const fs::path& path) {
                  const auto [header, rows] = of_rank(rank);
                  copy_bytes(mould, path);
                  Codec codec;
                  Draft draft(path, codec);
                  draft.name(header);
                  draft.append(rows, [&](auto table, auto column) { return own.has(table, column); });
                  draft.finish(header.complete);
                });
  writing(mould, [&] { fs::remove(mould); });
  // At the end, when one commit of the file system's journal serves many files.
  for_each_file(most_workers, [](int /*rank*/, const fs::path& path) { sync_to_disk(path); });
}

}  // namespace crosstalk::trace
