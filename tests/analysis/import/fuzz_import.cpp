// Any bytes are either refused with an InputError, or become rows whose figures are sound.

#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "analysis/import/archive.hpp"
#include "core/error.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace crosstalk;
  const auto require = [](bool condition) {
    if (!condition) std::abort();
  };
  try {
    logs::Archive archive;
    const logs::Hints hints{.ranks = 4};
    for (const logs::Test& test : logs::read_log({reinterpret_cast<const char*>(data), size}, "log")) {
      archive.add(test, logs::identify(test, size % 2 == 0 ? "allreduce.log" : "log", hints), "");
    }
    if (archive.ranks() == 0) return 0;
    const trace::Rows rows = archive.common_rows();
    require(rows.points.size() == rows.ops.size());
    require(archive.own_rows(archive.ranks() - 1).ops.size() == rows.ops.size());
    for (const trace::Op& op : rows.ops)
      require(op.bytes >= 0 && op.count >= 0 && op.alg_bytes >= 0 && op.bus_factor >= 0);
    for (const trace::Batch& batch : rows.batches)
      require(batch.duration_ns > 0 && batch.point < rows.points.size());
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
