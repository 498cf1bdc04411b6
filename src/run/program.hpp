#pragma once

#include <string>
#include <vector>

#include "plan/point.hpp"

namespace crosstalk::run {

struct Dependency {
  enum class Kind { event, host, join };
  int instruction = 0;
  int back = 0;  // iterations
  Kind kind = Kind::event;
  bool implied = false;  // by the order of a stream, so nothing has to wait
};

struct Instruction {
  int op = 0;  // in the point
  int lane = 0;
  std::vector<Dependency> after;
  bool is_root = false;  // nothing in its iteration comes before it
  bool awaited = false;  // by another stream or the host
  bool awaited_by_host = false;
};

/// Some of a point's ops, in issue order, with the edges among them and those that joined pacing adds.
struct Program {
  std::string variant;  // the lane that runs alone, or ""
  std::vector<Instruction> instructions;
};

/// `ops` ascends. Edges to other ops are dropped.
Program compile(const plan::Point& point, const std::vector<int>& ops, std::string variant = "");

/// All lanes together, and then each alone if the point asks for that and has several.
std::vector<Program> variants(const plan::Point& point);

}  // namespace crosstalk::run
