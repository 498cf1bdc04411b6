#include "run/priming.hpp"

#include <cstdint>

namespace crosstalk::run {

std::optional<plan::Point> Priming::primer_for(const plan::Point& point, std::string_view via) {
  constexpr std::int64_t large_bytes = 1 << 20;
  if (point.ops.size() > 1 || (via != "nccl" && via != "mpi")) return std::nullopt;
  if (point.ops.front().args.integer("size") >= large_bytes) return std::nullopt;
  plan::Point primer = point;
  plan::Op& op = primer.ops.front();
  op.args.values["size"] = large_bytes;
  op.args.values["chunks"] = op.args.values["aggregate"] = std::int64_t{1};
  op.args.values["scaling"] = "weak";
  if (!primed_.emplace(op.kind, op.args, op.first_device, op.last_device, point.settings.devices).second)
    return std::nullopt;
  return primer;
}

}  // namespace crosstalk::run
