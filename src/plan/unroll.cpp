#include "plan/unroll.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "core/at_place.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "scenario/language.hpp"
#include "scenario/limits.hpp"
#include "scenario/value.hpp"

namespace crosstalk::plan {
namespace {

using scenario::refuse;
using scenario::Table;

/// The loop that an op is in. An op outside any has one pass.
struct Loop {
  std::string name;
  std::int64_t count = 1;
  std::int64_t passes = 1;
  bool stagger = false;
};

Value common_value(const Resolver& resolver, const Table& op, std::string_view key) {
  return resolver.value(op, *scenario::find_key(scenario::common_op_keys(), key));
}

Loop loop_of(const Resolver& resolver, const Table& op) {
  Loop loop{.name = std::get<std::string>(common_value(resolver, op, "loop"))};
  if (loop.name.empty()) return loop;
  const std::vector<Table>& loops = resolver.planning().scenario().loops;
  const auto table = std::ranges::find(loops, loop.name, &Table::name);
  if (table == loops.end()) {
    std::vector<std::string_view> known(loops.size());
    std::ranges::transform(loops, known.begin(), &Table::name);
    refuse(place_of(op, "loop"), "there is no [loop.{}]: {}", loop.name, suggest(loop.name, known));
  }
  const Args args = resolver.args(*table, scenario::loop_keys());
  loop.count = args.integer("count");
  loop.stagger = args.flag("stagger") && loop.count > 0;
  loop.passes = std::max<std::int64_t>(1, loop.count) + (loop.stagger ? resolver.devices() - 1 : 0);
  return loop;
}

/// An entry of `after` or `after_previous`.
struct Dependency {
  std::size_t step = 0;
  int passes_ago = 0;
  int iterations_ago = 0;
};

/// An [[op]] table at this point.
struct Step {
  const Table* table = nullptr;
  Args common;
  Loop loop;
  std::size_t run = 0;  // the first of the consecutive steps of its loop
  std::int64_t copies = 0;
  std::vector<Dependency> dependencies;
  Op prototype;                   // if it has copies
  std::vector<Key> matches;       // its keys that name an op
  std::vector<int> last_of_pass;  // index of the last copy, or -1
  int last = -1;                  // in any pass
  std::string first_name;         // of the first copy; "" if it has none
};

void check_name(const Table& op, std::string_view key, std::string_view name) {
  const auto control = [](unsigned char letter) { return letter < ' '; };
  if (name.empty() || std::ssize(name) > scenario::limits::name_length ||
      std::ranges::any_of(name, control)) {
    refuse(place_of(op, key), "{}: give it 1 to {} printable characters", key, scenario::limits::name_length);
  }
  const auto stem = name.find_last_not_of("0123456789");
  const bool numbered = stem < name.size() - 1 && name[stem] == '.';
  if (key == "name" && (numbered || name.contains("[-"))) {
    refuse(place_of(op, key), "'{}' looks like a copy or an earlier pass of an op: rename it", name);
  }
}

class Unroller {
 public:
  Unroller(const Resolver& resolver, Point& point) : resolver_(resolver), point_(point) {
    for (const Table& table : resolver.planning().scenario().ops) add_step(table);
    for (std::size_t i = 0; i < steps_.size(); ++i) read_dependencies(i);
    for (std::size_t run = 0, end = 0; run < steps_.size(); run = end) {
      while (end < steps_.size() && steps_[end].run == run) ++end;
      for (int pass = 0; pass < steps_[run].loop.passes; ++pass) {
        for (std::size_t i = run; i < end; ++i) add_copies(i, pass);
      }
    }
    for (std::size_t i = 0; i < steps_.size(); ++i) connect(i);
  }

  /// Also those whose ops are all left out.
  [[nodiscard]] std::vector<std::string_view> lane_names() const {
    std::set<std::string_view> names;
    for (const Step& step : steps_) names.insert(step.common.text("lane"));
    return {names.begin(), names.end()};
  }

 private:
  void add_step(const Table& table) {
    Step step{&table, resolver_.args(table, scenario::common_op_keys()), loop_of(resolver_, table)};
    const std::string& name = step.common.text("name");
    check_name(table, "name", name);
    check_name(table, "lane", step.common.text("lane"));
    if (const auto [other, added] = index_.emplace(name, steps_.size()); !added) {
      refuse(place_of(table, "name"), "the op at {} is also named '{}'", steps_[other->second].table->place,
             name);
    }
    const bool goes_on =
        !steps_.empty() && !step.loop.name.empty() && steps_.back().loop.name == step.loop.name;
    step.run = goes_on ? steps_.back().run : steps_.size();
    step.copies = step.loop.count > 0 ? step.common.integer("repeat") : 0;
    if (step.copies > 0) make_prototype(step);
    steps_.push_back(std::move(step));
  }

  void make_prototype(Step& step) {
    const KindSchema& kind = resolver_.kind(*step.table, resolver_.planning().scenario().kinds.ops);
    Op& op = step.prototype;
    op.kind = kind.name;
    op.args = resolver_.args(*step.table, kind.keys);
    for (const Key& key : kind.keys) {
      if (key.type == KeyType::op && !op.args.text(key.name).empty()) step.matches.push_back(key);
    }
    if (const std::string& on = step.common.text("on"); lower(on) != "all") {
      op.first_device = op.last_device = at_place(place_of(*step.table, "on"), "on", [&] {
        const std::int64_t device = parse_integer(on);
        resolver_.check_device(device);
        return static_cast<int>(device);
      });
    }
  }

  [[nodiscard]] std::size_t find_step(std::string_view name) const {
    if (const auto found = index_.find(name); found != index_.end()) return found->second;
    std::vector<std::string_view> known;
    for (const Step& step : steps_) known.push_back(step.common.text("name"));
    throw InputError(fmt::format("there is no op '{}': {}", name, suggest(name, known)));
  }

  /// "name" or "name[-2]": the step, and 0 or 2.
  [[nodiscard]] std::pair<std::size_t, int> read_target(std::string_view text) const {
    const auto open = text.find("[-");
    if (open == std::string_view::npos || !text.ends_with(']')) return {find_step(text), 0};
    const std::int64_t ago = parse_integer(text.substr(open + 2, text.size() - open - 3));
    if (ago < 1 || ago > scenario::limits::reach) {
      throw InputError(fmt::format("'{}': an edge reaches back 1 to {}", text, scenario::limits::reach));
    }
    return {find_step(text.substr(0, open)), static_cast<int>(ago)};
  }

  void read_dependencies(std::size_t index) {
    Step& step = steps_[index];
    for (const std::string& text : step.common.names("after")) {
      step.dependencies.push_back(at_place(place_of(*step.table, "after"), "after", [&] {
        const auto [target, ago] = read_target(text);
        if (ago > 0 && (step.loop.name.empty() || steps_[target].run != step.run)) {
          throw InputError(
              fmt::format("'{}' needs both ops in one loop; for iterations, use after_previous", text));
        }
        if (ago == 0 && target >= index) {
          throw InputError(fmt::format("'{}' is not an earlier op: move it up, or use after_previous", text));
        }
        return Dependency{.step = target, .passes_ago = ago};
      }));
    }
    for (const std::string& text : step.common.names("after_previous")) {
      const auto [target, ago] = at_place(place_of(*step.table, "after_previous"), "after_previous",
                                          [&] { return read_target(text); });
      step.dependencies.push_back({.step = target, .iterations_ago = std::max(1, ago)});
    }
  }

  int lane_index(const std::string& name) {
    const auto [lane, added] = lanes_.emplace(name, static_cast<int>(point_.lanes.size()));
    if (added) point_.lanes.push_back({.name = name});
    return lane->second;
  }

  void add_copies(std::size_t index, int pass) {
    Step& step = steps_[index];
    int first = step.prototype.first_device;
    int last = step.prototype.last_device;
    if (step.loop.stagger) {
      first = std::max(first, pass - static_cast<int>(step.loop.count) + 1);
      last = std::min({last, pass, resolver_.devices() - 1});
    }
    const std::int64_t copies = first <= last ? step.copies : 0;
    for (std::int64_t copy = 0; copy < copies; ++copy) {
      Op& op = point_.ops.emplace_back(step.prototype);
      op.name = step.common.text("name");
      if (!step.loop.name.empty()) op.name += fmt::format(".{}", pass);
      if (copies > 1) op.name += fmt::format(".{}", copy);
      op.lane = lane_index(step.common.text("lane"));
      op.first_device = first;
      op.last_device = last;
      if (step.first_name.empty()) step.first_name = op.name;
    }
    if (copies > 0) step.last = static_cast<int>(point_.ops.size()) - 1;
    step.last_of_pass.push_back(copies > 0 ? step.last : -1);
  }

  /// The ops that one pass of a step waits for, looking through those that are left out.
  [[nodiscard]] std::vector<Edge> edges_of(std::size_t index, int pass) const {
    const bool by_host = steps_[index].common.text("edge") == "host";
    std::vector<Edge> edges;
    std::vector<std::tuple<std::size_t, int, int>> open{{index, pass, 0}};
    std::set<std::pair<std::size_t, int>> opened;
    std::set<std::pair<int, int>> found;
    for (std::size_t i = 0; i < open.size(); ++i) {
      const auto [from, from_pass, back] = open[i];
      resolver_.planning().count_edges(std::ssize(steps_[from].dependencies));
      for (const Dependency& dependency : steps_[from].dependencies) {
        const Step& target = steps_[dependency.step];
        const bool same_loop = dependency.iterations_ago == 0 && target.run == steps_[from].run;
        const int to_pass =
            same_loop ? from_pass - dependency.passes_ago : static_cast<int>(target.loop.passes) - 1;
        if (to_pass < 0) continue;
        const int op = same_loop ? target.last_of_pass[to_pass] : target.last;
        const int total = back + dependency.iterations_ago;
        if (op >= 0 && found.emplace(op, total).second) edges.push_back({op, total, by_host});
        if (op < 0 && opened.emplace(dependency.step, to_pass).second)
          open.emplace_back(dependency.step, to_pass, total);
      }
    }
    return edges;
  }

  void connect(std::size_t index) {
    const Step& step = steps_[index];
    std::vector<std::pair<std::string, std::string>> matched;
    for (const Key& key : step.matches) {
      const std::size_t target = at_place(place_of(*step.table, key.name), key.name,
                                          [&] { return find_step(step.prototype.args.text(key.name)); });
      if (target == index)
        refuse(place_of(*step.table, key.name), "{}: name another op than itself", key.name);
      if (!steps_[target].matches.empty()) {
        refuse(place_of(*step.table, key.name),
               "{}: that op has a `match` itself; name the op that it matches", key.name);
      }
      matched.emplace_back(key.name, steps_[target].first_name);
    }
    for (int pass = 0; pass < step.loop.passes; ++pass) {
      const int last = step.last_of_pass[pass];
      if (last < 0) continue;
      const int first = last - static_cast<int>(step.copies) + 1;
      point_.ops[first].after = edges_of(index, pass);
      for (int op = first; op <= last; ++op) {
        for (const auto& [key, name] : matched) point_.ops[op].args.values[key] = name;
      }
    }
  }

  const Resolver& resolver_;
  Point& point_;
  std::vector<Step> steps_;
  std::map<std::string, std::size_t, std::less<>> index_;
  std::map<std::string, int> lanes_;
};

/// A stable topological order: before each other op come all of the lane's that are ready.
void issue_first(std::vector<Op>& ops, int lane) {
  std::vector<int> position(ops.size(), -1);
  std::vector<Op> ordered;
  const auto issue = [&](std::size_t op) {
    position[op] = static_cast<int>(ordered.size());
    ordered.push_back(std::move(ops[op]));
  };
  const auto issued = [&](const Edge& edge) { return edge.back > 0 || position[edge.op] >= 0; };
  std::size_t eager = 0;
  for (std::size_t op = 0; op < ops.size(); ++op) {
    for (; eager < ops.size(); ++eager) {
      if (position[eager] >= 0 || ops[eager].lane != lane) continue;
      if (!std::ranges::all_of(ops[eager].after, issued)) break;
      issue(eager);
    }
    if (position[op] < 0) issue(op);
  }
  for (Op& op : ordered) {
    for (Edge& edge : op.after) edge.op = position[edge.op];
  }
  ops = std::move(ordered);
}

}  // namespace

void count_against_limits(const Resolver& resolver) {
  Planning& planning = resolver.planning();
  for (const Table& op : planning.scenario().ops) {
    const Loop loop = loop_of(resolver, op);
    const auto copies = std::get<std::int64_t>(common_value(resolver, op, "repeat"));
    planning.count_ops(loop.count > 0 ? loop.passes * std::max<std::int64_t>(1, copies) : 1);
    if (loop.count == 0 || copies == 0) continue;
    for (const Key& key : resolver.kind(op, planning.scenario().kinds.ops).keys) {
      if (key.type != KeyType::matrix) continue;
      const auto rows = std::ssize(std::get<Matrix>(resolver.value(op, key)));
      planning.count_cells(rows * rows * copies * loop.passes);
    }
  }
}

void unroll(const Resolver& resolver, const std::string& first, Point& point) {
  const scenario::Scenario& scenario = resolver.planning().scenario();
  const Unroller unroller(resolver, point);
  if (point.ops.empty()) refuse(scenario.source.path, "every op is left out, so there is nothing to measure");
  if (first.empty()) return;
  if (const auto known = unroller.lane_names(); !std::ranges::contains(known, first)) {
    refuse(place_of(scenario.measure, "first"), "first: there is no lane '{}': {}", first,
           suggest(first, known));
  }
  issue_first(point.ops,
              static_cast<int>(std::ranges::find(point.lanes, first, &Lane::name) - point.lanes.begin()));
}

}  // namespace crosstalk::plan
