#include "analysis/verdict/spans.hpp"

#include <algorithm>

namespace crosstalk::analysis {

std::int64_t common_length(Span a, Span b) {
  return std::max<std::int64_t>(0, std::min(a.end, b.end) - std::max(a.begin, b.begin));
}

Coverage::Coverage(const std::vector<Span>& spans, int depth) {
  std::vector<std::pair<std::int64_t, int>> changes;
  changes.reserve(2 * spans.size());
  for (const Span& span : spans) {
    if (span.length() > 0) {
      changes.emplace_back(span.begin, 1);
      changes.emplace_back(span.end, -1);
    }
  }
  if (!std::ranges::is_sorted(changes)) std::ranges::sort(changes);
  int open = 0;
  for (const auto& [time, change] : changes) {
    if (change < 0 && open == depth) pieces_.back().end = time;
    open += change;
    if (change > 0 && open == depth) pieces_.push_back({time, time});
    peak_ = std::max(peak_, open);
  }
}

std::int64_t Coverage::length() const {
  std::int64_t sum = 0;
  for (const Span& piece : pieces_) sum += piece.length();
  return sum;
}

std::int64_t Coverage::within(Span window) const {
  std::int64_t sum = 0;
  for (auto piece = std::ranges::upper_bound(pieces_, window.begin, {}, &Span::end);
       piece != pieces_.end() && piece->begin < window.end; ++piece) {
    sum += common_length(*piece, window);
  }
  return sum;
}

}  // namespace crosstalk::analysis
