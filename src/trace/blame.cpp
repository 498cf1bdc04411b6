#include "trace/blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace crosstalk::trace {
namespace {

using Witnesses = std::vector<const Witness*>;

auto distance_come(const Witness* witness) {
  return std::tuple(witness->stall->sequence, witness->stall->iteration, witness->stall->op_index);
}

Witnesses witnesses_with(std::span<const Witness> witnesses, auto condition) {
  Witnesses found;
  for (const Witness& witness : witnesses) {
    if (condition(witness)) found.push_back(&witness);
  }
  return found;
}

bool is_silent(const Witness& witness) { return !witness.stall || witness.stall->cause == "frozen"; }

/// "rank 1 on node7", "ranks 1 on a, 2 on b", with the first few of many.
std::string name_witnesses(const Witnesses& witnesses) {
  constexpr std::size_t most = 8;
  std::string text = witnesses.size() == 1 ? "rank " : "ranks ";
  for (std::size_t i = 0; i < std::min(most, witnesses.size()); ++i) {
    const Witness& witness = *witnesses[i];
    text += fmt::format("{}{}{}{}", i == 0 ? "" : ", ", witness.rank, witness.host.empty() ? "" : " on ",
                        witness.host);
  }
  return witnesses.size() > most ? fmt::format("{} and {} more", text, witnesses.size() - most) : text;
}

Blame blame_of(Blame::Kind kind, const Witnesses& guilty, const Stall& place, std::string message) {
  Blame blame{.kind = kind, .place = place, .message = std::move(message)};
  std::set<std::string_view> seen;
  for (const Witness* witness : guilty) {
    blame.ranks.push_back(witness->rank);
    if (!witness->host.empty() && seen.insert(witness->host).second) blame.hosts.push_back(witness->host);
  }
  return blame;
}

}  // namespace

std::string describe_place(const Stall& stall) {
  std::string text = stall.phase;
  if (stall.point >= 0) text += fmt::format(", point {}", stall.point);
  if (!stall.label.empty()) text += fmt::format(" ({})", stall.label);
  if (!stall.op.empty()) text += fmt::format(", op '{}'", stall.op);
  if (stall.iteration >= 0) text += fmt::format(", iteration {}", stall.iteration);
  return text;
}

Blame assign_blame(std::span<const Witness> witnesses) {
  const Witnesses live = witnesses_with(witnesses, [](const Witness& w) { return !is_silent(w); });
  if (live.empty()) return {};
  const Witness* last = std::ranges::min(live, {}, distance_come);
  const Stall& place = *last->stall;
  const auto ended_by = [&](std::string_view cause) {
    return witnesses_with(witnesses, [&](const Witness& w) { return w.stall && w.stall->cause == cause; });
  };

  // Before errors: a dead rank makes its peers' calls fail.
  if (const Witnesses silent = witnesses_with(witnesses, is_silent); !silent.empty()) {
    return blame_of(Blame::Kind::silent, silent, place,
                    fmt::format("{} did not answer (suspended, killed or cut off); the others waited in {}",
                                name_witnesses(silent), describe_place(place)));
  }
  if (const Witnesses failed = ended_by("error"); !failed.empty()) {
    const Stall& first = *std::ranges::min(failed, {}, distance_come)->stall;
    return blame_of(
        Blame::Kind::error, failed, first,
        fmt::format("{} failed in {}: {}", name_witnesses(failed), describe_place(first), first.message));
  }
  if (ended_by("timeout").empty()) return {};

  const Witnesses behind =
      witnesses_with(witnesses, [&](const Witness& w) { return distance_come(&w) == distance_come(last); });
  if (behind.size() == witnesses.size() && witnesses.size() > 1) {
    return blame_of(Blame::Kind::deadlock, {}, place,
                    fmt::format("all {} ranks are stuck at the same place, so none is behind: {}",
                                witnesses.size(), describe_place(place)));
  }
  return blame_of(Blame::Kind::behind, behind, place,
                  fmt::format("{} {} behind, in {}", name_witnesses(behind),
                              behind.size() == 1 ? "is" : "are", describe_place(place)));
}

}  // namespace crosstalk::trace
