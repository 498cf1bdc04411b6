#include "analysis/diagnose/owners.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <unordered_map>

namespace crosstalk::analysis {
namespace {

/// With fewer, slow links do not tell which of their ends is at fault.
constexpr std::size_t partners_to_blame_an_end = 3;

}  // namespace

Ownership Ownership::by_host(const Survey& survey) {
  Ownership ownership(survey);
  std::unordered_map<std::string_view, std::size_t> hosts;
  std::ranges::transform(survey.units, ownership.owner_of_.begin(), [&](const Unit& unit) {
    return hosts.try_emplace(unit.host, hosts.size()).first->second;
  });
  return ownership;
}

Ownership Ownership::by_unit(const Survey& survey) {
  Ownership ownership(survey);
  std::iota(ownership.owner_of_.begin(), ownership.owner_of_.end(), 0);
  return ownership;
}

std::vector<Owner> Ownership::owners(std::span<const Score* const> scores, Aspect::Scope scope) const {
  std::vector<Owner> all(owner_of_.size());
  for (std::size_t number = 0; number < all.size(); ++number) all[number].number = number;
  for (const Score* score : scores) {
    const Subject& units = survey_->subjects[score->subject];
    const std::size_t near = owner_of_[units.front()];
    const std::size_t far = owner_of_[units.back()];
    all[near].scores.push_back(score);
    if (far != near) all[far].scores.push_back(score);
  }
  std::erase_if(all, [&](const Owner& owner) { return !can_be_blamed(owner, scope); });
  return all;
}

Subject Ownership::units_of(const Owner& owner) const {
  std::set<std::size_t> own;
  for (const Score* score : owner.scores) {
    for (const std::size_t unit : survey_->subjects[score->subject]) {
      if (owner_of_[unit] == owner.number) own.insert(unit);
    }
  }
  return {own.begin(), own.end()};
}

bool Ownership::can_be_blamed(const Owner& owner, Aspect::Scope scope) const {
  if (scope != Aspect::Scope::link) return owner.scores.size() >= 2;
  std::vector<std::size_t> partners;
  for (const Score* score : owner.scores) {
    const Subject& units = survey_->subjects[score->subject];
    const std::size_t near = owner_of_[units.front()];
    const std::size_t other = near == owner.number ? owner_of_[units.back()] : near;
    if (other != owner.number && !std::ranges::contains(partners, other)) partners.push_back(other);
    if (partners.size() == partners_to_blame_an_end) return true;
  }
  return partners.empty() && units_of(owner).size() >= partners_to_blame_an_end;
}

}  // namespace crosstalk::analysis
