#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/summary/clock_map.hpp"
#include "trace/reader.hpp"

namespace crosstalk::analysis {

struct RankFile {
  std::filesystem::path path;
  trace::Header header;
  std::uint32_t points = 0;  // after a kill, some ranks have fewer than others
  std::shared_ptr<trace::Catalog> catalog = std::make_shared<trace::Catalog>();
};

/// The selected rows of one rank. For its clock, select "clock" and make a ClockMap(clock, point.launch).
struct RankTrace : trace::Part {
  trace::Header header;
};

struct KeptSamples;

/// The rank files of one run. It keeps no file open, but remembers where their columns lie, so only the first
/// pass over a column needs HDF5. Every error is an InputError that names the file.
class Run {
 public:
  /// Refuses a folder with no trace, with a damaged one, or with files of different runs.
  explicit Run(const std::filesystem::path& folder);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const std::string& run_id() const { return ranks_.front().header.run_id; }
  [[nodiscard]] const std::string& backend() const { return ranks_.front().header.backend; }
  [[nodiscard]] int world_size() const { return ranks_.front().header.world_size; }

  /// The files that are there, by rank. Never empty.
  [[nodiscard]] const std::vector<RankFile>& ranks() const { return ranks_; }
  [[nodiscard]] std::vector<int> missing_ranks() const;
  /// Throws if it is missing.
  [[nodiscard]] const RankFile& file(int rank) const;
  /// Whether every rank is there and ended normally.
  [[nodiscard]] bool complete() const;
  /// Sentences that say what is missing from the run, for the user; none if it is complete.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// The lowest rank of those with the most points. The tables below are its own, and whole.
  [[nodiscard]] const RankFile& lead() const { return ranks_[lead_]; }
  [[nodiscard]] const std::vector<trace::Launch>& launches() const { return shared_.launches; }
  [[nodiscard]] const std::vector<trace::Scenario>& scenarios() const { return shared_.scenarios; }
  [[nodiscard]] const std::vector<trace::Point>& points() const { return shared_.points; }
  [[nodiscard]] const std::vector<trace::Op>& ops() const { return shared_.ops; }
  /// The rows of ops() that belong to a point.
  [[nodiscard]] trace::Range op_rows(std::uint32_t point) const;
  [[nodiscard]] std::span<const trace::Op> ops_of(std::uint32_t point) const;

  /// Whether a rank's rows, selected with "points/launch", have the lead's attempt at a point. A rank that
  /// was killed has none, or, if it had not yet saved a resumed launch, an earlier one.
  [[nodiscard]] bool measured_by(const trace::Part& rows, std::uint32_t point) const {
    return point - rows.first_point < rows.points.size() &&
           rows.point(point).launch == points()[point].launch;
  }

  /// These two throw if that rank's file is missing.
  [[nodiscard]] trace::Reader open(int rank) const;
  [[nodiscard]] RankTrace read(int rank, const trace::Selection& selection) const;
  /// Reads all ranks in threads, and calls `visitor` for one at a time, in rank order, so it needs no lock.
  /// Memory holds one selection per thread: go through a large run by windows().
  void visit(const trace::Selection& selection, const std::function<void(RankTrace&)>& visitor) const;
  /// Calls `visitor` for all ranks at once, from threads numbered 0 to workers() - 1.
  void visit_files(const std::function<void(trace::Reader&, std::size_t worker)>& visitor) const;
  [[nodiscard]] std::size_t workers() const;

  /// Splits `points` into consecutive ranges of at most `events` events a rank, going by the lead's, or of
  /// one point.
  [[nodiscard]] std::vector<trace::Range> windows(std::uint64_t events, trace::Range points = {}) const;

  /// For visit_samples(), which alone knows what is in it.
  [[nodiscard]] std::shared_ptr<KeptSamples>& kept_samples() const { return kept_samples_; }

 private:
  std::filesystem::path folder_;
  std::vector<RankFile> ranks_;
  std::size_t lead_ = 0;
  trace::Part shared_;
  mutable std::shared_ptr<KeptSamples> kept_samples_;
};

/// Consecutive ranges of `points` that cost at most `limit`, or hold one point. `costs` is by point.
std::vector<trace::Range> split_by_cost(trace::Range points, std::span<const std::uint64_t> costs,
                                        std::uint64_t limit);

/// "0-3, 7" for sorted ranks, cut short after a few stretches.
std::string format_ranks(std::span<const int> ranks);

}  // namespace crosstalk::analysis
