#include "plan/describe.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "scenario/value.hpp"

namespace crosstalk::plan {

std::string describe_edges(const Point& point, const Op& op) {
  std::vector<std::string> edges;
  for (const Edge& edge : op.after) {
    std::vector<std::string> notes;
    if (edge.back == 1) notes.emplace_back("previous iteration");
    if (edge.back > 1) notes.push_back(fmt::format("{} iterations ago", edge.back));
    if (edge.by_host) notes.emplace_back("by the host");
    const std::string& name = point.ops[edge.op].name;
    edges.push_back(notes.empty() ? name : fmt::format("{} ({})", name, fmt::join(notes, ", ")));
  }
  return fmt::to_string(fmt::join(edges, ", "));
}

std::string describe_devices(const Op& op) {
  if (op.last_device == Op{}.last_device) return "";
  if (op.first_device == op.last_device) return std::to_string(op.first_device);
  return fmt::format("{}-{}", op.first_device, op.last_device);
}

std::string describe_keys(const Op& op, std::span<const KindSchema> kinds) {
  std::vector<std::string> words;
  for (const Key& key : std::ranges::find(kinds, op.kind, &KindSchema::name)->keys) {
    const std::string text = scenario::spell(key.type, op.args.at(key.name));
    if (key.fallback && text == scenario::canonical(key, *key.fallback)) continue;
    words.push_back(fmt::format("{}={}", key.name, text));
  }
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace crosstalk::plan
