#pragma once

// The hosts or units that could be the common cause of several subjects' slowness.

#include <span>
#include <vector>

#include "analysis/diagnose/scores.hpp"

namespace crosstalk::analysis {

/// The scores of the subjects that a host or unit is part of.
struct Owner {
  std::size_t number = 0;
  std::vector<const Score*> scores;
};

/// Numbers the owners, and says which of them each unit belongs to.
class Ownership {
 public:
  static Ownership by_host(const Survey& survey);
  static Ownership by_unit(const Survey& survey);

  /// The owners that have enough of `scores` to be told from their parts. A subject belongs to the owners of
  /// its first and last unit.
  [[nodiscard]] std::vector<Owner> owners(std::span<const Score* const> scores, Aspect::Scope scope) const;
  /// Its own units among those of its subjects, ascending.
  [[nodiscard]] Subject units_of(const Owner& owner) const;

 private:
  explicit Ownership(const Survey& survey) : survey_(&survey), owner_of_(survey.units.size()) {}
  [[nodiscard]] bool can_be_blamed(const Owner& owner, Aspect::Scope scope) const;

  const Survey* survey_;
  std::vector<std::size_t> owner_of_;  // by unit
};

}  // namespace crosstalk::analysis
