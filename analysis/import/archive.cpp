#include "analysis/import/archive.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <libdeflate.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "analysis/import/outcome.hpp"
#include "core/collectives.hpp"
#include "core/error.hpp"
#include "core/json_text.hpp"
#include "core/units.hpp"

namespace crosstalk::logs {
namespace {

using nlohmann::ordered_json;

constexpr std::string_view scenario_name = "nccl-tests";

ordered_json params_of(const Test& test, const Outcome& outcome, const Identity& identity,
                       const std::string& log) {
  ordered_json params = ordered_json::object();
  if (!log.empty()) params["log"] = log;
  params["kind"] = identity.kind;
  if (!test.flags.empty()) params["flags"] = fmt::to_string(fmt::join(test.flags, ","));
  if (!identity.split.empty()) params["split"] = identity.split;
  if (const Result* result = outcome.result) {
    params["type"] = result->type;
    if (takes_reduction(identity.kind) && !result->reduction.empty()) params["reduction"] = result->reduction;
    if (takes_root(identity.kind) && result->root >= 0) params["root"] = result->root;
    params["size"] = outcome.requested;
    params["in_place"] = result->in_place;
  }
  return params;
}

/// Whether there are several hosts, and no group has two of them.
bool hosts_work_apart(const Test& test) {
  std::map<int, std::string_view> host_of_group;
  for (const auto& [rank, gpu] : test.gpus) {
    if (host_of_group.try_emplace(gpu.group, gpu.host).first->second != gpu.host) return false;
  }
  const auto hosts = host_of_group | std::views::values;
  return std::ranges::adjacent_find(hosts, std::not_equal_to()) != hosts.end();
}

/// The domain and bus, whether the log has "0x1b" or "0000:1b:00".
std::string bus_of(const std::string& pci) {
  return pci.starts_with("0x") ? "0000:" + pci.substr(2) : pci.substr(0, pci.rfind(':'));
}

/// Stands for the test's GPUs in any order, whose list would be too long for every point of every rank.
/// Neither number nor address will do alone: a launcher can make each GPU device 0, and some clouds each bus
/// 0.
std::uint32_t gpus_crc(const Test& test) {
  std::multiset<std::string> names;
  const auto visible = test.environment.find("CUDA_VISIBLE_DEVICES");
  for (const auto& [rank, gpu] : test.gpus) {
    // JSON has the address of only the first GPU of a process.
    const bool unnamed = gpu.pci.empty() && visible != test.environment.end();
    names.insert(fmt::format("{} {}", gpu.host, unnamed ? visible->second : bus_of(gpu.pci)));
    names.insert(fmt::format("{} device {}", gpu.host, gpu.device));
  }
  const std::string list = fmt::to_string(fmt::join(names, "\n"));
  return libdeflate_crc32(0, list.data(), list.size());
}

ordered_json settings_of(const Test& test, const Identity& identity) {
  ordered_json settings{{"pacing", test.options.blocking ? "isolated" : "joined"},
                        {"graph", test.options.graph > 0},
                        {"devices", 1},
                        {"hosts_known", std::ssize(test.gpus) >= identity.ranks},
                        {"gpus_crc", gpus_crc(test)},
                        {"batch", test.options.iterations},
                        {"lanes", {{{"name", "comm"}, {"streams", 1}}}}};
  if (hosts_work_apart(test)) settings["hosts_apart"] = true;
  return settings;
}

/// It leaves out what nccl-tests uses by default.
std::string label_of(const ordered_json& params) {
  std::vector<std::string> words;
  for (const auto& [key, value] : params.items()) {
    if ((key == "type" && value == "float") || (key == "reduction" && value == "sum") ||
        (key == "root" && value == 0)) {
      continue;
    }
    const std::string shown = value.is_string() ? value.get<std::string>() : value.dump();
    words.push_back(fmt::format("{}={}", key, key == "size" ? exact_size(value) : shown));
  }
  return fmt::to_string(fmt::join(words, " "));
}

/// In the words of a run of Crosstalk.
ordered_json detail_of(const Result* result) {
  ordered_json detail = ordered_json::object();
  if (result == nullptr || !result->tuning) return detail;
  const Tuning& tuning = *result->tuning;
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty() && value != "N/A") detail[key] = value;
  };
  if (tuning.implementation == "P2P") return {{"algorithm", by_messages}};
  if (tuning.implementation == "CE") return {{"algorithm", by_copy_engines}};
  add("algorithm", tuning.algorithm);
  add("channels", tuning.channels);
  add("protocol", tuning.protocol);
  return detail;
}

trace::Op op_of(const Test& test, const Identity& identity, const Outcome& outcome, ordered_json args) {
  args.erase("log");
  args.erase("kind");
  args["via"] = test.via;
  args["aggregate"] = test.options.aggregate;
  if (!identity.split.empty()) args["reach"] = identity.reach;
  if (test.skew) args["skew"] = *test.skew;
  trace::Op op{.name = identity.kind,
               .kind = identity.kind,
               .lane = "comm",
               .role = "communication",
               .via = test.via,
               .timer = "host",
               .args = json_text(args),
               .after = "[]",
               .group_size = 0,
               .detail = json_text(detail_of(outcome.result))};
  if (outcome.result != nullptr) {
    op.bytes = outcome.result->size;
    op.count = outcome.result->count;
  }
  // These are not today's formulas, but what makes the summary give the log's own bandwidths.
  op.alg_bytes = outcome.algbw * outcome.time_us.value_or(0) * 1e3;
  op.bus_factor = outcome.algbw > 0 ? outcome.busbw / outcome.algbw : 0;
  if (!std::isfinite(op.alg_bytes) || !std::isfinite(op.bus_factor))
    throw InputError("a bandwidth is out of range");
  return op;
}

/// The fewest iterations whose whole nanoseconds keep the mean's digits.
trace::Batch batch_of(std::uint32_t point, double time_us) {
  std::uint32_t iterations = 1;
  double total_ns = time_us * 1e3;
  for (; iterations < 1000 && std::abs(total_ns - std::round(total_ns)) > 1e-4; iterations *= 10)
    total_ns *= 10;
  return {.point = point, .iterations = iterations, .duration_ns = std::llround(total_ns)};
}

ordered_json joined(const std::map<std::string, std::set<std::string>>& values) {
  std::map<std::string, std::string> object;
  for (const auto& [name, distinct] : values) object[name] = fmt::to_string(fmt::join(distinct, ", "));
  return object;
}

}  // namespace

std::vector<int> Archive::seat(const Test& test, int ranks) {
  // CUDA_VISIBLE_DEVICES can make any GPU device 0. Tests between hosts are about the hosts.
  const bool by_address =
      std::ssize(test.gpus) == ranks && std::ranges::all_of(test.gpus, [&](const auto& gpu) {
        return !gpu.second.pci.empty() && gpu.second.host == test.gpus.begin()->second.host;
      });
  std::map<Name, int> seen;
  std::vector<int> seated;
  // Even a test that died before it listed a GPU needs a file to be recorded in.
  for (int rank = 0; rank < std::max(ranks, 1); ++rank) {
    const auto listed = test.gpus.find(rank);
    const Gpu gpu =
        listed == test.gpus.end() ? Gpu{.host = trace::unknown_host, .device = rank} : listed->second;
    const auto key = [&](const Name& name) { return std::pair(name, seen[name]++); };
    const auto number = key({gpu.host, fmt::format("device {}", gpu.device)});
    const auto address = key({gpu.host, gpu.pci});
    const auto [entry, added] = rank_of_.try_emplace(by_address ? address : number, this->ranks());
    if (added) {
      rank_of_.try_emplace(by_address ? number : address, this->ranks());
      gpus_.push_back({gpu.host, gpu.model});
    }
    Member& member = gpus_[static_cast<std::size_t>(entry->second)];
    member.spans.push_back(spans_.size());
    if (!gpu.pci.empty()) member.pci.insert(gpu.pci);
    seated.push_back(entry->second);
  }
  return seated;
}

void Archive::add(const Test& test, const Identity& identity, const std::string& log) {
  const std::vector<int> seated = seat(test, identity.ranks);
  const std::vector<Outcome> found = outcomes(test, identity);
  const std::size_t points = points_.size() + found.size();
  if (ranks() > most_ranks || points > most_points || points * gpus_.size() > most_rank_points) {
    throw InputError(
        fmt::format("a run holds at most {} GPUs, {} results, and {} of the two multiplied; import "
                    "fewer logs at a time",
                    most_ranks, most_points, most_rank_points));
  }
  const std::string settings = json_text(settings_of(test, identity));
  Span span{.first_point = points_.size(),
            .end_point = points,
            .first_batch = batches_.size(),
            .group_size = std::max(identity.group_size, 1)};
  if (seated.size() == 2 && identity.group_size == 2) span.pair = seated;
  for (const Outcome& outcome : found) {
    const auto row = static_cast<std::uint32_t>(points_.size());
    const ordered_json params = params_of(test, outcome, identity, log);
    trace::Point point{.scenario = std::string(scenario_name),
                       .params = json_text(params),
                       .label = label_of(params),
                       .status = outcome.status,
                       .reason = outcome.reason,
                       .settings = settings,
                       .stop = outcome.time_us ? "iterations" : "",
                       .wrong = outcome.wrong};
    point.cycle = cycles_[point.params]++;
    points_.push_back(std::move(point));
    ops_.push_back(op_of(test, identity, outcome, params));
    ops_.back().point = row;
    if (outcome.time_us) batches_.push_back(batch_of(row, *outcome.time_us));
  }
  span.end_batch = batches_.size();
  spans_.push_back(std::move(span));
  for (const auto& [name, value] : test.versions) versions_[name].insert(value);
  for (const auto& [name, value] : test.environment) environment_[name].insert(value);
}

std::string Archive::launch_info(const Member& member) const {
  return json_text(ordered_json{{"command", "crosstalk import"},
                                {"versions", joined(versions_)},
                                {"placement",
                                 {{"shared_gpu", false},
                                  {"gpu_name", member.model},
                                  {"gpu_pci", fmt::to_string(fmt::join(member.pci, ", "))}}},
                                {"topology", ordered_json::object()},
                                {"environment", joined(environment_)},
                                {"faults", ordered_json::array()}});
}

trace::Selection Archive::own_columns() const {
  const bool alike =
      std::ranges::all_of(gpus_, [&](const Member& gpu) { return gpu.spans.size() == spans_.size(); }) &&
      std::ranges::all_of(spans_, [](const Span& span) { return span.pair.empty(); });
  if (alike) return {{"launches"}};
  return {{"launches", "ops/group_size", "ops/sends_to", "ops/receives_from", "batches"}};
}

trace::Rows Archive::common_rows() const {
  trace::Rows rows{
      .scenarios =
          {{.name = std::string(scenario_name),
            .title = "Imported from nccl-tests",
            .resolved =
                R"({"axes":["log","kind","flags","split","type","reduction","root","size","in_place"],)"
                R"("params":{},"verdicts":[]})"}},
      .points = points_,
      .ops = ops_};
  add_tests(0, rows);
  return rows;
}

trace::Rows Archive::own_rows(int rank) const {
  const Member& member = gpus_.at(static_cast<std::size_t>(rank));
  trace::Rows rows{.launches = {{.host = member.host, .info = launch_info(member)}},
                   .ops = std::vector(ops_.size(), trace::Op{.group_size = 0})};
  add_tests(rank, rows);
  return rows;
}

void Archive::add_tests(int rank, trace::Rows& rows) const {
  for (const std::size_t index : gpus_.at(static_cast<std::size_t>(rank)).spans) {
    const Span& span = spans_[index];
    const std::string peer =
        span.pair.empty() ? "" : fmt::format("[{}]", span.pair[span.pair[0] == rank ? 1 : 0]);
    for (std::size_t row = span.first_point; row < span.end_point; ++row) {
      trace::Op& op = rows.ops[row];
      op.group_size = span.group_size;
      op.sends_to = op.receives_from = peer;
    }
    for (std::size_t row = span.first_batch; row < span.end_batch; ++row)
      rows.batches.push_back(batches_[row]);
  }
}

}  // namespace crosstalk::logs
