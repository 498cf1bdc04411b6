#include "run/faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace crosstalk::run {
namespace {

int faulty_rank(std::string_view text, int ranks) {
  const std::int64_t rank = parse_integer(text);
  if (rank < 0 || rank >= ranks) throw InputError(fmt::format("the job's ranks are 0 to {}", ranks - 1));
  return static_cast<int>(rank);
}

Fault read_fault(const std::vector<std::string_view>& parts, int ranks) {
  // Both in the order of Fault::Kind.
  const std::vector<std::string_view> names{"slow", "late", "link", "corrupt", "hang"};
  constexpr std::array forms{"slow:RANK:10%", "late:RANK:200us", "link:A-B:50%", "corrupt:RANK", "hang:RANK"};
  const auto index =
      static_cast<std::size_t>(std::ranges::find(names, lower(trim(parts[0]))) - names.begin());
  if (index == names.size()) throw InputError("there is no such fault; " + suggest(parts[0], names));
  Fault fault{static_cast<Fault::Kind>(index)};
  const std::vector<std::string_view> ends = split(parts.size() > 1 ? parts[1] : "", '-');
  const bool is_link = fault.kind == Fault::Kind::link;
  if (parts.size() != split(forms[index], ':').size() || ends.size() != (is_link ? 2 : 1)) {
    throw InputError(fmt::format("write it as {}", forms[index]));
  }
  fault.rank = faulty_rank(ends.front(), ranks);
  fault.peer = faulty_rank(ends.back(), ranks);
  if (fault.kind == Fault::Kind::late) fault.delay = parse_duration(parts[2]);
  if (fault.kind == Fault::Kind::slow || is_link) fault.fraction = parse_percent(parts[2]);
  if (is_link && fault.rank == fault.peer) throw InputError("a link joins two ranks");
  if (is_link && (fault.fraction < 0.001 || fault.fraction > 1))
    throw InputError("a link keeps 0.1% to 100% of its bandwidth");
  if (fault.fraction > 1000) throw InputError("a rank can be at most 100000% slower");
  return fault;
}

}  // namespace

Fault parse_fault(std::string_view text, int ranks) try {
  return read_fault(split(text, ':'), ranks);
} catch (const InputError& error) {
  throw InputError(fmt::format("--inject {}: {}", text, error.what()));
}

}  // namespace crosstalk::run
