#include "run/program.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace crosstalk::run {
namespace {

/// Makes the roots of an iteration wait for the ends of the previous one.
void join_iterations(std::vector<Instruction>& instructions) {
  std::map<int, int> ends;  // by lane
  for (int i = 0; i < std::ssize(instructions); ++i) ends[instructions[i].lane] = i;
  for (const Instruction& instruction : instructions) {
    for (const Dependency& edge : instruction.after) {
      const auto end = ends.find(instructions[edge.instruction].lane);
      if (edge.back == 0 && end != ends.end() && end->second == edge.instruction) ends.erase(end);
    }
  }
  for (Instruction& instruction : instructions) {
    if (!instruction.is_root) continue;
    for (const auto& [lane, end] : ends) instruction.after.push_back({end, 1, Dependency::Kind::join});
  }
}

}  // namespace

Program compile(const plan::Point& point, const std::vector<int>& ops, std::string variant) {
  std::vector<Instruction> instructions;
  std::vector<bool> lane_begun(point.lanes.size());
  for (const int op : ops) {
    Instruction instruction{.op = op, .lane = point.ops[op].lane, .is_root = !lane_begun[point.ops[op].lane]};
    lane_begun[instruction.lane] = true;
    for (const plan::Edge& edge : point.ops[op].after) {
      const auto source = std::ranges::lower_bound(ops, edge.op);
      if (source == ops.end() || *source != edge.op) continue;
      instruction.after.push_back({static_cast<int>(source - ops.begin()), edge.back,
                                   edge.by_host ? Dependency::Kind::host : Dependency::Kind::event});
      if (edge.back == 0) instruction.is_root = false;
    }
    instructions.push_back(std::move(instruction));
  }
  if (point.settings.pacing == plan::Pacing::joined) join_iterations(instructions);

  for (Instruction& instruction : instructions) {
    for (Dependency& edge : instruction.after) {
      Instruction& source = instructions[edge.instruction];
      const bool by_host = edge.kind == Dependency::Kind::host;
      edge.implied =
          !by_host && source.lane == instruction.lane && edge.back % point.lanes[source.lane].streams == 0;
      source.awaited = source.awaited || !edge.implied;
      source.awaited_by_host = source.awaited_by_host || by_host;
    }
    std::erase_if(instruction.after,
                  [](const Dependency& edge) { return edge.implied && edge.kind == Dependency::Kind::join; });
  }
  return {std::move(variant), std::move(instructions)};
}

std::vector<Program> variants(const plan::Point& point) {
  std::vector<int> all(point.ops.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Program> programs{compile(point, all)};
  if (!point.settings.isolate || point.lanes.size() < 2) return programs;
  for (int lane = 0; lane < std::ssize(point.lanes); ++lane) {
    std::vector<int> ops = all;
    std::erase_if(ops, [&](int op) { return point.ops[op].lane != lane; });
    programs.push_back(compile(point, ops, point.lanes[lane].name));
  }
  return programs;
}

}  // namespace crosstalk::run
