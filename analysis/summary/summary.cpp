#include "analysis/summary/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <tuple>

#include "analysis/summary/json_fields.hpp"
#include "core/text.hpp"

namespace crosstalk::analysis {
namespace {

constexpr double ns_per_us = 1000;

std::optional<Interval> interval_us(const std::vector<double>& samples_ns) {
  const std::optional<Interval> ns = median_interval(samples_ns);
  if (!ns) return std::nullopt;
  return Interval{ns->low / ns_per_us, ns->high / ns_per_us};
}

std::optional<double> ratio(double amount, std::optional<double> per) {
  if (!(amount > 0) || !per || *per <= 0) return std::nullopt;
  return amount / *per;
}

/// Only then does the time of a batch belong to one op.
bool timed_by_batches(const PointSamples& point, const OpSamples& op) {
  return !op.quiet_ns.empty() && std::ranges::all_of(point.ops, [&](const OpSamples& other) {
    return other.op.variant != op.op.variant || other.row == op.row;
  });
}

/// What the rows of a point have in common.
SummaryRow point_row(const trace::Header& header, const trace::Point& point, const PointSamples& samples) {
  const bool imported = header.backend == "imported";
  // Each imported log has its own number of ranks, and its means are over all of them.
  const int logged = std::max(samples.ranks, samples.ops.empty() ? 0 : samples.ops.front().op.group_size);
  SummaryRow row{.point = samples.point,
                 .scenario = point.scenario,
                 .params = point.params,
                 .label = point.label,
                 .cycle = point.cycle,
                 .launch = point.launch,
                 .follow_up = point.follow_up != 0,
                 .ranks = imported ? logged : header.world_size,
                 .ranks_present = imported ? logged : samples.ranks,
                 .backend = header.backend,
                 .status = point.wrong > 0 ? "failed" : point.status,
                 .reason = point.reason,
                 .stop = point.stop,
                 .pacing = json_fields(point.settings)["pacing"],
                 .shared_gpu = samples.shared_gpu,
                 .throttled = samples.throttled};
  const VariantSamples* together = samples.variant();
  if (row.status != "ok" || together == nullptr) return row;
  row.batches = std::ssize(together->quiet_ns);
  row.iteration_us = median_us(together->quiet_ns);
  row.iteration_interval_us = interval_us(together->quiet_ns);
  if (const auto traced_us = median_us(together->traced_ns); traced_us && row.iteration_us) {
    row.observer_us = *traced_us - *row.iteration_us;
  }
  return row;
}

void describe_op(SummaryRow& row, const OpSamples& samples) {
  const trace::Op& op = samples.op;
  row.op = op.name;
  row.kind = op.kind;
  row.lane = op.lane;
  row.role = op.role;
  row.via = op.via;
  row.bytes = op.bytes;
  // A log gives the time of one call, however many were grouped.
  if (row.backend != "imported") row.calls = calls_of(op);
  if (samples.split) row.group = op.group;
  row.group_size = op.group_size;
  const auto add_word = [](std::string& text, const std::string& word) {
    text += text.empty() ? word : " " + word;
  };
  for (const auto& [key, value] : json_fields(op.detail)) {
    add_word(row.detail, fmt::format("{}={}", key, value));
    if (key == "path" || key == "algorithm" || key == "protocol") add_word(row.route, value);
    if (key == "device" && value == "partition") row.partition = true;
  }
}

void add_times(SummaryRow& row, const PointSamples& point, const OpSamples& op) {
  const bool by_batches = timed_by_batches(point, op);
  const std::vector<double>& headline = headline_samples(point, op);
  row.time_us = median_us(headline);
  row.time_interval_us = interval_us(headline);
  if (row.time_us) row.time_from = by_batches ? "batches" : "traced";
  if (row.time_us && row.backend == "imported") row.time_from = "mean";

  row.samples = std::ssize(op.slowest_ns);
  if (std::vector<double> traced = op.slowest_ns; !traced.empty()) {
    row.p50_us = quantile(traced, 0.5) / ns_per_us;
    if (traced.size() >= samples_for_p99) row.p99_us = quantile(traced, 0.99) / ns_per_us;
    row.max_us = std::ranges::max(traced) / ns_per_us;
  }
  row.wait_us = median_us(op.wait_ns);
  row.transfer_us = median_us(op.transfer_ns);
  if (row.wait_us) row.clock_error_us = static_cast<double>(point.clock_error_ns) / ns_per_us;
}

void add_rates(SummaryRow& row, const trace::Op& op) {
  if (!row.time_us) return;
  const double time_ns = *row.time_us * ns_per_us;
  row.algbw_gbps = ratio(op.alg_bytes, time_ns);
  row.busbw_gbps = ratio(op.alg_bytes * op.bus_factor, time_ns);
  row.tflops = ratio(op.flops / 1000, time_ns);
  if (op.kind == "chase") row.hop_ns = ratio(time_ns, static_cast<double>(op.count));
}

}  // namespace

int calls_of(const trace::Op& op) {
  if (op.role != "communication") return 1;
  return std::max(1, read_integer<int>(json_fields(op.args)["aggregate"]).value_or(1));
}

std::string_view copy_stem(std::string_view name) {
  for (;;) {
    const std::size_t last = name.find_last_not_of("0123456789");
    if (last == std::string_view::npos || last == 0 || last + 1 == name.size() || name[last] != '.')
      return name;
    name = name.substr(0, last);
  }
}

std::optional<double> median_us(const std::vector<double>& samples_ns) {
  if (samples_ns.empty()) return std::nullopt;
  return median(samples_ns) / ns_per_us;
}

const std::vector<double>& headline_samples(const PointSamples& point, const OpSamples& op) {
  return timed_by_batches(point, op) ? op.quiet_ns : op.slowest_ns;
}

std::vector<SummaryRow> summarise(const trace::Header& header, const trace::Point& point,
                                  const PointSamples& samples) {
  std::map<std::pair<std::string_view, int>, const OpSamples*> alone;
  for (const OpSamples& op : samples.ops) {
    if (!op.op.variant.empty() && op.op.variant == op.op.lane) alone[{op.op.name, op.op.group}] = &op;
  }
  const SummaryRow common = point_row(header, point, samples);
  std::vector<SummaryRow> rows;
  for (const OpSamples& op : samples.ops) {
    if (!op.op.variant.empty()) continue;
    SummaryRow& row = rows.emplace_back(common);
    describe_op(row, op);
    if (row.status != "ok") continue;
    add_times(row, samples, op);
    add_rates(row, op.op);
    if (const auto twin = alone.find({op.op.name, op.op.group}); twin != alone.end()) {
      row.alone_us = median_us(twin->second->slowest_ns);
      row.slowdown = ratio(row.p50_us.value_or(0), row.alone_us);
    }
  }
  if (rows.empty()) rows.push_back(common);  // A point that failed before it had ops still shows.
  return rows;
}

std::vector<SummaryRow> summarise(const Run& run, trace::Range points) {
  std::vector<SummaryRow> rows;
  visit_samples(run, points, [&](const PointSamples& samples) {
    std::ranges::move(summarise(run.lead().header, run.points()[samples.point], samples),
                      std::back_inserter(rows));
  });
  return rows;
}

std::vector<SummaryRow> summarise_ranks(const Run& run, trace::Range points, const std::vector<int>& ranks) {
  std::mutex mutex;
  std::map<std::tuple<std::uint32_t, std::uint32_t, int, int>, SummaryRow> sorted;
  const auto add = [&](trace::Reader& file, std::size_t /*worker*/) {
    for (PointSamples& samples : read_rank_samples(run, file, points)) {
      if (samples.ranks == 0) continue;
      std::map<std::string, std::uint32_t> op_rows;
      for (OpSamples& op : samples.ops) {
        op_rows.try_emplace(op.op.name, op.row);
        op.wait_ns = op.transfer_ns = {};
        // The batches of a rank that takes no part in an op are not that op's time.
        if (op.slowest_ns.empty() && !samples.variants.front().traced_ns.empty()) op.quiet_ns = {};
      }
      for (SummaryRow& row : summarise(file.header(), run.points()[samples.point], samples)) {
        row.rank = file.header().rank;
        row.host = file.header().host;
        const std::tuple key(row.point, op_rows[row.op], file.header().rank, row.group.value_or(0));
        const std::scoped_lock lock(mutex);
        sorted.emplace(key, std::move(row));
      }
    }
  };
  if (ranks.empty()) run.visit_files(add);
  for (const int rank : ranks) {
    trace::Reader file = run.open(rank);
    add(file, 0);
  }
  std::vector<SummaryRow> rows;
  rows.reserve(sorted.size());
  for (; !sorted.empty(); sorted.erase(sorted.begin())) rows.push_back(std::move(sorted.begin()->second));
  return rows;
}

}  // namespace crosstalk::analysis
