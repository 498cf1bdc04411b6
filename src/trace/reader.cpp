#include "trace/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "core/error.hpp"
#include "trace/columns.hpp"
#include "trace/source.hpp"

namespace crosstalk::trace {
namespace {

/// Few enough to stay in the first-level cache while their columns are filled in.
constexpr std::size_t rows_at_a_time = 512;
/// Times within this, 36 years, can be added and subtracted without overflow.
constexpr std::int64_t latest_ns = std::int64_t{1} << 60;

template <class Row>
constexpr std::string_view key_column = OfOp<Row> ? "op" : (OfPoint<Row> ? "point" : "");

bool names(std::string_view entry, std::string_view table, std::string_view column) {
  if (!entry.starts_with(table)) return false;
  entry.remove_prefix(table.size());
  return entry.empty() || (entry.front() == '/' && (column.empty() || entry.substr(1) == column));
}

void check_names(const Selection& selection) {
  for (const std::string_view entry : selection.tables) {
    bool known = false;
    tables([&]<class Row>(std::string_view table, std::vector<Row> Rows::*) {
      columns<Row>([&](std::string_view column, auto) { known = known || names(entry, table, column); });
    });
    if (!known) throw std::logic_error(fmt::format("the trace has no table or column '{}'", entry));
  }
}

/// Zero for a time that is in range.
std::uint64_t excess(std::int64_t ns) {
  return (static_cast<std::uint64_t>(ns) + latest_ns) / (2 * latest_ns);
}

template <class Row>
std::uint64_t excess_times(const Row& row) {
  if constexpr (std::is_same_v<Row, Clock>) {
    return excess(row.local_ns) | excess(row.offset_ns) | excess(row.error_ns);
  } else if constexpr (requires { row.start_ns; }) {
    return excess(row.start_ns) | excess(row.duration_ns);
  } else {
    return 0;
  }
}

template <class Work>
auto naming_the_file(const std::filesystem::path& path, Work work) {
  try {
    return work();
  } catch (const h5::Error& error) {
    throw InputError(fmt::format("{}: damaged trace ({}); move it out of the folder to read the other ranks",
                                 path.string(), error.what()));
  }
}

/// The rest of the chunk that holds `row`, or nothing if there is no column.
template <class T>
std::span<const T> values_from(Column* column, std::uint64_t row) {
  if (column == nullptr) return {};
  const Cells cells = column->from(row);
  return {reinterpret_cast<const T*>(cells.data), cells.count};
}

}  // namespace

bool Selection::has(std::string_view table, std::string_view column) const {
  return tables.empty() ||
         std::ranges::any_of(tables, [&](auto entry) { return names(entry, table, column); });
}

struct Reader::State {
  struct RowSpan {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  State(const std::filesystem::path& path, std::shared_ptr<Catalog> catalog)
      : source(path, std::move(catalog)) {}

  Source source;

  template <class Row, class T>
  Column& column(std::string_view table, std::string_view name, T Row::* /*member*/) {
    return source.column(table, name, h5::type_of<T>());
  }

  /// Its length is the table's. If rows belong to a point or an op, it says to which.
  template <class Row>
  Column& first_column(std::string_view table) {
    Column* first = nullptr;
    columns<Row>([&](std::string_view name, auto member) {
      if (first == nullptr) first = &column(table, name, member);
    });
    if (first->size() > source.bytes() * greatest_expansion / sizeof(Row)) {
      throw h5::Error(fmt::format("/{} claims more rows than the file holds", table));
    }
    return *first;
  }

  /// The first row whose key is not below `key`. The last span runs to the table's end, so that rows which
  /// belong to nothing are seen and refused.
  static std::uint64_t boundary(Column& keys, std::uint64_t key, std::uint64_t key_count) {
    if (key >= key_count) return keys.size();
    RowSpan left{0, key == 0 ? 0 : keys.size()};
    while (left.begin < left.end) {
      const std::uint64_t middle = (left.begin + left.end) / 2;
      left = keys.from(middle).get<std::uint32_t>(0) < key ? RowSpan{middle + 1, left.end}
                                                           : RowSpan{left.begin, middle};
    }
    return left.begin;
  }

  /// The rows of the table that `Row` points into, if any, which belong to `points`.
  template <class Row>
  RowSpan keys_of(Range points) {
    if constexpr (OfOp<Row>) return rows_of<Op>("ops", points);
    return rows_of<Point>("points", points);
  }

  template <class Row>
  RowSpan rows_of(std::string_view table, Range points) {
    Column& first = first_column<Row>(table);
    if constexpr (std::is_same_v<Row, Point>) {
      const std::uint64_t end = std::min<std::uint64_t>(points.end, first.size());
      return {std::min<std::uint64_t>(points.begin, end), end};
    } else if constexpr (OfOp<Row> || OfPoint<Row>) {
      const RowSpan keys = keys_of<Row>(points);
      const std::uint64_t count = keys_of<Row>({}).end;
      return {keys.begin == 0 ? 0 : boundary(first, keys.begin, count), boundary(first, keys.end, count)};
    } else {
      return {0, first.size()};
    }
  }

  /// Null unless it is selected.
  template <class Row, class T>
  Column* selected(const Selection& selection, std::string_view table, std::string_view name,
                   T Row::* member) {
    if (name != key_column<Row> && !selection.has(table, name)) return nullptr;
    Column& found = column(table, name, member);
    if (found.size() != first_column<Row>(table).size()) {
      throw h5::Error(fmt::format("/{}/{} is not as long as the table's other columns", table, name));
    }
    return &found;
  }

  void open_columns(const Selection& selection) {
    source.in_one_turn([&] {
      tables([&]<class Row>(std::string_view table, std::vector<Row> Rows::*) {
        if (!selection.has(table) || first_column<Row>(table).size() == 0) return;
        columns<Row>([&](std::string_view name, auto member) { selected(selection, table, name, member); });
      });
    });
  }

  template <class Row>
  using Loader = std::function<void(std::uint64_t first, std::span<Row> rows)>;

  /// Gives a function that fills in the selected columns of some rows, and checks them.
  template <class Row>
  Loader<Row> loader(std::string_view table, const Selection& selection) {
    std::vector<Loader<Row>> steps;
    columns<Row>([&]<class T>(std::string_view name, T Row::* member) {
      Column* values = selected(selection, table, name, member);
      if (values == nullptr) return;
      steps.push_back([values, member](std::uint64_t first, std::span<Row> rows) {
        for (std::size_t done = 0; done < rows.size();) {
          const Cells cells = values->from(first + done);
          const auto part = rows.subspan(done, std::min(cells.count, rows.size() - done));
          for (std::size_t i = 0; i < part.size(); ++i) part[i].*member = cells.get<T>(i);
          done += part.size();
        }
      });
    });
    const RowSpan keys = key_column<Row>.empty() ? RowSpan{} : keys_of<Row>(selection.points);
    return [steps = std::move(steps), table, keys](std::uint64_t first, std::span<Row> rows) {
      for (const auto& step : steps) step(first, rows);
      check_rows<Row>(table, first, rows, keys);
    };
  }

  template <class Row>
  static void check_rows(std::string_view table, std::uint64_t first, std::span<const Row> rows,
                         RowSpan keys) {
    for (const Row& row : rows) {
      std::uint64_t key = keys.begin;
      if constexpr (OfOp<Row>) key = row.op;
      if constexpr (OfPoint<Row>) key = row.point;
      const bool lost = !key_column<Row>.empty() && key - keys.begin >= keys.end - keys.begin;
      if (!lost && excess_times(row) == 0) continue;
      throw h5::Error(fmt::format(
          "row {} of /{} {}", first + static_cast<std::uint64_t>(&row - rows.data()), table,
          lost ? fmt::format("names {} {}, which does not exist or is out of order", key_column<Row>, key)
               : "has an impossible time"));
    }
  }

  /// Quickly if they are sound, which takes loops without a branch.
  static void check_events(std::uint64_t first, const EventColumns& events, RowSpan keys) {
    const auto begin = static_cast<std::uint32_t>(keys.begin);
    const auto count = static_cast<std::uint32_t>(keys.end - keys.begin);
    std::uint32_t lost = 0;
    for (const std::uint32_t op : events.op) lost |= op - begin >= count ? 1 : 0;
    std::uint64_t excesses = 0;
    for (const auto times : {events.start_ns, events.duration_ns}) {
      for (const std::int64_t ns : times) excesses |= excess(ns);
    }
    if (lost == 0 && excesses == 0) return;
    for (std::size_t i = 0; i < events.op.size(); ++i) {
      const auto at = [i](std::span<const std::int64_t> times) { return times.empty() ? 0 : times[i]; };
      const Event event{
          .op = events.op[i], .start_ns = at(events.start_ns), .duration_ns = at(events.duration_ns)};
      check_rows<Event>("events", first + i, {&event, 1}, keys);
    }
  }

  void scan_events(const Selection& selection, const std::function<void(const EventColumns&)>& visit) {
    open_columns(selection);
    const RowSpan span = rows_of<Event>("events", selection.points);
    if (span.begin >= span.end) return;
    const RowSpan keys = keys_of<Event>(selection.points);
    Column* op = selected(selection, "events", "op", &Event::op);
    Column* iteration = selected(selection, "events", "iteration", &Event::iteration);
    Column* start = selected(selection, "events", "start_ns", &Event::start_ns);
    Column* duration = selected(selection, "events", "duration_ns", &Event::duration_ns);
    for (std::uint64_t row = span.begin; row < span.end;) {
      EventColumns events{values_from<std::uint32_t>(op, row), values_from<std::uint32_t>(iteration, row),
                          values_from<std::int64_t>(start, row), values_from<std::int64_t>(duration, row)};
      // In a rewritten file, the columns' chunks need not end together.
      const auto cut_alike = [&](auto&... parts) {
        const std::uint64_t left = span.end - row;
        const std::uint64_t count = std::min({left, (parts.empty() ? left : parts.size())...});
        ((parts = parts.first(parts.empty() ? 0 : count)), ...);
      };
      cut_alike(events.op, events.iteration, events.start_ns, events.duration_ns);
      check_events(row, events, keys);
      visit(events);
      row += events.op.size();
    }
  }

  /// The stretches of `rows` whose ops have a group.
  std::vector<RowSpan> own_ops(RowSpan rows) {
    Column& sizes = *selected({}, "ops", "group_size", &Op::group_size);
    std::vector<RowSpan> stretches;
    for (std::uint64_t row = rows.begin; row < rows.end;) {
      for (const std::int32_t size :
           values_from<std::int32_t>(&sizes, row) | std::views::take(rows.end - row)) {
        if (size != 0) {
          if (stretches.empty() || stretches.back().end != row) stretches.push_back({row, row});
          ++stretches.back().end;
        }
        ++row;
      }
    }
    return stretches;
  }

  template <class Row>
  void read_table(std::string_view table, const Selection& selection, std::vector<Row>& out) {
    const RowSpan span = rows_of<Row>(table, selection.points);
    if (span.begin >= span.end) return;
    const Loader<Row> load = loader<Row>(table, selection);
    // A table that claims rows it does not hold fails here, before memory is taken for them.
    first_column<Row>(table).from(span.end - 1);
    const bool all = !std::is_same_v<Row, Op> || !selection.only_own_ops;
    if (all) out.reserve(span.end - span.begin);
    for (const RowSpan stretch : all ? std::vector{span} : own_ops(span)) {
      for (std::uint64_t row = stretch.begin; row < stretch.end; row += rows_at_a_time) {
        const std::size_t count = std::min<std::uint64_t>(rows_at_a_time, stretch.end - row);
        out.resize(out.size() + count);
        load(row, std::span(out).last(count));
      }
    }
    if constexpr (std::is_same_v<Row, Op>) {
      if (!std::ranges::is_sorted(out, {}, &Op::point)) throw h5::Error("/ops is not sorted by point");
    }
  }
};

Reader::Reader(const std::filesystem::path& path, std::shared_ptr<Catalog> catalog)
    : state_(naming_the_file(path, [&] { return std::make_unique<State>(path, std::move(catalog)); })) {}

Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

const std::filesystem::path& Reader::path() const { return state_->source.path(); }
const Header& Reader::header() const { return state_->source.header(); }

std::uint64_t Reader::size(std::string_view table) {
  check_names({{table}});
  return naming_the_file(path(), [&] {
    std::uint64_t rows = 0;
    tables([&]<class Row>(std::string_view name, std::vector<Row> Rows::*) {
      if (name == table) rows = state_->first_column<Row>(name).size();
    });
    return rows;
  });
}

void Reader::prepare(const Selection& selection) {
  check_names(selection);
  naming_the_file(path(), [&] { state_->open_columns(selection); });
}

Part Reader::read(const Selection& selection) {
  check_names(selection);
  return naming_the_file(path(), [&] {
    state_->open_columns(selection);
    Part part;
    part.first_point = static_cast<std::uint32_t>(state_->rows_of<Point>("points", selection.points).begin);
    part.first_op = static_cast<std::uint32_t>(state_->rows_of<Op>("ops", selection.points).begin);
    tables([&](std::string_view table, auto member) {
      if (selection.has(table)) state_->read_table(table, selection, part.*member);
    });
    return part;
  });
}

void Reader::scan_events(const Selection& selection, const std::function<void(const EventColumns&)>& visit) {
  check_names(selection);
  naming_the_file(path(), [&] { state_->scan_events(selection, visit); });
}

}  // namespace crosstalk::trace
