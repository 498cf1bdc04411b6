#include "run/matching.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace crosstalk::run {

int matched_op(const plan::Point& point, int op) {
  const Args& args = point.ops[op].args;
  if (!args.has("match") || args.text("match").empty()) return -1;
  return static_cast<int>(std::ranges::find(point.ops, args.text("match"), &plan::Op::name) -
                          point.ops.begin());
}

std::string match_key(const plan::Point& point, int op, std::string_view via) {
  plan::Op other = point.ops[matched_op(point, op)];
  // Settings that are there to be compared are left out.
  for (const char* knob :
       {"chunks", "blocks", "direction", "max_ctas", "cta_policy", "algorithm", "protocol", "register"}) {
    other.args.values.erase(knob);
  }
  const auto text = [](plan::Op one) {
    one.args.values.erase("match");  // a name, which `repeat` changes
    return fmt::format("{} {}", one.kind, plan::args_json(one.args));
  };
  // Not the load's own devices, which differ among its copies in a staggered loop.
  return fmt::format("{} {} {}-{} {} {}", text(point.ops[op]), text(other), other.first_device,
                     other.last_device, via, point.settings.devices);
}

}  // namespace crosstalk::run
