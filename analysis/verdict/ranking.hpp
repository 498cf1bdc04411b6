#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/verdict/figure.hpp"

namespace crosstalk::analysis {

enum class Standing { faster, level, slower, unsure };

/// Two times differ if their medians are more than `margin` apart and their intervals do not meet. They are
/// level if the medians are within the margin and the intervals within three times that.
Standing standing(const Figure& time, const Figure& other, double margin);

struct Ranking {
  /// The first time, which is the default, unless another is clearly faster. Then, of the times that beat it
  /// and are level with the fastest, the first: noise does not choose among equals.
  std::size_t winner = 0;
  std::vector<std::size_t> leaders;  // not clearly slower than the fastest
  std::vector<std::size_t> beaten;   // the others
  bool sure = true;                  // every leader is known to be level with the fastest

  [[nodiscard]] bool tie() const { return beaten.empty(); }
};

/// `times` must not be empty.
Ranking rank_times(std::span<const Figure> times, double margin);
/// The winner and, unless that is the default, the other leaders that beat the default too.
std::vector<std::size_t> tied_for_first(std::span<const Figure> times, double margin);

}  // namespace crosstalk::analysis
