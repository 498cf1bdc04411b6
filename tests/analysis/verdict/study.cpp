#include "tests/analysis/verdict/study.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/verdict/place.hpp"

namespace crosstalk::support {

Study& Study::add(PointSpec point, bool follow_up) {
  std::vector<std::string> members;
  for (const auto& [name, value] : analysis::Place::parse(point.label).values) {
    members.push_back(fmt::format(R"("{}":"{}")", name, value));
  }
  point.params = fmt::format("{{{}}}", fmt::join(members, ","));
  builder.add(std::move(point));
  follow_ups_.push_back(follow_up);
  return *this;
}

Study& Study::add(const std::string& label, std::vector<OpSpec> ops, bool follow_up) {
  return add({.label = label, .ops = std::move(ops)}, follow_up);
}

const analysis::Run& Study::run(const std::string& keys) {
  builder.scenarios = {{"test", "", "", fmt::format(R"({{"verdicts":[{{{}}}]}})", keys)}};
  builder.write(folder_.path(), [&](const trace::Header& header, trace::Rows& rows) {
    for (std::size_t i = 0; i < follow_ups_.size(); ++i) rows.points[i].follow_up = follow_ups_[i] ? 1 : 0;
    if (edit) edit(header.rank, rows);
  });
  return run_.emplace(folder_.path());
}

analysis::Verdict Study::verdict(const std::string& keys) {
  return analysis::verdicts(run(keys), "test").at(0);
}

Timing noisy(std::int64_t ns, double spread, std::uint64_t seed) {
  return [=](At at) {
    return static_cast<std::int64_t>(static_cast<double>(ns) * (1 + (spread * ((2 * noise(at, seed)) - 1))));
  };
}

OpSpec on_lane(OpSpec op, std::string lane) {
  op.op.lane = std::move(lane);
  return op;
}

OpSpec only_on(int rank, OpSpec op) {
  op.duration = [rank, duration = op.duration](At at) { return at.rank == rank ? duration(at) : -1; };
  return op;
}

OpSpec in_pairs(OpSpec op) {
  op.op.group_size = 2;
  op.on_rank = [before = op.on_rank](int rank, trace::Op& row) {
    if (before) before(rank, row);
    row.group = rank / 2;
  };
  return op;
}

OpSpec host_copy(std::string name, std::string_view memory, bool out, std::int64_t bytes, Timing duration) {
  OpSpec copy = compute(std::move(name), std::move(duration));
  copy.op.kind = copy.op.role = "copy";
  copy.op.bytes = bytes;
  copy.op.alg_bytes = static_cast<double>(bytes);
  copy.op.args =
      fmt::format(R"({{"from":"{}","to":"{}"}})", out ? "device" : memory, out ? memory : "device");
  return copy;
}

std::string cell(const analysis::Verdict& verdict, std::size_t table, std::size_t row,
                 std::string_view column) {
  const analysis::Verdict::Table& found = verdict.tables.at(table);
  return found.rows.at(row).at(
      static_cast<std::size_t>(std::ranges::find(found.columns, column) - found.columns.begin()));
}

}  // namespace crosstalk::support
