#include "analysis/summary/run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "core/error.hpp"
#include "core/in_threads.hpp"
#include "core/plural.hpp"
#include "trace/writer.hpp"

namespace crosstalk::analysis {
namespace {

namespace fs = std::filesystem;

/// Each file takes and frees the same megabyte or two, which glibc would give back and fault in every time.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 4 << 20);   // NOLINT(concurrency-mt-unsafe): it takes the allocator's lock
  mallopt(M_TRIM_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
#endif
}

std::vector<RankFile> list_rank_files(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) {
    throw InputError(fmt::format("{}: {}; give the folder of a run", folder.string(), error.message()));
  }
  std::vector<RankFile> files;
  for (const fs::directory_entry& entry : entries) {
    if (trace::is_rank_file(entry.path())) files.push_back({entry.path()});
  }
  if (files.empty()) {
    throw InputError(fmt::format("{}: it holds no rank-*.h5; give the folder of a run", folder.string()));
  }
  std::ranges::sort(files, {}, &RankFile::path);
  return files;
}

void check_same_run(const fs::path& path, const trace::Header& own, const trace::Header& header) {
  if (own.run_id == header.run_id && own.world_size == header.world_size && own.backend == header.backend)
    return;
  throw InputError(
      fmt::format("{}: it is of run {} ({} ranks, {}), but the folder also holds run {} ({} ranks, "
                  "{}); give each run a folder of its own",
                  path.string(), own.run_id, own.world_size, own.backend, header.run_id, header.world_size,
                  header.backend));
}

int rank_of(const RankFile& file) { return file.header.rank; }

}  // namespace

Run::Run(const fs::path& folder) : folder_(folder), ranks_(list_rank_files(folder)) {
  keep_freed_memory();
  in_threads(ranks_.size(), [this](std::size_t index, std::size_t /*worker*/) {
    trace::Reader reader(ranks_[index].path, ranks_[index].catalog);
    ranks_[index].header = reader.header();
    ranks_[index].points = static_cast<std::uint32_t>(reader.size("points"));
  });
  std::ranges::stable_sort(ranks_, {}, rank_of);
  for (const RankFile& file : ranks_) check_same_run(file.path, file.header, ranks_.front().header);
  if (const auto twin = std::ranges::adjacent_find(ranks_, {}, rank_of); twin != ranks_.end()) {
    throw InputError(fmt::format("{} and {} both hold rank {}; remove one", twin->path.string(),
                                 std::next(twin)->path.string(), twin->header.rank));
  }
  lead_ = static_cast<std::size_t>(std::ranges::max_element(ranks_, {}, &RankFile::points) - ranks_.begin());
  // A job that is still running may have published more since its points were counted.
  shared_ = open(lead().header.rank).read({{"launches", "scenarios", "points", "ops"}, {0, lead().points}});
}

std::vector<int> Run::missing_ranks() const {
  std::vector<int> missing;
  for (int rank = 0; rank < world_size(); ++rank) {
    if (!std::ranges::binary_search(ranks_, rank, {}, rank_of)) missing.push_back(rank);
  }
  return missing;
}

bool Run::complete() const { return warnings().empty(); }

std::vector<std::string> Run::warnings() const {
  std::vector<int> unfinished;
  std::vector<int> behind;
  for (const RankFile& file : ranks_) {
    if (!file.header.complete) unfinished.push_back(file.header.rank);
    if (file.points < lead().points) behind.push_back(file.header.rank);
  }
  std::vector<std::string> sentences;
  const auto say = [&](const std::vector<int>& ranks, std::string_view before, std::string_view after) {
    if (ranks.empty()) return;
    sentences.push_back(
        fmt::format("{} {} {}{}", before, plural(ranks.size(), "rank"), format_ranks(ranks), after));
  };
  say(unfinished, "The run is incomplete: it had not ended on", ".");
  say(missing_ranks(), "The trace is missing for", ", so figures cover the others only.");
  say(behind, "The last points are missing for", ", so their figures cover the others only.");
  return sentences;
}

trace::Range Run::op_rows(std::uint32_t point) const {
  const auto rows = std::ranges::equal_range(ops(), point, {}, &trace::Op::point);
  return {static_cast<std::uint32_t>(rows.begin() - ops().begin()),
          static_cast<std::uint32_t>(rows.end() - ops().begin())};
}

std::span<const trace::Op> Run::ops_of(std::uint32_t point) const {
  const trace::Range rows = op_rows(point);
  return std::span(ops()).subspan(rows.begin, rows.end - rows.begin);
}

const RankFile& Run::file(int rank) const {
  const auto found = std::ranges::lower_bound(ranks_, rank, {}, rank_of);
  if (found == ranks_.end() || found->header.rank != rank) {
    throw InputError(fmt::format("{}: it holds no trace of rank {}", folder_.string(), rank));
  }
  return *found;
}

trace::Reader Run::open(int rank) const {
  trace::Reader reader(file(rank).path, file(rank).catalog);
  check_same_run(reader.path(), reader.header(), lead().header);
  return reader;
}

RankTrace Run::read(int rank, const trace::Selection& selection) const {
  trace::Reader reader = open(rank);
  return {reader.read(selection), reader.header()};
}

std::size_t Run::workers() const { return workers_for(ranks_.size()); }

void Run::visit_files(const std::function<void(trace::Reader&, std::size_t)>& visitor) const {
  in_threads(ranks_.size(), [&](std::size_t index, std::size_t worker) {
    trace::Reader reader = open(ranks_[index].header.rank);
    visitor(reader, worker);
  });
}

void Run::visit(const trace::Selection& selection, const std::function<void(RankTrace&)>& visitor) const {
  std::mutex mutex;
  std::condition_variable turned;
  std::size_t turn = 0;
  bool failed = false;
  in_threads(ranks_.size(), [&](std::size_t index, std::size_t /*worker*/) {
    try {
      RankTrace rows = read(ranks_[index].header.rank, selection);
      std::unique_lock lock(mutex);
      turned.wait(lock, [&] { return turn == index || failed; });
      if (!failed) visitor(rows);
      ++turn;
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failed = true;
      turned.notify_all();
      throw;
    }
    turned.notify_all();
  });
}

std::vector<trace::Range> Run::windows(std::uint64_t events, trace::Range points) const {
  points.end = std::min(points.end, lead().points);
  std::vector<std::uint64_t> counts(lead().points);
  open(lead().header.rank).scan_events({{"events/op"}, points}, [&](const trace::EventColumns& rows) {
    for (const std::uint32_t op : rows.op) ++counts[ops().at(op).point];
  });
  return split_by_cost(points, counts, events);
}

std::vector<trace::Range> split_by_cost(trace::Range points, std::span<const std::uint64_t> costs,
                                        std::uint64_t limit) {
  std::vector<trace::Range> windows;
  std::uint64_t total = 0;
  for (std::uint32_t point = points.begin; point < std::min<std::size_t>(points.end, costs.size()); ++point) {
    if (windows.empty() || total + costs[point] > limit) {
      windows.push_back({point, point});
      total = 0;
    }
    total += costs[point];
    ++windows.back().end;
  }
  return windows;
}

std::string format_ranks(std::span<const int> ranks) {
  constexpr std::size_t most_stretches = 8;
  std::vector<std::string> stretches;
  std::size_t next = 0;
  while (next < ranks.size() && stretches.size() < most_stretches) {
    const int first = ranks[next++];
    while (next < ranks.size() && ranks[next] == ranks[next - 1] + 1) ++next;
    const int last = ranks[next - 1];
    stretches.push_back(first == last ? fmt::format("{}", first) : fmt::format("{}-{}", first, last));
  }
  return fmt::format("{}{}", fmt::join(stretches, ", "),
                     next < ranks.size() ? fmt::format(" and {} more", ranks.size() - next) : "");
}

}  // namespace crosstalk::analysis
