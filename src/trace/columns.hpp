#pragma once

// The names under which schema.hpp is stored. The writer and the reader know the format only from here.

#include <type_traits>

#include "trace/schema.hpp"

namespace crosstalk::trace {

/// Calls `visit(group name, pointer to the member of Rows)` for every table.
template <class Visit>
void tables(Visit visit) {
  visit("launches", &Rows::launches);
  visit("scenarios", &Rows::scenarios);
  visit("points", &Rows::points);
  visit("ops", &Rows::ops);
  visit("events", &Rows::events);
  visit("batches", &Rows::batches);
  visit("threads", &Rows::threads);
  visit("calls", &Rows::calls);
  visit("handoffs", &Rows::handoffs);
  visit("residency", &Rows::residency);
  visit("clock", &Rows::clock);
  visit("telemetry", &Rows::telemetry);
  visit("stalls", &Rows::stalls);
}

#define COLUMN(name) visit(#name, &Row::name)

/// Calls `visit(dataset name, pointer to the member of Row)` for every column of a table.
template <class Row, class Visit>
void columns(Visit visit) {
  // clang-format off
  if constexpr (std::is_same_v<Row, Launch>) {
    COLUMN(host); COLUMN(started); COLUMN(info);
  } else if constexpr (std::is_same_v<Row, Scenario>) {
    COLUMN(name); COLUMN(title); COLUMN(text); COLUMN(resolved);
  } else if constexpr (std::is_same_v<Row, Point>) {
    COLUMN(scenario); COLUMN(params); COLUMN(label); COLUMN(status); COLUMN(reason); COLUMN(settings);
    COLUMN(stop); COLUMN(wrong); COLUMN(follow_up); COLUMN(cycle); COLUMN(launch); COLUMN(begin_ns);
    COLUMN(end_ns);
  } else if constexpr (std::is_same_v<Row, Op>) {
    COLUMN(point); COLUMN(name); COLUMN(kind); COLUMN(lane); COLUMN(variant); COLUMN(device); COLUMN(role);
    COLUMN(via); COLUMN(timer); COLUMN(args); COLUMN(after); COLUMN(bytes); COLUMN(count); COLUMN(flops);
    COLUMN(alg_bytes); COLUMN(bus_factor); COLUMN(group); COLUMN(group_size); COLUMN(sends_to);
    COLUMN(receives_from); COLUMN(detail);
  } else if constexpr (std::is_same_v<Row, Event>) {
    COLUMN(op); COLUMN(iteration); COLUMN(start_ns); COLUMN(duration_ns); COLUMN(issue_ns); COLUMN(api_ns);
  } else if constexpr (std::is_same_v<Row, Batch>) {
    COLUMN(point); COLUMN(variant); COLUMN(traced); COLUMN(first_iteration); COLUMN(iterations);
    COLUMN(start_ns); COLUMN(duration_ns);
  } else if constexpr (std::is_same_v<Row, Thread>) {
    COLUMN(point); COLUMN(variant); COLUMN(thread); COLUMN(wall_ns); COLUMN(cpu_ns); COLUMN(work_cpu_ns);
    COLUMN(wait_cpu_ns); COLUMN(wait_ns); COLUMN(runqueue_ns);
  } else if constexpr (std::is_same_v<Row, Call>) {
    COLUMN(op); COLUMN(iteration); COLUMN(thread); COLUMN(cpu_ns); COLUMN(runqueue_ns);
  } else if constexpr (std::is_same_v<Row, Handoff>) {
    COLUMN(op); COLUMN(iteration); COLUMN(host_start_ns); COLUMN(host_end_ns); COLUMN(runqueue_ns);
  } else if constexpr (std::is_same_v<Row, Residency>) {
    COLUMN(op); COLUMN(iteration); COLUMN(sm); COLUMN(start_ns); COLUMN(duration_ns);
  } else if constexpr (std::is_same_v<Row, Clock>) {
    COLUMN(local_ns); COLUMN(offset_ns); COLUMN(error_ns); COLUMN(launch);
  } else if constexpr (std::is_same_v<Row, Telemetry>) {
    COLUMN(point); COLUMN(device); COLUMN(counter); COLUMN(value);
  } else if constexpr (std::is_same_v<Row, Stall>) {
    COLUMN(launch); COLUMN(cause); COLUMN(phase); COLUMN(sequence); COLUMN(point); COLUMN(label); COLUMN(op);
    COLUMN(iteration); COLUMN(message); COLUMN(op_index);
  }
  // clang-format on
}

#undef COLUMN

/// Rows of these tables belong to a point, directly or through an op, and are sorted by it.
template <class Row>
concept OfPoint = std::is_integral_v<decltype(Row::point)> && !std::is_same_v<Row, Stall>;
template <class Row>
concept OfOp = std::is_integral_v<decltype(Row::op)>;

/// Moves the rows of `more` to the end of `rows`. Row numbers in them are left as they are.
void append(Rows& rows, Rows more);

}  // namespace crosstalk::trace
