#pragma once

#include <array>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/compare/judge.hpp"
#include "analysis/compare/parameters.hpp"
#include "analysis/summary/run.hpp"

namespace crosstalk::compare {

/// Worse ones come later.
enum class Status { ok, unsupported, failed };

/// What really ran, such as "via=nccl", by the name of the op. Those of the whole point have no name.
using Methods = std::map<std::string, std::set<std::string>>;

/// What an imported alltoallv has unless its log tells otherwise.
constexpr std::string_view shares_by_distance = "by distance";

/// What partners have in common. Those that do not apply to a point are empty.
struct Keys {
  std::string exact;
  std::string without_flags;      // of an imported point
  std::string issued_collective;  // of a point of one collective: what it moves, and how it is issued
  std::string collective;         // likewise, but only what it moves
};

/// A point, over all the launches of one side.
struct Subject {
  std::string scenario;
  std::string name;
  int ranks = 0;
  bool imported = false;
  Keys keys;
  std::string kind;    // of its collective
  std::string shares;  // its skew and matrix
  bool by_matrix = false;
  std::string flags;        // of an imported test
  std::string gpus;         // likewise; which GPUs its first log names
  bool mixed_gpus = false;  // its other logs name others
  /// It stands for a whole imported test or a run that did not end well, and has no time.
  bool whole = false;
  Status status = Status::ok;  // the worst of any launch
  std::string reason;
  std::vector<Timing> launches;
  Methods methods;
  bool throttled = false;
  std::string lane_alone;        // as in Headline
  std::set<std::string> passes;  // likewise, of each launch that has a time
  std::set<std::string> work;    // likewise
  std::set<std::string> params;  // of each launch, with those that the keys leave out
};

/// Those of the base and of the new side, in the order in which they first appear.
using Sides = std::array<std::vector<Subject>, 2>;

Sides subjects(std::span<const analysis::Run> base, std::span<const analysis::Run> next,
               const SharedParameters& parameters);

}  // namespace crosstalk::compare
