#include "coll/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/summary/output.hpp"
#include "core/collectives.hpp"

namespace crosstalk::coll {
namespace {

std::string columns(std::string_view time, std::string_view algorithm, std::string_view bus,
                    std::string_view wrong) {
  return fmt::format("  {:>7}  {:>6}  {:>6}  {:>6}", time, algorithm, bus, wrong);
}

std::string heading(std::string_view size, std::string_view count, std::string_view type,
                    std::string_view reduction, std::string_view root, const std::string& half) {
  return fmt::format("# {:>10}  {:>12}  {:>8}  {:>6}  {:>6}{}{}\n", size, count, type, reduction, root, half,
                     half);
}

}  // namespace

std::string fit(std::optional<double> value, std::size_t width) {
  if (!value) return "N/A";
  for (const int decimals : {2, 1, 0}) {
    if (std::string text = fmt::format("{:.{}f}", *value, decimals); text.size() <= width) return text;
  }
  return fmt::format("{:.{}e}", *value, width > 6 ? 1 : 0);
}

std::string Table::begin(const std::string& devices) const {
  const Flags& flags = request_.flags;
  const bool by_factor = flags.step_factor > 1;
  std::string text = fmt::format(
      "# Collective test starting: {}_perf\n"
      "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} agg iters: {} "
      "validation: {} graph: {}\n",
      flags.name, flags.threads, flags.gpus, request_.min_bytes, request_.max_bytes,
      by_factor ? flags.step_factor : request_.step_bytes, by_factor ? "factor" : "bytes", flags.warmup,
      flags.iterations, flags.aggregate, flags.check, flags.graph);
  if (flags.name == "alltoallv" && request_.matrix.empty()) {
    text += fmt::format("# Shares have a skew of {}; nccl-tests' default weights them by distance instead\n",
                        analysis::printable(flags.skew));
  }
  if (flags.blocking > 0)
    text += "# Isolated: the host waits and the ranks meet between iterations, untimed\n";
  return text +
         fmt::format("#\n# Using devices\n{}#\n#{:51}{:^33}{:>20}\n", devices, "", "out-of-place",
                     "in-place") +
         heading("size", "count", "type", "redop", "root", columns("time", "algbw", "busbw", "#wrong")) +
         heading("(B)", "(elements)", "", "", "", columns("(us)", "(GB/s)", "(GB/s)", ""));
}

void Table::note(const std::string& text) {
  if (!std::ranges::contains(notes_, text)) notes_.push_back(text);
}

std::string Table::add(const trace::Point& point, const trace::Op& op, const Args& args,
                       std::optional<double> iteration_us) {
  if (point.status != "ok") {
    note(fmt::format("{}: {}", point.status == "failed" ? "Failed" : "N/A",
                     analysis::printable(point.reason)));
    iteration_us.reset();
  } else if (op.group_size == 1) {
    note("N/A: one rank communicates nothing, so it has no bus bandwidth");
  } else if (op.bus_factor > 1) {
    note("busbw is algbw times a factor that makes rank counts comparable; it is not the rate of any wire");
  }
  if (!op.via.empty() && op.via != "nccl") note("Transport: " + op.via);
  failures_ += point.status == "failed" ? 1 : 0;
  std::optional<double> call_us;
  std::optional<double> algorithm;
  std::optional<double> bus;
  if (iteration_us) call_us = *iteration_us / request_.flags.aggregate;
  if (iteration_us > 0 && op.alg_bytes > 0) algorithm = op.alg_bytes / *iteration_us / 1000;
  if (algorithm && op.bus_factor > 0) {
    bus = *algorithm * op.bus_factor;
    bus_sum_ += *bus;
    ++bus_count_;
  }
  const bool checked = point.wrong > 0 || (point.wrong == 0 && point.status == "ok");
  const std::string half = columns(fit(call_us, 7), fit(algorithm, 6), fit(bus, 6),
                                   checked ? fmt::format("{:g}", static_cast<double>(point.wrong)) : "N/A");
  if (args.flag("in_place")) return std::exchange(row_, "") + half + "\n";
  row_ = fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}{}", op.bytes, op.count, args.text("type"),
                     takes_reduction(request_.flags.name) ? args.text("reduction") : "none",
                     takes_root(request_.flags.name) ? args.integer("root") : -1, half);
  return "";
}

bool Table::too_slow() const {
  return request_.min_bandwidth && bus_sum_ / std::max(1, bus_count_) < 0.9 * *request_.min_bandwidth;
}

std::string Table::end() {
  std::string text = row_.empty() ? "" : std::exchange(row_, "") + columns("N/A", "N/A", "N/A", "N/A") + "\n";
  for (const std::string& line : notes_) text += fmt::format("# {}\n", line);
  const std::string mean = bus_count_ > 0 ? fmt::format("{:g}", bus_sum_ / bus_count_) : "N/A";
  const std::string_view enough = too_slow() ? " FAILED" : " OK";
  return text + fmt::format(
                    "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {}{}\n#\n"
                    "# Collective test concluded: {}_perf\n",
                    failures_, failures_ > 0 ? "FAILED" : "OK", mean, request_.min_bandwidth ? enough : "",
                    request_.flags.name);
}

}  // namespace crosstalk::coll
