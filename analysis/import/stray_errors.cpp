#include "analysis/import/stray_errors.hpp"

#include <algorithm>
#include <string>

namespace crosstalk::logs {
namespace {

bool lists(const Test& test, std::string_view host) {
  return std::ranges::any_of(
      test.gpus, [&](const auto& gpu) { return short_host(gpu.second.host) == short_host(host); });
}

/// Empty if the test's error names none.
std::string_view failing_host(const Test& test) {
  const std::size_t end = test.failure.find(": Test ");
  return std::string_view(test.failure).substr(0, end == std::string::npos ? 0 : end);
}

/// A process that fails before it has a GPU is named by its error alone.
void list_failing_host(Test& test) {
  const std::string host(failing_host(test));
  if (!test.results.empty() || host.empty() || lists(test, host)) return;
  int rank = 0;
  while (test.gpus.contains(rank)) ++rank;
  test.gpus[rank] = {.group = test.gpus.empty() ? 0 : test.gpus.begin()->second.group, .host = host};
}

}  // namespace

void settle_errors(const StrayErrors& errors, std::vector<Test>& tests) {
  if (tests.empty()) return;
  std::vector<Test> silent;
  for (const auto& [next, error] : errors) {
    const std::string_view host = failing_host(error);
    if (next < tests.size() && !tests[next].failed_checks && tests[next].failure.empty()) {
      tests[next].failure = error.failure;
    } else if (next > 0 && (host.empty() || lists(tests[next - 1], host))) {
      keep_first(tests[next - 1].failure, error.failure);
    } else {
      silent.push_back(error);
    }
  }
  tests.append_range(silent);
  std::ranges::stable_sort(tests, {}, &Test::line);
  std::ranges::for_each(tests, list_failing_host);
}

}  // namespace crosstalk::logs
