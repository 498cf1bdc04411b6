#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "plan/binding.hpp"

namespace crosstalk::plan {

/// What the points of a plan share: the files read, and what is left of the limits.
class Planning {
 public:
  Planning(const scenario::Scenario& scenario, int ranks);

  [[nodiscard]] const scenario::Scenario& scenario() const { return scenario_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  /// The file of that name beside the scenario.
  const Matrix& matrix(const std::string& name);
  // These throw InputError past the limit.
  void count_ops(std::int64_t count);
  void count_edges(std::int64_t count);
  void count_cells(std::int64_t count);

 private:
  const scenario::Scenario& scenario_;
  int ranks_;
  std::map<std::string, Matrix> matrices_;
  std::int64_t ops_ = 0;
  std::int64_t edges_ = 0;
  std::int64_t cells_ = 0;
};

/// Gives the scenario's tables their checked values at one point.
class Resolver {
 public:
  Resolver(Planning& planning, const Binding& binding);

  [[nodiscard]] Planning& planning() const { return planning_; }
  /// In the whole job.
  [[nodiscard]] int devices() const { return devices_; }

  [[nodiscard]] Value value(const scenario::Table& table, const Key& key) const;
  [[nodiscard]] Args args(const scenario::Table& table, std::span<const Key> keys) const;
  [[nodiscard]] const KindSchema& kind(const scenario::Table& table, std::span<const KindSchema> kinds) const;
  /// Throws InputError unless the job has that device.
  void check_device(std::int64_t device) const;

 private:
  [[nodiscard]] std::string_view substitute(std::string_view item) const;
  [[nodiscard]] Value parse(const Key& key, std::string_view text) const;

  Planning& planning_;
  const Binding& binding_;
  std::string ranks_;
  int devices_ = 0;
};

/// Where a table sets a key, or else where the table starts.
const std::string& place_of(const scenario::Table& table, std::string_view key);

}  // namespace crosstalk::plan
