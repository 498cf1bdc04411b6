#include "plan/plan.hpp"

#include <algorithm>
#include <set>

#include "plan/json.hpp"
#include "plan/unroll.hpp"
#include "scenario/language.hpp"
#include "scenario/value.hpp"

namespace crosstalk::plan {
namespace {

template <typename Enum>
Enum chosen(const Args& args, std::span<const Key> keys, std::string_view key) {
  const auto& choices = scenario::find_key(keys, key)->choices;
  return static_cast<Enum>(std::ranges::find(choices, args.text(key)) - choices.begin());
}

Settings read_settings(const Args& args) {
  const std::span<const Key> keys = scenario::measure_keys();
  const auto number = [&](std::string_view key) { return static_cast<int>(args.integer(key)); };
  return {.isolate = args.flag("isolate"),
          .pacing = chosen<Pacing>(args, keys, "pacing"),
          .timer = chosen<Timer>(args, keys, "timer"),
          .threads = chosen<Threads>(args, keys, "threads"),
          .wait = chosen<Wait>(args, keys, "wait"),
          .devices = number("devices"),
          .devices_per_thread = number("devices_per_thread"),
          .graph = args.flag("graph"),
          .gate = args.flag("gate"),
          .verify = args.flag("verify"),
          .probe = args.flag("probe"),
          .occupancy = args.flag("occupancy"),
          .batch = number("batch"),
          .batch_limit = number("batch_limit"),
          .warmup = number("warmup"),
          .samples = number("samples"),
          .trace_every = number("trace_every"),
          .budget = args.duration("budget"),
          .precision = args.fraction("precision"),
          .cpus = number("cpus"),
          .load = number("load")};
}

void read_lane(const Resolver& resolver, Lane& lane) {
  const std::vector<scenario::Table>& tables = resolver.planning().scenario().lanes;
  const auto table = std::ranges::find(tables, lane.name, &scenario::Table::name);
  if (table == tables.end()) return;
  const Args args = resolver.args(*table, scenario::lane_keys());
  lane.streams = static_cast<int>(args.integer("streams"));
  lane.high_priority = args.text("priority") == "high";
  lane.kind = chosen<StreamKind>(args, scenario::lane_keys(), "stream");
  lane.sms = static_cast<int>(args.integer("sms"));
  if (lane.sms % 8 != 0)
    scenario::refuse(place_of(*table, "sms"), "sms: {} is not a multiple of 8", lane.sms);
}

/// Calls `work` with the point's resolver, and adds the point to the message of an InputError.
template <typename Work>
auto at_point(Planning& planning, const Binding& binding, const Work& work) {
  try {
    return work(Resolver(planning, binding));
  } catch (const InputError& error) {
    if (binding.shown.empty()) throw;
    throw InputError(fmt::format("{} (at {})", error.what(), binding.label()));
  }
}

Point make_point(Planning& planning, const Binding& binding) {
  const scenario::Scenario& scenario = planning.scenario();
  return at_point(planning, binding, [&](const Resolver& resolver) {
    const Args measure = resolver.args(scenario.measure, scenario::measure_keys());
    Point point{scenario.source.name, params_json(scenario, binding), binding.label(),
                read_settings(measure)};
    unroll(resolver, measure.text("first"), point);
    for (Lane& lane : point.lanes) read_lane(resolver, lane);
    return point;
  });
}

/// FNV-1a, which is the same on every machine.
class Fingerprint {
 public:
  void add(const Point& point) {
    add(fmt::format("{}\n{}\n{}\n", point.scenario, point.params, settings_json(point)));
    const Args* previous = nullptr;
    for (const Op& op : point.ops) {
      add(fmt::format("{}\n{} {} {} {}", op.name, op.kind, op.lane, op.first_device, op.last_device));
      if (previous == nullptr || *previous != op.args) add(args_json(op.args));
      previous = &op.args;
      for (const Edge& edge : op.after) add(fmt::format("<{} {} {}>", edge.op, edge.back, edge.by_host));
    }
  }

  [[nodiscard]] std::string text() const { return fmt::format("{:016x}", hash_); }

 private:
  void add(std::string_view text) {
    for (const unsigned char byte : text) hash_ = (hash_ ^ byte) * 0x100000001b3;
  }

  std::uint64_t hash_ = 0xcbf29ce484222325;
};

/// A verdict is about the whole sweep, so it sees the parameters that have one value throughout.
std::vector<Args> read_verdicts(Planning& planning, const Resolved& resolved) {
  const scenario::Scenario& scenario = planning.scenario();
  Binding first;
  for (const auto& [name, values] : resolved.values) first.values[name] = values.front();
  const Resolver resolver(planning, first);
  std::vector<Args> verdicts;
  for (const scenario::Table& table : scenario.verdicts) {
    for (const scenario::Entry& entry : table.entries) {
      for (const std::string& item : entry.items) {
        const auto values = resolved.values.find(std::string(scenario::reference(item).value_or("")));
        if (values == resolved.values.end() || values->second.size() == 1) continue;
        scenario::refuse(entry.place, "{}: a verdict cannot use '{}', which has several values", entry.key,
                         item);
      }
    }
    const KindSchema& kind = resolver.kind(table, scenario.kinds.verdicts);
    verdicts.push_back(resolver.args(table, kind.keys));
    verdicts.back().values["kind"] = std::string(kind.name);
  }
  return verdicts;
}

/// The case axes, then the parameters that vary, in the order in which they are crossed.
std::vector<std::string> axes_of(const scenario::Scenario& scenario, std::set<std::string> shown) {
  std::vector<std::string> axes;
  const auto add = [&](const std::string& name) {
    if (shown.erase(name) > 0) axes.push_back(name);
  };
  for (const scenario::CaseAxis& axis : scenario.axes) add(axis.name);
  for (const scenario::Sweep& sweep : scenario.params) add(sweep.parameter);
  axes.insert(axes.end(), shown.begin(), shown.end());
  return axes;
}

}  // namespace

Plan make_plan(const scenario::Scenario& scenario, int ranks) {
  Planning planning(scenario, ranks);
  for_each_binding(scenario, ranks,
                   [&](const Binding& binding) { at_point(planning, binding, count_against_limits); });
  Plan plan;
  Resolved resolved;
  Fingerprint fingerprint;
  std::set<std::string> shown;
  std::map<std::string, std::set<std::string>> seen;
  for_each_binding(scenario, ranks, [&](const Binding& binding) {
    fingerprint.add(plan.points.emplace_back(make_point(planning, binding)));
    shown.insert(binding.shown.begin(), binding.shown.end());
    for (const auto& [name, value] : binding.values) {
      if (seen[name].insert(value).second) resolved.values[name].push_back(value);
    }
  });
  resolved.axes = axes_of(scenario, std::move(shown));
  resolved.verdicts = read_verdicts(planning, resolved);
  plan.fingerprint = resolved.fingerprint = fingerprint.text();
  plan.resolved = resolved_json(scenario, resolved);
  return plan;
}

Point plan_point(const scenario::Scenario& scenario, std::string_view params, int ranks) {
  Planning planning(scenario, ranks);
  const Binding binding = plan::bind(scenario, ranks, read_params(params));
  at_point(planning, binding, count_against_limits);
  return make_point(planning, binding);
}

}  // namespace crosstalk::plan
