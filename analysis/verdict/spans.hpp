#pragma once

#include <cstdint>
#include <vector>

namespace crosstalk::analysis {

struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t length() const { return end - begin; }
};

/// How long both last; 0 if they do not meet.
std::int64_t common_length(Span a, Span b);

/// The time during which at least `depth` of some spans last.
class Coverage {
 public:
  explicit Coverage(const std::vector<Span>& spans, int depth = 1);

  [[nodiscard]] std::int64_t length() const;
  [[nodiscard]] std::int64_t within(Span window) const;
  /// The most spans that last at one time.
  [[nodiscard]] int peak() const { return peak_; }

 private:
  std::vector<Span> pieces_;  // sorted and apart
  int peak_ = 0;
};

}  // namespace crosstalk::analysis
