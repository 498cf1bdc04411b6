#include "analysis/summary/peers.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <climits>
#include <set>

#include "core/error.hpp"

namespace crosstalk::analysis {
namespace {

std::vector<int> devices_in(const std::string& text, const trace::Op& op, int rank) {
  if (text.empty()) return {};
  const auto list = nlohmann::json::parse(text, nullptr, false);
  const auto is_device = [](const nlohmann::json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= INT_MAX;
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_device)) {
    throw InputError(fmt::format("rank {}: damaged trace (its peers of point {} are not a list of devices)",
                                 rank, op.point));
  }
  return list.get<std::vector<int>>();
}

}  // namespace

Peers::Peers(const trace::Op& op, int rank)
    : sends_to(devices_in(op.sends_to, op, rank)), receives_from(devices_in(op.receives_from, op, rank)) {}

std::vector<int> Peers::all() const {
  std::set<int> devices(sends_to.begin(), sends_to.end());
  devices.insert(receives_from.begin(), receives_from.end());
  return {devices.begin(), devices.end()};
}

}  // namespace crosstalk::analysis
