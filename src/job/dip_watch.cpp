#include "job/dip_watch.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "analysis/diagnose/host_list.hpp"
#include "analysis/summary/output.hpp"
#include "core/json_text.hpp"

namespace crosstalk::analysis {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lapse, rank, job_device, op, variant, communication, group, group_size,
                                   partners, excess)
}  // namespace crosstalk::analysis

namespace crosstalk::job {

std::vector<analysis::Lapse> DipWatch::gather(const std::vector<analysis::Lapse>& own) const {
  std::vector<analysis::Lapse> all;
  if (!world_->any(!own.empty())) return all;
  for (const std::string& text : world_->gather(json_text(nlohmann::json(own))))
    std::ranges::move(nlohmann::json::parse(text).get<std::vector<analysis::Lapse>>(),
                      std::back_inserter(all));
  return all;
}

std::string DipWatch::observe(std::size_t point, const Measured& measured) {
  if (measured.rows.points.front().status != "ok") return "";
  const std::vector<analysis::Lapse> causes =
      analysis::causes_among(gather(habits_.observe(point, measured.rows, measured.first_op_row)));
  if (causes.empty()) return named_.erase(point) > 0 ? "the dip is over" : "";

  std::set<int> ranks;
  for (const analysis::Lapse& cause : causes) ranks.insert(cause.rank);
  std::set<int>& named = named_[point];
  if (std::ranges::includes(named, ranks)) return "";
  if (named.empty()) ++dips_;
  named.insert(ranks.begin(), ranks.end());
  std::vector<std::string> hosts(ranks.size());
  std::ranges::transform(ranks, hosts.begin(), [&](int rank) { return world_->host_of(rank); });
  const analysis::Lapse& worst = *std::ranges::max_element(causes, {}, &analysis::Lapse::excess);
  return fmt::format("dip of {}: '{}' takes {:.0f}% longer than usual",
                     analysis::ranks_on_hosts(std::vector(ranks.begin(), ranks.end()), hosts),
                     analysis::printable(worst.op), 100 * std::expm1(worst.excess));
}

}  // namespace crosstalk::job
