#include "analysis/diagnose/host_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "analysis/summary/run.hpp"
#include "core/plural.hpp"

namespace crosstalk::analysis {
namespace {

constexpr std::size_t most_digits = 9;

/// Digits as written, shorter ones first, which orders equally padded numbers by value.
using Numbers = std::set<std::pair<std::size_t, std::string>>;

std::string ranges_of(const Numbers& numbers) {
  std::vector<std::string> ranges;
  for (auto at = numbers.begin(); at != numbers.end();) {
    const std::string& first = at->second;
    std::string last = first;
    // Slurm pads all numbers of a range to the width of its first.
    for (++at; at != numbers.end(); ++at) {
      if (at->second != fmt::format("{:0{}}", std::stol(last) + 1, first.size())) break;
      last = at->second;
    }
    ranges.push_back(first == last ? first : fmt::format("{}-{}", first, last));
  }
  return fmt::to_string(fmt::join(ranges, ","));
}

}  // namespace

std::string host_list(const std::vector<std::string>& hosts) {
  std::map<std::pair<std::string, bool>, Numbers> families;
  for (const std::string& host : hosts) {
    const std::size_t digits = host.size() - (host.find_last_not_of("0123456789") + 1);
    if (digits == 0 || digits > most_digits) {
      families[{host, false}].emplace();
    } else {
      families[{host.substr(0, host.size() - digits), true}].emplace(digits,
                                                                     host.substr(host.size() - digits));
    }
  }
  std::vector<std::string> parts;
  parts.reserve(families.size());
  for (const auto& [family, numbers] : families) {
    parts.push_back(numbers.size() == 1 ? family.first + numbers.begin()->second
                                        : fmt::format("{}[{}]", family.first, ranges_of(numbers)));
  }
  return fmt::to_string(fmt::join(parts, ","));
}

std::string ranks_on_hosts(const std::vector<int>& ranks, const std::vector<std::string>& hosts) {
  return fmt::format("{} {} on {}", plural(ranks.size(), "rank"), format_ranks(ranks), host_list(hosts));
}

}  // namespace crosstalk::analysis
