#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/schema.hpp"

namespace crosstalk::trace {

/// What a rank left behind when a launch ended early.
struct Witness {
  int rank = 0;
  std::string host;            // "" if unknown
  std::optional<Stall> stall;  // its last row of that launch; none if it left no record
};

struct Blame {
  enum class Kind {
    none,     // no rank has a record, or all were asked to stop
    silent,   // `ranks` were suspended or dead while the others ended
    error,    // `ranks` failed
    behind,   // the job timed out, and `ranks` had got least far
    deadlock  // the job timed out with all ranks at one place; `ranks` is empty
  };
  Kind kind = Kind::none;
  std::vector<int> ranks;
  std::vector<std::string> hosts;  // theirs, each once
  Stall place;                     // where they stood; for silent ranks, where the others waited for them
  std::string message;             // all of this in a sentence
};

/// Who is to blame for the early end of a launch. Ranks that only waited never are.
/// `witnesses` has an entry for every rank, ascending.
Blame assign_blame(std::span<const Witness> witnesses);

/// "measuring, point 3 (size=4MiB), op 'sum', iteration 17"
std::string describe_place(const Stall& stall);

}  // namespace crosstalk::trace
