#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/verdict/figure.hpp"

namespace crosstalk::analysis {

class Run;

/// What running a point's lanes together gains and costs. Times are per iteration; shares are 1 for 100%.
/// The communication side is the lanes that only move data or, if there are none, all lanes but the first.
struct Overlap {
  Figure compute_ns;        // that side's longest lane, alone
  Figure communication_ns;  // likewise
  Figure together_ns;
  Figure saved;       // (Ta + Tb - Tboth) / min(Ta, Tb); below 0 if together is slower than in turn
  Figure exposed_ns;  // Tboth - Ta: what communication adds to the iteration
  // These need traced iterations.
  std::optional<Figure> coincident;        // share of communication beside compute on the timeline
  std::optional<Figure> compute_slowdown;  // 0.1 if its ops take 10% longer than alone
  std::optional<Figure> communication_slowdown;
};

/// For ascending rows of /points. None for a point unless it is ok and has both sides, measured with
/// `isolate`.
std::vector<std::optional<Overlap>> overlaps(const Run& run, std::span<const std::uint32_t> points);

}  // namespace crosstalk::analysis
