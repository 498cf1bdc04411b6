#pragma once

#include <set>
#include <span>
#include <vector>

#include "analysis/diagnose/survey.hpp"

namespace crosstalk::analysis {

/// How far a subject lies above its peers, over all its readings of one aspect.
struct Score {
  std::size_t subject = 0;
  double excess = 0;
  double error = 0;
  double bias = 0;
  bool peer = true;  // whether others may be measured against it
  std::size_t readings = 0;
  const Reading* middle = nullptr;  // its most typical reading,
  double middle_peers = 0;          // and the peers' value there
};

/// A score for each subject that has peers, ascending. Subjects in `no_peers` are left out of the values that
/// others are compared with.
std::vector<Score> score_subjects(std::span<const Reading* const> readings,
                                  const std::set<std::size_t>& no_peers);

/// Judges scores against their healthy majority.
class Yardstick {
 public:
  /// `chance` is that of any false alarm among `scores`, which is not empty. `least` is the smallest excess
  /// that matters.
  Yardstick(std::span<const Score> scores, double expected_spread, double chance, double least);

  [[nodiscard]] double excess(const Score& score) const { return score.excess - baseline_.centre; }
  [[nodiscard]] double limit(const Score& score) const;
  /// For the mean of the score and a second measurement of the same subject.
  [[nodiscard]] double limit_of_two(const Score& score) const;
  [[nodiscard]] bool stands_out(const Score& score) const {
    return excess(score) > usual_limit_ && excess(score) > limit(score);
  }
  /// For a subject with the usual noise.
  [[nodiscard]] double usual_limit() const { return usual_limit_; }
  [[nodiscard]] double spread() const { return baseline_.spread; }

 private:
  Baseline baseline_;
  double chance_each_;
  double least_;
  double usual_error_ = 0;
  double usual_limit_ = 0;
};

}  // namespace crosstalk::analysis
