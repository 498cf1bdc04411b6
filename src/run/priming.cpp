#include "run/priming.hpp"

#include <cstdint>

namespace crosstalk::run {

std::optional<plan::Point> Priming::primer_for(const plan::Point& point, std::string_view via) const {
  if (point.ops.size() > 1 || (via != "nccl" && via != "mpi")) return std::nullopt;
  plan::Point primer = point;
  Args& args = primer.ops.front().args;
  if (args.has("matrix") && !args.matrix("matrix").empty()) return std::nullopt;
  args.values["size"] = std::int64_t{1} << 20;
  args.values["chunks"] = args.values["aggregate"] = std::int64_t{1};
  args.values["scaling"] = "weak";
  if (run_.contains(identity(primer))) return std::nullopt;
  return primer;
}

Priming::Identity Priming::identity(const plan::Point& primer) {
  const plan::Op& op = primer.ops.front();
  return {op.kind, op.args, op.first_device, op.last_device, primer.settings.devices};
}

}  // namespace crosstalk::run
