// The summary as CSV and JSON, from one list of columns.

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <utility>

#include "analysis/summary/json_fields.hpp"
#include "analysis/summary/output.hpp"
#include "analysis/summary/render.hpp"

namespace crosstalk::analysis {
namespace {

/// Turns the values of a row into text for one format, and passes each on with the name of its column.
template <class Put>
struct Record {
  bool json;
  Put put;

  void raw(std::string_view name, const std::string& value) const {
    put(name, json && value.empty() ? "null" : value);
  }
  void text(std::string_view name, const std::string& value) const {
    raw(name, json && !value.empty() ? json_quote(value) : csv_cell(value));
  }
  void object(std::string_view name, const std::string& value) const {
    json&& is_json(value) ? raw(name, value) : text(name, value);
  }
  void flag(std::string_view name, bool value) const { raw(name, value ? "true" : "false"); }
  void whole(std::string_view name, std::optional<std::int64_t> value) const {
    raw(name, value ? fmt::to_string(*value) : "");
  }
  void real(std::string_view name, std::optional<double> value) const {
    raw(name, value && std::isfinite(*value) ? fmt::format("{:.12g}", *value) : "");
  }
  void interval(std::string_view low, std::string_view high, std::optional<Interval> value) const {
    real(low, value ? std::optional(value->low) : std::nullopt);
    real(high, value ? std::optional(value->high) : std::nullopt);
  }
};

template <class Put>
void record_fields(const SummaryRow& row, bool json, bool per_rank, Put put) {
  const Record<Put> out{json, put};
  out.text("scenario", row.scenario);
  out.whole("point", row.point);
  out.text("label", row.label);
  out.object("params", row.params);
  out.text("op", row.op);
  if (per_rank) {
    out.whole("rank", row.rank);
    out.text("host", row.host);
  }
  out.text("kind", row.kind);
  out.text("lane", row.lane);
  out.text("via", row.via);
  out.whole("bytes", row.bytes);
  out.whole("calls", row.calls);
  out.whole("ranks", row.ranks);
  out.whole("ranks_present", row.ranks_present);
  out.whole("group", row.group);
  out.whole("group_size", row.group_size);
  out.text("backend", row.backend);
  out.text("status", row.status);
  out.text("reason", row.reason);
  out.whole("samples", row.samples);
  out.whole("batches", row.batches);
  out.text("stop", row.stop);
  out.text("pacing", row.pacing);
  out.real("time_us", row.time_us);
  out.text("time_from", row.time_from);
  out.interval("time_low_us", "time_high_us", row.time_interval_us);
  out.real("p50_us", row.p50_us);
  out.real("p99_us", row.p99_us);
  out.real("max_us", row.max_us);
  out.real("algbw_GBps", row.algbw_gbps);
  out.real("busbw_GBps", row.busbw_gbps);
  out.real("tflops", row.tflops);
  out.real("hop_ns", row.hop_ns);
  out.real("iteration_us", row.iteration_us);
  out.interval("iteration_low_us", "iteration_high_us", row.iteration_interval_us);
  out.real("observer_us", row.observer_us);
  out.real("wait_us", row.wait_us);
  out.real("transfer_us", row.transfer_us);
  out.real("clock_error_us", row.clock_error_us);
  out.real("alone_us", row.alone_us);
  out.real("slowdown", row.slowdown);
  out.whole("cycle", row.cycle);
  out.whole("launch", row.launch);
  out.flag("follow_up", row.follow_up);
  out.flag("throttled", row.throttled);
  out.flag("shared_gpu", row.shared_gpu);
  out.flag("partition", row.partition);
  out.text("detail", row.detail);
}

}  // namespace

std::string summary_csv(std::span<const SummaryRow> rows) {
  const bool per_rank = !rows.empty() && rows.front().rank;
  std::string text;
  record_fields({}, false, per_rank, [&](std::string_view name, std::string_view) { (text += name) += ','; });
  text.back() = '\n';
  for (const SummaryRow& row : rows) {
    record_fields(row, false, per_rank,
                  [&](std::string_view, std::string_view value) { (text += value) += ','; });
    text.back() = '\n';
  }
  return text;
}

std::string summary_json(std::span<const SummaryRow> rows) {
  std::string text = "[";
  for (const SummaryRow& row : rows) {
    std::string_view separator = &row == rows.data() ? "\n{" : ",\n{";
    record_fields(row, true, row.rank.has_value(), [&](std::string_view name, std::string_view value) {
      fmt::format_to(std::back_inserter(text), "{}\"{}\": {}", std::exchange(separator, ", "), name, value);
    });
    text += '}';
  }
  return text + "\n]\n";
}

}  // namespace crosstalk::analysis
