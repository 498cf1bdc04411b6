#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "analysis/import/collective.hpp"
#include "analysis/import/log.hpp"
#include "trace/reader.hpp"

namespace crosstalk::logs {

/// Tests from any number of logs as one run, whose ranks are the distinct GPUs of all of them.
/// A result is a point with one op and, as its mean, one quiet batch. There are no events. A rank that took
/// no part in a test has its points and ops, with a `group_size` of 0 and no batch.
class Archive {
 public:
  /// `log` becomes the points' parameter of that name, unless it is empty. Throws InputError past the limits.
  void add(const Test& test, const Identity& identity, const std::string& log);

  [[nodiscard]] int ranks() const { return static_cast<int>(gpus_.size()); }
  [[nodiscard]] const std::string& host(int rank) const {
    return gpus_.at(static_cast<std::size_t>(rank)).host;
  }
  [[nodiscard]] const std::vector<trace::Point>& points() const { return points_; }
  /// The columns in which the ranks' files differ.
  [[nodiscard]] trace::Selection own_columns() const;
  /// What a rank has in those columns, and what all have in the others.
  [[nodiscard]] trace::Rows own_rows(int rank) const;
  [[nodiscard]] trace::Rows common_rows() const;

 private:
  /// The rows of one test, and who ran it.
  struct Span {
    std::size_t first_point = 0;
    std::size_t end_point = 0;
    std::size_t first_batch = 0;
    std::size_t end_batch = 0;
    int group_size = 0;
    std::vector<int> pair;  // the two ranks, if there were just two
  };
  using Name = std::pair<std::string, std::string>;  // a host, and a device's number or address
  struct Member {
    std::string host;
    std::string model;
    std::set<std::string> pci;  // a device number can be another GPU in each job
    std::vector<std::size_t> spans;
  };

  std::vector<int> seat(const Test& test, int ranks);
  void add_tests(int rank, trace::Rows& rows) const;
  [[nodiscard]] std::string launch_info(const Member& member) const;

  std::vector<Member> gpus_;
  /// By name, and how many of a test's GPUs had it before: a launcher can make each GPU device 0.
  std::map<std::pair<Name, int>, int> rank_of_;
  std::vector<Span> spans_;
  std::vector<trace::Point> points_;
  std::vector<trace::Op> ops_;
  std::vector<trace::Batch> batches_;
  std::map<std::string, int> cycles_;  // by params
  std::map<std::string, std::set<std::string>> versions_;
  std::map<std::string, std::set<std::string>> environment_;
};

}  // namespace crosstalk::logs
