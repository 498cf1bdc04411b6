#pragma once

#include "coll/table.hpp"
#include "job/printer.hpp"

namespace crosstalk::coll {

/// Prints a running job as nccl-tests' table.
class Printer : public job::Printer {
 public:
  /// Before the job calls anything else.
  void prepare(const Request& request) { table_ = Table(request); }
  [[nodiscard]] bool too_slow() const { return table_.too_slow(); }

  void begin(const cluster::World& world, const cluster::Placement& placement) override;
  void print(const cluster::World& world, const job::Measured& measured) override;
  void end(const cluster::World& world) override;

 private:
  Table table_{Request{}};
};

}  // namespace crosstalk::coll
