#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/summary/run.hpp"
#include "analysis/verdict/verdict.hpp"
#include "tests/support/run_builder.hpp"

namespace crosstalk::support {

constexpr std::int64_t us = 1000;

/// A synthetic run of the scenario "test", whose parameters are those of its points' labels.
class Study {
 public:
  explicit Study(int ranks = 1) : builder(ranks) { builder.backend = "cuda"; }

  RunBuilder builder;
  /// Changes a rank's rows before they are written.
  std::function<void(int rank, trace::Rows&)> edit;

  Study& add(PointSpec point, bool follow_up = false);
  Study& add(const std::string& label, std::vector<OpSpec> ops, bool follow_up = false);

  /// Writes the run with one verdict, given as the members of its JSON object.
  const analysis::Run& run(const std::string& keys = R"("kind":"overlap")");
  analysis::Verdict verdict(const std::string& keys);

 private:
  TempFolder folder_;
  std::vector<bool> follow_ups_;
  std::optional<analysis::Run> run_;
};

/// `ns`, give or take `spread` of it.
Timing noisy(std::int64_t ns, double spread, std::uint64_t seed);
OpSpec on_lane(OpSpec op, std::string lane);
OpSpec only_on(int rank, OpSpec op);
/// Split into ranks 0 and 1, 2 and 3, and so on.
OpSpec in_pairs(OpSpec op);
/// A copy between the device and the host's `memory`.
OpSpec host_copy(std::string name, std::string_view memory, bool out, std::int64_t bytes, Timing duration);

/// The cell of a verdict's table in the first column of that name.
std::string cell(const analysis::Verdict& verdict, std::size_t table, std::size_t row,
                 std::string_view column);

inline auto says(const std::string& words) {
  return testing::Field("sentences", &analysis::Verdict::sentences,
                        testing::Contains(testing::HasSubstr(words)));
}

}  // namespace crosstalk::support

namespace crosstalk::analysis {

inline std::ostream& operator<<(std::ostream& out, const Verdict& verdict) {
  return out << format_verdict(verdict);
}

}  // namespace crosstalk::analysis
