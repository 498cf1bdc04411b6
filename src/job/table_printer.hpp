#pragma once

#include <iostream>

#include "analysis/summary/render.hpp"
#include "job/printer.hpp"

namespace crosstalk::job {

/// The table of `summary`, a point at a time.
class TablePrinter final : public Printer {
 public:
  void expect(std::span<const plan::Point> points) override;
  void print(const cluster::World& world, const Measured& measured) override;
  void end(const cluster::World& /*world*/) override { table_.finish(); }

 private:
  analysis::LiveTable table_{std::cout};
};

}  // namespace crosstalk::job
