#include "analysis/summary/filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/summary/json_fields.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace crosstalk::analysis {
namespace {

void require_known(std::string_view word, const std::set<std::string>& known, std::string_view what) {
  if (known.contains(std::string(word))) return;
  throw InputError(fmt::format("the run has no {} '{}'{}", what, word,
                               known.empty() ? "" : ": " + suggest(word, {known.begin(), known.end()})));
}

void keep_where(std::vector<bool>& kept, const Run& run, std::string_view condition) {
  const std::size_t equals = condition.find('=');
  if (equals == std::string_view::npos) throw InputError(fmt::format("'{}' is not NAME=VALUE", condition));
  const std::string name(trim(condition.substr(0, equals)));
  const std::vector<std::string_view> values = split(condition.substr(equals + 1), ',');
  std::set<std::string> names;
  for (std::size_t point = 0; point < kept.size(); ++point) {
    const auto params = json_fields(run.points()[point].params);
    for (const auto& param : params) names.insert(param.first);
    const auto found = params.find(name);
    kept[point] = kept[point] && found != params.end() && std::ranges::any_of(values, [&](auto value) {
                    return same_value(trim(value), found->second);
                  });
  }
  require_known(name, names, "parameter");
}

}  // namespace

bool same_value(std::string_view one, std::string_view other) {
  if (one.starts_with('-') && other.starts_with('-')) {  // the parsers take no sign
    one.remove_prefix(1);
    other.remove_prefix(1);
  }
  const auto equal_as = [&](auto parse) {
    try {
      return parse(one) == parse(other);
    } catch (const InputError&) {
      return false;
    }
  };
  return lower(one) == lower(other) || equal_as(parse_size) || equal_as(parse_duration) ||
         equal_as(parse_number);
}

std::vector<bool> chosen_points(const Run& run, const SummaryFilter& filter) {
  std::set<std::string> scenarios;
  std::vector<bool> kept;
  for (const trace::Point& point : run.points()) {
    scenarios.insert(point.scenario);
    kept.push_back(filter.scenarios.empty() || std::ranges::contains(filter.scenarios, point.scenario));
  }
  for (const std::string& name : filter.scenarios) require_known(name, scenarios, "scenario");
  for (const std::string& condition : filter.where) keep_where(kept, run, condition);
  return kept;
}

std::vector<SummaryRow> summarise_where(const Run& run, const SummaryFilter& filter) {
  std::set<std::string> names;
  for (const trace::Op& op : run.ops()) names.insert({op.name, std::string(copy_stem(op.name)), op.kind});
  for (const std::string& name : filter.ops) require_known(name, names, "op");

  const std::vector<bool> kept = chosen_points(run, filter);
  const trace::Range points{
      static_cast<std::uint32_t>(std::find(kept.begin(), kept.end(), true) - kept.begin()),
      static_cast<std::uint32_t>(kept.rend() - std::find(kept.rbegin(), kept.rend(), true))};
  std::vector<SummaryRow> rows = filter.per_rank || !filter.ranks.empty()
                                     ? summarise_ranks(run, points, filter.ranks)
                                     : summarise(run, points);
  std::erase_if(rows, [&](const SummaryRow& row) {
    const auto names_it = [&](const std::string& name) {
      return name == row.op || name == copy_stem(row.op) || name == row.kind;
    };
    return !kept[row.point] || (!filter.ops.empty() && std::ranges::none_of(filter.ops, names_it));
  });
  if (rows.empty() && !kept.empty()) throw InputError("no row passes all the filters; leave some out");
  return rows;
}

std::vector<int> parse_ranks(std::string_view text, int world_size) {
  std::set<int> ranks;
  for (const std::string_view stretch : split(text, ',')) {
    const std::size_t dash = stretch.find('-', 1);
    const std::int64_t first = parse_integer(stretch.substr(0, dash));
    const std::int64_t last =
        dash == std::string_view::npos ? first : parse_integer(stretch.substr(dash + 1));
    if (first < 0 || first > last || last >= world_size) {
      throw InputError(fmt::format("'{}' is not within the run's ranks, 0-{}", stretch, world_size - 1));
    }
    for (auto rank = first; rank <= last; ++rank) ranks.insert(static_cast<int>(rank));
  }
  return {ranks.begin(), ranks.end()};
}

}  // namespace crosstalk::analysis
