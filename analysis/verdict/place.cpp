#include "analysis/verdict/place.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "analysis/verdict/wording.hpp"
#include "core/text.hpp"

namespace crosstalk::analysis {
namespace {

constexpr std::size_t most_scope_terms = 3;
constexpr std::size_t most_scope_seeds = 16;

/// The places whose value on each of some axes is one of a few.
struct Term {
  std::vector<std::pair<std::string, std::vector<std::string>>> allowed;

  [[nodiscard]] bool holds(const Place& place) const {
    return std::ranges::all_of(allowed, [&](const auto& axis) {
      return std::ranges::contains(axis.second, place.value(axis.first));
    });
  }

  [[nodiscard]] std::ptrdiff_t reach(std::span<const Place> places) const {
    return std::ranges::count_if(places, [&](const Place& place) { return holds(place); });
  }

  [[nodiscard]] std::string text() const {
    std::vector<std::string> parts;
    parts.reserve(allowed.size());
    for (const auto& [axis, values] : allowed) {
      parts.push_back(fmt::format("{}={}", axis, list_text(values, "or")));
    }
    return list_text(parts);
  }
};

/// Grows a term around `seed` for as long as it takes in none of `others`.
Term widest_term(const Place& seed, std::span<const Place> some, std::span<const Place> others) {
  const auto exact = [&](const Term& term) {
    return std::ranges::none_of(others, [&](const Place& place) { return term.holds(place); });
  };

  Term term;
  for (const auto& [axis, value] : seed.values) term.allowed.push_back({axis, {value}});
  for (auto i = std::ssize(term.allowed); i-- > 0;) {
    Term shorter = term;
    shorter.allowed.erase(shorter.allowed.begin() + i);
    if (exact(shorter)) term = shorter;
  }
  for (std::size_t i = 0; i < term.allowed.size(); ++i) {
    std::set<std::string> tried = {""};
    for (const Place& place : some) {
      const std::string value = place.value(term.allowed[i].first);
      if (!tried.insert(value).second) continue;
      Term wider = term;
      wider.allowed[i].second.push_back(value);
      if (exact(wider) && wider.reach(some) > term.reach(some)) term = wider;
    }
  }
  return term;
}

}  // namespace

Place Place::parse(std::string_view label) {
  Place place;
  for (const std::string_view word : split(label, ' ')) {
    if (const auto equals = word.find('='); equals != std::string_view::npos) {
      place.values.emplace_back(word.substr(0, equals), word.substr(equals + 1));
    } else if (!place.values.empty()) {
      place.values.back().second += fmt::format(" {}", word);
    }
  }
  return place;
}

std::string Place::value(std::string_view axis) const {
  const auto found = std::ranges::find_if(values, [&](const auto& entry) { return entry.first == axis; });
  return found == values.end() ? "" : found->second;
}

Place Place::only(std::span<const std::string> axes) const {
  Place place = *this;
  std::erase_if(place.values, [&](const auto& entry) { return !std::ranges::contains(axes, entry.first); });
  return place;
}

Place Place::without(std::span<const std::string> axes) const {
  Place place = *this;
  std::erase_if(place.values, [&](const auto& entry) { return std::ranges::contains(axes, entry.first); });
  return place;
}

std::string Place::label() const {
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const auto& [axis, value] : values) words.push_back(fmt::format("{}={}", axis, value));
  return fmt::format("{}", fmt::join(words, " "));
}

std::string scope_text(std::span<const Place> some, std::span<const Place> all) {
  const std::set<Place> chosen(some.begin(), some.end());
  std::vector<Place> others;
  std::ranges::copy_if(all, std::back_inserter(others),
                       [&](const Place& place) { return !chosen.contains(place); });
  if (others.empty()) return all.size() > 1 ? "In every case" : "In this run";

  std::vector<std::string> terms;
  std::vector<Place> left(some.begin(), some.end());
  while (!left.empty() && terms.size() < most_scope_terms) {
    std::vector<Term> grown;
    const std::size_t stride = 1 + (left.size() / most_scope_seeds);
    for (std::size_t i = 0; i < left.size(); i += stride) grown.push_back(widest_term(left[i], left, others));
    // Fewer axes read better, and leave the exceptions to later terms.
    const Term term = std::ranges::max(
        grown, {}, [&](const Term& each) { return std::pair(-std::ssize(each.allowed), each.reach(left)); });
    terms.push_back(term.text());
    std::erase_if(left, [&](const Place& place) { return term.holds(place); });
  }
  if (!left.empty()) return fmt::format("In {} of {} cases", chosen.size(), chosen.size() + others.size());
  return fmt::format("For {}", fmt::join(terms, ", and for "));
}

}  // namespace crosstalk::analysis
