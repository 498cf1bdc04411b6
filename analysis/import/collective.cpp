#include "analysis/import/collective.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <filesystem>

#include "core/collectives.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace crosstalk::logs {
namespace {

enum class Bus { same, share, twice_share };  // the share is (n - 1) / n

struct Collective {
  std::string_view name;
  Bus bus;
  bool divided = false;  // its count is one rank's part of the size
  bool checks_in_place = true;
};

constexpr std::array collectives{
    Collective{"all_reduce", Bus::twice_share},
    Collective{"all_gather", Bus::share, true},
    Collective{"reduce_scatter", Bus::share, true},
    Collective{"broadcast", Bus::same},
    Collective{"reduce", Bus::same},
    Collective{"alltoall", Bus::share, true, false},
    Collective{"alltoallv", Bus::share, true, false},
    Collective{"gather", Bus::share, true},
    Collective{"scatter", Bus::share, true},
    Collective{"sendrecv", Bus::same, false, false},
    Collective{"hypercube", Bus::same, true},
};

const Collective* find_collective(std::string_view kind) {
  const auto* found = std::ranges::find(collectives, kind, &Collective::name);
  return found == collectives.end() ? nullptr : found;
}

/// The parts that a result's size has: 1, or the ranks of a divided collective. 0 if it does not show.
std::int64_t parts(const Result& result) {
  const int element = element_size(result.type);
  if (element == 0 || result.count <= 0 || result.size < element) return 0;
  // Rounded up, since alltoallv rounds each uneven share down.
  return (((result.size / element) - 1) / result.count) + 1;
}

bool bandwidths_differ_by(const Result& result, double factor) {
  const double slack = result.busbw.error + (factor * result.algbw.error);
  return std::abs(result.busbw.value - (factor * result.algbw.value)) <= slack * 1.001;
}

/// Whether this collective could have printed the result. `ranks` is 0 if unknown.
bool could_print(const Collective& collective, const Test& test, const Result& result, int ranks) {
  if (takes_root(collective.name) != (result.root >= 0)) return false;
  // sendrecv prints a reduction that it does not use.
  if (takes_reduction(collective.name) == result.reduction.empty() && collective.name != "sendrecv")
    return false;
  if (!test.old_layout && result.in_place && result.check && !collective.checks_in_place) return false;
  if (ranks != 1 && parts(result) != 0 && collective.divided != (parts(result) > 1)) return false;
  if (collective.divided) return true;  // their formulas have changed over the years
  if (ranks > 0) return bandwidths_differ_by(result, bus_factor(collective.name, ranks));
  return collective.bus == Bus::twice_share || bandwidths_differ_by(result, 1);
}

/// Whether a result needs more ranks than these. None where the figures are the same for any number.
std::optional<bool> needs_more_ranks(const Test& test, std::string_view kind, int ranks) {
  const Collective* collective = find_collective(kind);
  if (collective == nullptr || (!collective->divided && collective->bus == Bus::same)) return {};
  if (test.skew > 0) return {};  // its size is that of the largest share
  return std::ranges::any_of(test.results, [&](const Result& row) {
    if (collective->divided) return parts(row) > ranks;
    const double factor = bus_factor(kind, ranks);
    return row.busbw.value > factor * row.algbw.value && !bandwidths_differ_by(row, factor);
  });
}

/// The longest name among `candidates` that the file's name holds, however its words are joined.
std::string_view named_by(const std::string& file, const std::vector<std::string_view>& candidates) {
  const auto squeezed = [](std::string_view text) {
    std::string letters = lower(text);
    std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
    return letters;
  };
  std::string name = squeezed(std::filesystem::path(file).filename().string());
  std::vector<std::string> names = collective_names();
  std::ranges::stable_sort(names, std::greater(), &std::string::size);
  std::vector<std::string_view> found;
  for (const std::string& kind : names) {
    const std::string word = squeezed(kind);
    const std::size_t at = name.find(word);
    if (at == std::string::npos) continue;
    name.replace(at, word.size(), "/");  // so that "allreduce" does not also name reduce
    if (const auto fits = std::ranges::find(candidates, kind); fits != candidates.end())
      found.push_back(*fits);
  }
  return found.size() == 1 ? found[0] : std::string_view();
}

void choose_kind(const Test& test, const std::string& file, const Hints& hints, Identity& identity) {
  const bool short_list = needs_more_ranks(test, "all_reduce", std::max(identity.ranks, 1)) == true ||
                          needs_more_ranks(test, "all_gather", identity.ranks) == true;
  std::vector<std::string_view> candidates;
  for (const Collective& collective : collectives) {
    const auto fits = [&](const Result& row) {
      return could_print(collective, test, row, short_list ? 0 : identity.group_size);
    };
    if (std::ranges::all_of(test.results, fits)) candidates.push_back(collective.name);
  }
  if (candidates.empty()) {
    // No known program prints this, so the figures can neither name one nor contradict the user.
    for (const Collective& collective : collectives) candidates.push_back(collective.name);
  }
  if (std::ranges::contains(candidates, test.echoed)) {
    identity.kind = test.echoed;
  } else if (std::ranges::contains(candidates, hints.collective)) {
    identity.kind = hints.collective;
  } else if (const std::string_view named = named_by(file, candidates); !named.empty()) {
    identity.kind = named;
  } else if (test.results.empty()) {
    identity.kind = "unknown";
  } else if (!hints.collective.empty()) {
    throw InputError(
        fmt::format("its columns and figures are not those of {}; give --collective with one of: {}",
                    hints.collective, fmt::join(candidates, ", ")));
  } else if (candidates.size() == 1) {
    identity.kind = candidates[0];
    identity.note =
        fmt::format("it does not name its collective, but only {} prints such figures", identity.kind);
  } else {
    throw InputError(
        fmt::format("the log does not tell which collective it is; give --collective with one of: {}",
                    fmt::join(candidates, ", ")));
  }
}

/// The ranks of a test whose list of GPUs is missing or may be cut short.
int count_ranks(const Test& test, const Hints& hints, const Identity& listed) {
  const std::optional<bool> more = needs_more_ranks(test, listed.kind, std::max(listed.ranks, 1));
  const int deduced = more ? ranks_from_figures(test, listed.kind) : 0;
  if (deduced > 0 && deduced >= listed.ranks) return deduced;
  const int told = test.launched_ranks > 0 ? test.launched_ranks : hints.ranks.value_or(0);
  // The hint may be meant for other logs, so it overrules only a list with nobody to talk to.
  if (listed.ranks > 0 && more != true)
    return std::max(listed.ranks, listed.ranks == 1 ? told : test.launched_ranks);
  if (told > listed.ranks) return told;
  throw InputError(listed.ranks == 0 ? "the log does not tell how many ranks ran; give --ranks"
                                     : fmt::format("its figures are those of more than the {} ranks that it "
                                                   "lists; give --ranks",
                                                   listed.ranks));
}

/// Like NCCL_TESTS_SPLIT, the rule applies to the ranks of processes. Equal groups get one spelling.
void describe_split(const Test& test, Identity& identity) {
  const int first = test.gpus.begin()->second.group;
  std::set<std::int64_t> members;  // of the first group
  int mask = 0;
  for (const auto& [rank, gpu] : test.gpus) {
    mask |= (gpu.group ^ first) & INT_MAX;
    if (gpu.group != first) continue;
    members.insert(rank / test.process_gpus);
    identity.reach = rank;
  }
  const std::int64_t processes = 1 + ((identity.ranks - 1) / test.process_gpus);
  const std::int64_t stride = members.size() > 1 ? *std::next(members.begin()) : processes;
  const auto in_step = [&](std::int64_t member) { return member % stride == 0; };
  if (std::ssize(members) == 1 + ((processes - 1) / stride) && std::ranges::all_of(members, in_step)) {
    identity.split = fmt::format("mod{}", stride);
  } else if (*members.rbegin() < std::ssize(members)) {
    identity.split = fmt::format("div{}", members.size());
  } else {
    identity.split = fmt::format("and{:#x}", mask);
  }
}

}  // namespace

std::vector<std::string> collective_names() {
  std::vector<std::string> names(collectives.size());
  std::ranges::transform(collectives, names.begin(), &Collective::name);
  return names;
}

int ranks_from_figures(const Test& test, std::string_view kind) {
  if (test.results.empty() || test.skew > 0) return 0;
  const Collective* collective = find_collective(kind);
  if (collective != nullptr && collective->divided) {
    const Result largest = std::ranges::max(test.results, {}, &Result::count);
    const std::int64_t ranks = parts(largest);
    if (ranks == 0 || ranks > most_ranks) return 0;
    // Each share of alltoallv can lose up to 16 bytes, which together may hide whole ranks.
    const double least_share = (static_cast<double>(largest.count) * element_size(largest.type)) - 16;
    if (kind == "alltoallv" &&
        static_cast<double>(ranks + 1) * least_share < static_cast<double>(largest.size))
      return 0;
    return static_cast<int>(ranks);
  }
  if (collective == nullptr || collective->bus != Bus::twice_share) return 0;
  const Result fastest =
      std::ranges::max(test.results, {}, [](const Result& row) { return row.algbw.value; });
  if (fastest.algbw.value == 0) return 0;
  const double estimate = std::round(2 / (2 - (fastest.busbw.value / fastest.algbw.value)));
  if (estimate < 1 || estimate > most_ranks) return 0;
  const int ranks = static_cast<int>(estimate);
  const auto agrees = [&](int count) {
    const auto row_agrees = [&](const Result& row) {
      return bandwidths_differ_by(row, bus_factor(kind, count));
    };
    return count > 0 && std::ranges::all_of(test.results, row_agrees);
  };
  return agrees(ranks) && !agrees(ranks - 1) && !agrees(ranks + 1) ? ranks : 0;
}

Identity identify(const Test& test, const std::string& file, const Hints& hints) {
  Identity identity{.kind = test.kind};
  if (!test.gpus.empty()) {
    identity.ranks = test.gpus.rbegin()->first + 1;
    const int first = test.gpus.begin()->second.group;
    const auto others =
        std::ranges::count_if(test.gpus, [&](const auto& gpu) { return gpu.second.group != first; });
    identity.group_size = identity.ranks - static_cast<int>(others);
    if (others > 0) describe_split(test, identity);
  }
  if (identity.kind.empty()) choose_kind(test, file, hints, identity);
  if (test.results.empty() || identity.group_size < identity.ranks) return identity;

  const int listed = identity.ranks;
  identity.ranks = identity.group_size = count_ranks(test, hints, identity);
  if (identity.ranks == listed || (listed == 0 && identity.ranks == hints.ranks)) return identity;
  if (!identity.note.empty()) identity.note += "; ";
  identity.note +=
      listed == 0
          ? fmt::format("it lists no devices, but its figures are those of {} ranks", identity.ranks)
          : fmt::format(
                "it lists {} of {} ranks, so its other hosts are unknown, and logs that differ only in "
                "those count as launches of one test; the text of all processes names them",
                listed, identity.ranks);
  return identity;
}

double bus_factor(std::string_view kind, int ranks) {
  const Collective* collective = find_collective(kind);
  if (collective == nullptr || collective->bus == Bus::same) return 1;
  return (collective->bus == Bus::twice_share ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

}  // namespace crosstalk::logs
