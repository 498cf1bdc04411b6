#include "analysis/report/machine.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "core/json_text.hpp"

namespace crosstalk::report {
namespace {

constexpr std::size_t most_values = 8;
constexpr std::size_t most_keys = 400;

using RanksByValue = std::map<std::string, std::vector<int>>;
using Facts = std::map<std::pair<std::string, std::string>, RanksByValue>;  // by section and key

std::string plain(const Json& value) {
  if (value.is_string()) return value;
  if (!value.is_array()) return json_text(value);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(plain(item));
  return fmt::format("{}", fmt::join(items, " "));
}

void note_launch(Facts& facts, int rank, const trace::Launch& launch) {
  const auto note = [&](const std::string& section, const std::string& key, const Json& value) {
    // Lists of records, such as every GPU that a rank sees, are for `doctor`.
    if (value.is_object() || value.empty() || (value.is_array() && value.front().is_structured())) return;
    const std::string text = plain(value).substr(0, 400);
    if (text.empty() || (facts.size() >= most_keys && !facts.contains({section, key}))) return;
    facts[{section, key}][text].push_back(rank);
  };
  note("job", "host", launch.host);
  const Json info = Json::parse(launch.info, nullptr, false);
  if (!info.is_object()) return;
  for (const auto& [section, content] : info.items()) {
    if (!content.is_object()) {
      note("job", section, content);
      continue;
    }
    for (const auto& [key, value] : content.items()) note(section, key, value);
  }
}

}  // namespace

Json machine(const analysis::Run& run) {
  Facts facts;
  run.visit({{"launches"}, {}}, [&](const analysis::RankTrace& rank) {
    if (!rank.launches.empty()) note_launch(facts, rank.header.rank, rank.launches.back());
  });
  Json sections = Json::object();
  for (const auto& [name, by_value] : facts) {
    std::vector<const RanksByValue::value_type*> values;
    for (const auto& value : by_value) values.push_back(&value);
    std::ranges::sort(values, {}, [](const auto* value) {
      return std::pair(-std::ssize(value->second), value->second.front());
    });
    const auto with_ranks = [&](const auto* value) {
      const bool all = value->second.size() == run.ranks().size();
      return Json::array({value->first, all ? "" : analysis::format_ranks(value->second)});
    };
    sections[name.first][name.second] = {
        {"distinct", values.size()},
        {"values", array_of(values | std::views::take(most_values), with_ranks)}};
  }
  return sections;
}

}  // namespace crosstalk::report
