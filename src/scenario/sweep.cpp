#include "scenario/sweep.hpp"

#include <algorithm>
#include <set>

#include "core/at_place.hpp"
#include "core/units.hpp"
#include "scenario/limits.hpp"
#include "scenario/value.hpp"

namespace crosstalk::scenario {
namespace {

/// The type in which a range of this key counts.
KeyType counting_type(const Key& use) {
  switch (use.type) {
    case KeyType::size:
    case KeyType::duration: return use.type;
    case KeyType::integer:
    case KeyType::rank:
    case KeyType::text: return KeyType::integer;
    default: throw InputError(fmt::format("the key '{}' takes no range: write a list", use.name));
  }
}

struct Range {
  std::int64_t from = 0;
  std::int64_t by = 0;
  std::int64_t count = 0;
};

Range read_range(const Sweep& sweep, const Key& use) {
  const Key number{use.name, counting_type(use)};
  const auto read = [&](std::size_t i) {
    return std::get<std::int64_t>(parse_value(number, sweep.items[i]));
  };
  Range range{.from = read(0)};
  const std::int64_t to = read(1);
  if (to < range.from) {
    throw InputError(
        fmt::format("the range ends at {}, before its start, {}", sweep.items[1], sweep.items[0]));
  }
  if (sweep.form == Sweep::Form::factor) {
    range.by = parse_integer(sweep.items[2]);
    if (range.by < 2) throw InputError("the factor must be 2 or more");
    if (range.from == 0) throw InputError("a range with a factor must start above 0");
    range.count = 1;
    for (std::int64_t value = range.from; value <= to / range.by; value *= range.by) ++range.count;
    return range;
  }
  range.by = read(2);
  if (range.by == 0) throw InputError("the step must be above 0");
  const std::int64_t steps = (to - range.from) / range.by;
  if (steps >= limits::points) {
    throw InputError(fmt::format("the range has more values than the limit of {} points: use a larger step",
                                 limits::points));
  }
  range.count = steps + 1;
  return range;
}

std::vector<std::string> listed_values(const Sweep& sweep, const Key& use) {
  if (sweep.items.empty()) throw InputError("the list is empty");
  std::vector<std::string> values;
  std::set<std::string> seen;
  for (const std::string& item : sweep.items) {
    if (reference(item)) {
      throw InputError(fmt::format("'{}': a parameter cannot stand for another; write the value", item));
    }
    values.push_back(canonical(use, item));
    if (!seen.insert(values.back()).second)
      throw InputError(fmt::format("{} is listed twice", values.back()));
  }
  return values;
}

std::vector<std::string> range_values(const Sweep& sweep, const Key& use) {
  const Range range = read_range(sweep, use);
  std::vector<std::string> values;
  std::int64_t value = range.from;
  for (std::int64_t i = 0; i < range.count; ++i) {
    if (i > 0) value = sweep.form == Sweep::Form::factor ? value * range.by : value + range.by;
    values.push_back(spell(counting_type(use), value));
  }
  return values;
}

std::vector<std::string> each_values(const Sweep& sweep, const Key& use, int ranks) {
  // An odd number of ranks needs as many rounds, since one rank sits out each of them.
  const std::int64_t all = sweep.form == Sweep::Form::ranks || ranks % 2 == 1 ? ranks : ranks - 1;
  const std::int64_t most = sweep.items.empty() ? all : parse_integer(sweep.items[0]);
  if (most < 1) throw InputError("`most` must be 1 or more");
  const std::int64_t count = std::min(all, most);
  if (count > limits::points) {
    throw InputError(fmt::format("{} values pass the limit of {} points: set `most`", count, limits::points));
  }
  std::vector<std::string> values;
  for (std::int64_t i = 0; i < count; ++i) values.push_back(canonical(use, std::to_string(i * all / count)));
  return values;
}

bool is_range(const Sweep& sweep) {
  return sweep.form == Sweep::Form::factor || sweep.form == Sweep::Form::step;
}

}  // namespace

void check_sweep(const Sweep& sweep, const Key& use) {
  if (is_range(sweep)) {
    at_place(sweep.place, sweep.parameter, [&] { return read_range(sweep, use); });
  } else {
    sweep_values(sweep, use, 1);
  }
}

std::vector<std::string> sweep_values(const Sweep& sweep, const Key& use, int ranks) {
  return at_place(sweep.place, sweep.parameter, [&] {
    if (sweep.form == Sweep::Form::list) return listed_values(sweep, use);
    return is_range(sweep) ? range_values(sweep, use) : each_values(sweep, use, ranks);
  });
}

}  // namespace crosstalk::scenario
