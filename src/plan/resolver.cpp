#include "plan/resolver.hpp"

#include <algorithm>
#include <filesystem>

#include "core/at_place.hpp"
#include "scenario/language.hpp"
#include "scenario/limits.hpp"
#include "scenario/matrix.hpp"
#include "scenario/value.hpp"

namespace crosstalk::plan {

namespace limits = scenario::limits;

Planning::Planning(const scenario::Scenario& scenario, int ranks) : scenario_(scenario), ranks_(ranks) {
  if (ranks < 1 || ranks > limits::ranks) {
    throw InputError(fmt::format("a job has 1 to {} ranks, not {}", limits::ranks, ranks));
  }
}

const Matrix& Planning::matrix(const std::string& name) {
  Matrix& matrix = matrices_[name];
  if (matrix.empty()) {
    matrix = scenario::read_matrix(std::filesystem::path(scenario_.source.path).parent_path() / name);
  }
  return matrix;
}

void Planning::count_ops(std::int64_t count) {
  if ((ops_ += count) <= limits::ops) return;
  scenario::refuse(scenario_.source.path,
                   "the points together have more than the limit of {} ops: sweep or repeat less",
                   limits::ops);
}

void Planning::count_edges(std::int64_t count) {
  if ((edges_ += count) <= limits::edges) return;
  scenario::refuse(scenario_.source.path,
                   "the points together have more than the limit of {} edges: sweep or repeat less",
                   limits::edges);
}

void Planning::count_cells(std::int64_t count) {
  if ((cells_ += count) <= limits::matrix_cells) return;
  scenario::refuse(scenario_.source.path,
                   "the ops together have more than the limit of {} matrix cells: sweep or repeat less",
                   limits::matrix_cells);
}

Resolver::Resolver(Planning& planning, const Binding& binding)
    : planning_(planning), binding_(binding), ranks_(std::to_string(planning.ranks())) {
  const Value each =
      value(planning.scenario().measure, *scenario::find_key(scenario::measure_keys(), "devices"));
  devices_ = planning.ranks() * static_cast<int>(std::get<std::int64_t>(each));
}

std::string_view Resolver::substitute(std::string_view item) const {
  const auto name = scenario::reference(item);
  if (!name) return item;
  if (*name == "ranks") return ranks_;
  const auto found = binding_.values.find(*name);
  if (found == binding_.values.end()) {
    throw InputError(fmt::format("no case here sets '{}': give it a value in [params]", *name));
  }
  return found->second;
}

void Resolver::check_device(std::int64_t device) const {
  if (device >= 0 && device < devices_) return;
  throw InputError(fmt::format("there is no device {}: this job has {}, numbered from 0", device, devices_));
}

Value Resolver::parse(const Key& key, std::string_view text) const {
  if (key.type == KeyType::names) return text.empty() ? Names{} : Names{std::string(text)};
  if (key.type == KeyType::matrix) {
    if (text.empty()) return Matrix{};
    const Matrix& matrix = planning_.matrix(std::string(text));
    if (std::ssize(matrix) != devices_) {
      throw InputError(
          fmt::format("{} has {} rows, but this job has {} devices", text, matrix.size(), devices_));
    }
    return matrix;
  }
  Value value = scenario::parse_value(key, text);
  if (key.type == KeyType::rank) check_device(std::get<std::int64_t>(value));
  return value;
}

Value Resolver::value(const scenario::Table& table, const Key& key) const {
  const scenario::Entry* entry = table.find(key.name);
  if (entry == nullptr) {
    if (!key.fallback) scenario::refuse(table.place, "the key '{}' is missing", key.name);
    return parse(key, *key.fallback);
  }
  if (entry->list) planning_.count_edges(std::ssize(entry->items));
  return at_place(entry->place, key.name, [&]() -> Value {
    if (!entry->list) return parse(key, substitute(entry->items.front()));
    Names names;
    for (const std::string& item : entry->items) {
      if (const std::string_view name = substitute(item); !name.empty()) names.emplace_back(name);
    }
    return names;
  });
}

Args Resolver::args(const scenario::Table& table, std::span<const Key> keys) const {
  Args args;
  for (const Key& key : keys) args.values.emplace(key.name, value(table, key));
  return args;
}

const KindSchema& Resolver::kind(const scenario::Table& table, std::span<const KindSchema> kinds) const {
  const Value name = value(table, scenario::kind_key(kinds));
  const KindSchema& kind = *std::ranges::find(kinds, std::get<std::string>(name), &KindSchema::name);
  // The reader checked the keys for the kinds in the file, but --set can name another.
  for (const scenario::Entry& entry : table.entries) {
    const Key* key = scenario::find_key(kind.keys, entry.key);
    if (key == nullptr) key = scenario::find_key(scenario::common_op_keys(), entry.key);
    if (entry.key != "kind" && (key == nullptr || (entry.list && key->type != KeyType::names))) {
      scenario::refuse(entry.place, "'{}' is not a key of {}", entry.key, kind.name);
    }
  }
  return kind;
}

const std::string& place_of(const scenario::Table& table, std::string_view key) {
  const scenario::Entry* entry = table.find(key);
  return entry == nullptr ? table.place : entry->place;
}

}  // namespace crosstalk::plan
