#include "analysis/report/distribution.hpp"

#include <algorithm>
#include <cmath>

namespace crosstalk::report {
namespace {

Json tail_of(std::vector<double>& samples) {
  Json tail = Json::array();
  const auto add = [&](double above) {
    tail.push_back(Json::array({number(above), microseconds(quantile(samples, 1 - above))}));
  };
  // A quantile is given only if at least one sample can lie above it.
  const double one_sample = 1.0 / static_cast<double>(samples.size());
  for (const double above : {1.0, 0.9, 0.75}) add(above);
  for (int decade = 0; decade < 9; ++decade) {
    for (const double step : {0.5, 0.3, 0.2, 0.1}) {
      const double above = step / std::pow(10, decade);
      if (above >= one_sample * (1 - 1e-9)) add(above);
    }
  }
  add(0);
  return tail;
}

}  // namespace

Json distribution(std::vector<double> samples_ns) {
  if (samples_ns.empty()) return nullptr;
  const double from = quantile(samples_ns, 0);
  const double fence = from + 3 * (quantile(samples_ns, 0.9) - from);
  const double to = std::max(from + 1, std::min(fence, quantile(samples_ns, 1)));
  const std::size_t bins = std::clamp<std::size_t>(samples_ns.size() / 4, 8, 48);
  std::vector<std::size_t> counts(bins);
  std::size_t beyond = 0;
  for (const double sample : samples_ns) {
    if (sample > to) {
      ++beyond;
    } else {
      ++counts[std::min(bins - 1, static_cast<std::size_t>((sample - from) / (to - from) * bins))];
    }
  }
  return {{"samples", samples_ns.size()},
          {"tail", tail_of(samples_ns)},
          {"from", from / 1e3},
          {"to", to / 1e3},
          {"counts", counts},
          {"beyond", beyond}};
}

}  // namespace crosstalk::report
