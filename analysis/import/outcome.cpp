#include "analysis/import/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/units.hpp"

namespace crosstalk::logs {
namespace {

constexpr double shortest_us = 1e-6;
constexpr double longest_us = 1e12;

double relative_error(const Figure& figure) {
  return figure.value > 0 ? figure.error / figure.value : INFINITY;
}

/// The time column, unless the algorithm bandwidth holds the time better: for "1.6e+07", and under -C.
std::optional<double> true_time_us(const Test& test, const Result& result, const Identity& identity) {
  const Figure& printed = result.time_us;
  const bool coarse = printed.error > 0.5 && relative_error(result.algbw) < relative_error(printed);
  if (!test.cpu_time && !coarse) return printed.value;
  if (test.cpu_time && relative_error(result.algbw) > 0.01) return {};

  const double whole = static_cast<double>(result.size) / result.algbw.value / 1e3;
  // hypercube, and all_gather and reduce_scatter in old versions, leave out a rank's own part.
  const double others = whole * (identity.group_size - 1) / identity.group_size;
  if (test.cpu_time) return identity.kind == "hypercube" ? others : whole;
  for (const double time : {whole, others}) {
    if (std::abs(time - printed.value) <= printed.error + (time * relative_error(result.algbw))) return time;
  }
  return printed.value;
}

void add_figures(const Test& test, const Identity& identity, Outcome& outcome) {
  const Result& result = *outcome.result;
  if (!result.timed) {
    outcome.status = "unsupported";
    outcome.reason = "the log gives its time as N/A";
    return;
  }
  const auto time = true_time_us(test, result, identity);
  if (!time || *time < shortest_us || *time > longest_us) {
    outcome.status = "unsupported";
    outcome.reason =
        time ? fmt::format("the log gives a time of {} us", *time)
             : "the log has the time to enqueue (-C), and too few digits of bandwidth to tell the rest";
    return;
  }
  outcome.time_us = time;
  // A bandwidth that was printed as 0.00 is worked out again, and stays below what would have been printed.
  const auto printed_or = [](const Figure& printed, double exact) {
    return printed.value > 0 ? printed.value : std::min(exact, printed.error * 0.999);
  };
  const double algbw = static_cast<double>(result.size) / *time / 1e3;
  outcome.algbw = printed_or(result.algbw, algbw);
  outcome.busbw = printed_or(result.busbw, algbw * bus_factor(identity.kind, identity.group_size));
}

/// The largest error that old versions let pass for each rank beyond the first.
double allowed_error(std::string_view type) {
  if (type == "half" || type == "bfloat16") return 1e-2;
  if (type == "float") return 1e-5;
  return type == "double" ? 1e-12 : 0;
}

void add_check(const Test& test, const Identity& identity, Outcome& outcome) {
  const Result& result = *outcome.result;
  if (!result.check) return;
  if (test.old_layout) {
    // Its one digit cannot overrule a footer that says OK.
    const double allowed = allowed_error(result.type) * (identity.group_size - 1);
    if (*result.check > allowed && test.failed_checks != 0) {
      outcome.status = "failed";
      outcome.reason = fmt::format("wrong data: the largest error is {:.0e}", *result.check);
    } else if (*result.check <= allowed) {
      outcome.wrong = 0;
    }
    return;
  }
  outcome.wrong = static_cast<std::int64_t>(std::ceil(std::min(*result.check, 1e18)));
  if (outcome.wrong > 0) {
    outcome.status = "failed";
    outcome.reason = fmt::format("wrong data: {} wrong elements", outcome.wrong);
  }
}

/// The sizes of the sweep that the log's options describe, to find the one that a row stands for.
class SizeSweep {
 public:
  /// alltoallv rounds twice: the mean share, and then each uneven one.
  SizeSweep(const Test& test, const Identity& identity)
      : rounding_(std::int64_t{identity.kind == "alltoallv" && !test.skew ? 32 : 16} * identity.group_size),
        options_(test.options) {}

  std::int64_t requested(const Result& result) {
    const bool same_sweep = previous_ != nullptr && previous_->type == result.type &&
                            previous_->reduction == result.reduction && previous_->root == result.root;
    // The halves of a row share a size. Small sizes can round to the same one, so rows move on by at least
    // one.
    const bool second_half =
        same_sweep && result.in_place && !previous_->in_place && previous_->size == result.size;
    if (!second_half) {
      std::optional<std::int64_t> found;
      if (same_sweep && last_ < huge) found = rounds_to(result.size, last_ + 1);
      last_ = found.value_or(rounds_to(result.size, 0).value_or(result.size));
    }
    previous_ = &result;
    return last_;
  }

 private:
  static constexpr std::int64_t huge = std::int64_t{1} << 50;

  /// The first size of the sweep from `least` on, if it can have been rounded down to `size`.
  [[nodiscard]] std::optional<std::int64_t> rounds_to(std::int64_t size, std::int64_t least) const {
    least = std::max(least, size);
    if (options_.first <= 0 || least > huge || options_.step > huge || options_.factor > 4096) return {};
    std::int64_t found = options_.first;
    while (options_.factor > 1 && found < least) found *= options_.factor;
    if (options_.step > 0 && found < least)
      found += (least - found + options_.step - 1) / options_.step * options_.step;
    return found >= least && found - size < rounding_ ? std::optional(found) : std::nullopt;
  }

  std::int64_t rounding_;
  Options options_;
  std::int64_t last_ = 0;
  const Result* previous_ = nullptr;
};

std::optional<Outcome> ending(const Test& test) {
  if (!test.failure.empty()) return Outcome{.status = "failed", .reason = test.failure};
  if (!test.failed_checks) {
    const std::string where =
        test.results.empty() ? "before the first result" : "after " + format_size(test.results.back().size);
    return Outcome{.status = "failed", .reason = "the test did not finish: its log stops " + where};
  }
  if (!test.results.empty()) return {};
  if (*test.failed_checks > 0) return Outcome{.status = "failed", .reason = "wrong data"};
  return Outcome{.status = "unsupported", .reason = "the test ended without a result"};
}

}  // namespace

std::vector<Outcome> outcomes(const Test& test, const Identity& identity) {
  std::vector<Outcome> all;
  SizeSweep sweep(test, identity);
  for (const Result& result : test.results) {
    Outcome& outcome = all.emplace_back(Outcome{.result = &result, .requested = sweep.requested(result)});
    add_figures(test, identity, outcome);
    add_check(test, identity, outcome);
  }
  const auto failed = [](const Outcome& outcome) { return outcome.status == "failed"; };
  if (test.failed_checks > 0 && std::ranges::none_of(all, failed)) {
    for (Outcome& outcome : all) {
      outcome.status = "failed";
      outcome.reason =
          fmt::format("wrong data: {} checks failed, and the log does not say which", *test.failed_checks);
      outcome.wrong = -1;
    }
  }
  if (auto last = ending(test)) all.push_back(*std::move(last));
  return all;
}

}  // namespace crosstalk::logs
