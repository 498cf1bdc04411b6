#include "analysis/export/timeline.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/export/chrome_trace.hpp"
#include "analysis/summary/json_fields.hpp"
#include "analysis/summary/summary.hpp"
#include "core/error.hpp"

namespace crosstalk::timeline {
namespace {

using analysis::ClockMap;
using analysis::json_quote;
using analysis::Run;

constexpr std::uint64_t events_at_a_time = 1 << 16;
/// Neighbours on a stream may seem to overlap by this much, since their timers differ.
constexpr std::int64_t timer_error_ns = 2000;
/// Launches have no common clock, so each is drawn this long after the one before.
constexpr std::int64_t launch_gap_ns = 1'000'000'000;

/// What each launch's common clock reads at the timeline's 0.
std::map<std::int32_t, std::int64_t> origins_of(const Run& run) {
  const analysis::RankTrace lead = run.read(run.lead().header.rank, {.tables = {"clock"}});
  std::map<std::int32_t, std::int64_t> origins;
  std::int64_t next_ns = 0;
  for (auto point = run.points().begin(); point != run.points().end();) {
    const std::int32_t launch = point->launch;
    const ClockMap clock(lead.clock, launch);
    const std::int64_t origin =
        origins.try_emplace(launch, clock.common_ns(point->begin_ns) - next_ns).first->second;
    point = std::find_if(point, run.points().end(),
                         [&](const trace::Point& other) { return other.launch != launch; });
    next_ns = clock.common_ns(point[-1].end_ns) - origin + launch_gap_ns;
  }
  return origins;
}

/// Something to draw in a row of the timeline.
struct Slice {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  Track track;
};

/// The tracks of one rank. A row has one, and gets more only while its slices overlap, which viewers cannot
/// draw.
class Rows {
 public:
  Rows(ChromeTrace& out, int process) : out_(&out), process_(process) {}

  /// Gives tracks to slices of the row `name`, and sorts them by time. A slice that overlaps the next by up
  /// to `slack_ns` is shortened instead.
  void place(const std::string& name, int order, std::vector<Slice*>& slices, std::int64_t slack_ns) {
    std::ranges::stable_sort(slices, {}, &Slice::start_ns);
    std::vector<Track>& tracks = tracks_[{order, name}];
    std::vector<Slice*> last(tracks.size());
    for (Slice* slice : slices) {
      const auto is_free = [&](const Slice* before) {
        return before == nullptr || before->end_ns <= slice->start_ns ||
               (before->end_ns <= slice->start_ns + slack_ns && before->start_ns < slice->start_ns);
      };
      const auto index = static_cast<std::size_t>(std::ranges::find_if(last, is_free) - last.begin());
      if (index == last.size()) {
        tracks.push_back(
            out_->add_track(process_, index == 0 ? name : fmt::format("{} ({})", name, index + 1), order));
        last.push_back(nullptr);
      }
      if (last[index] != nullptr) last[index]->end_ns = std::min(last[index]->end_ns, slice->start_ns);
      slice->track = tracks[index];
      last[index] = slice;
    }
  }

 private:
  ChromeTrace* out_;
  int process_;
  std::map<std::pair<int, std::string>, std::vector<Track>> tracks_;
};

enum Order : std::uint8_t { points_row, host_rows, lane_rows };

/// Draws one rank, a point at a time.
class RankDrawing {
 public:
  RankDrawing(ChromeTrace& out, const trace::Header& header, const Selection& selection)
      : out_(&out),
        header_(&header),
        rows_(out, header.rank + 1),
        from_ns_(selection.from.value_or(Duration::min()).count()),
        to_ns_(selection.to.value_or(Duration::max()).count()) {}

  /// Draws the events and hand-offs of `point`, and returns how many events were in the selection.
  std::size_t draw(const trace::Part& part, std::uint32_t point, std::span<const trace::Event> events,
                   const ClockMap& clock, std::int64_t origin_ns) {
    const auto slice_of = [&](std::int64_t start_ns, std::int64_t end_ns) {
      return Slice{clock.common_ns(start_ns) - origin_ns,
                   clock.common_ns(std::max(start_ns, end_ns)) - origin_ns};
    };
    std::vector<Drawn> drawn;
    for (const trace::Event& event : events) {
      const Slice op = slice_of(event.start_ns, event.start_ns + event.duration_ns);
      if (shows(op)) drawn.push_back({&event, op, slice_of(event.issue_ns, event.issue_ns + event.api_ns)});
    }
    if (drawn.empty()) return 0;
    if (!std::exchange(named_, true)) {
      out_->name_process(header_->rank + 1,
                         fmt::format("rank {} on {} ({})", header_->rank, header_->host, header_->backend));
    }
    draw_point(part.point(point), point, slice_of(part.point(point).begin_ns, part.point(point).end_ns));
    const std::map<std::uint32_t, Style> styles = styles_of(part, point);
    draw_ops(drawn, styles);
    draw_calls(drawn, styles);

    std::vector<Slice> steps;
    for (const trace::Handoff& handoff : part.handoffs) {
      if (!styles.contains(handoff.op)) continue;
      if (const Slice step = slice_of(handoff.host_start_ns, handoff.host_end_ns); shows(step))
        steps.push_back(step);
    }
    draw_alike("host hand-offs", host_rows, steps, R"("name":"host step","cat":"handoff")", "{}");
    return drawn.size();
  }

 private:
  struct Drawn {
    const trace::Event* event;
    Slice op;
    Slice call;
  };
  /// What is the same for all events of an op.
  struct Style {
    std::string lane;
    std::string head_json;
    std::string call_head_json;
    std::string args_json;  // without its closing brace
  };

  [[nodiscard]] bool shows(const Slice& slice) const {
    return slice.end_ns >= from_ns_ && slice.start_ns <= to_ns_;
  }

  static std::map<std::uint32_t, Style> styles_of(const trace::Part& part, std::uint32_t point) {
    const auto ops = std::ranges::equal_range(part.ops, point, {}, &trace::Op::point);
    std::map<std::uint32_t, Style> styles;
    for (const trace::Op& op : ops) {
      Style& style = styles[part.first_op + static_cast<std::uint32_t>(&op - part.ops.data())];
      style.lane = op.device == 0 ? op.lane : fmt::format("{} on device {}", op.lane, op.device);
      style.head_json = fmt::format(R"("name":{},"cat":{})", json_quote(op.name), json_quote(op.role));
      style.call_head_json = fmt::format(R"("name":{},"cat":"call")", json_quote("issue " + op.name));
      style.args_json = fmt::format(R"({{"kind":{},"point":{})", json_quote(op.kind), point);
      if (op.bytes > 0) style.args_json += fmt::format(R"(,"bytes":{})", op.bytes);
      if (const int calls = analysis::calls_of(op); calls > 1)
        style.args_json += fmt::format(R"(,"calls":{})", calls);
      if (!op.via.empty()) style.args_json += R"(,"via":)" + json_quote(op.via);
      if (!op.variant.empty()) style.args_json += R"(,"alone":true)";
    }
    return styles;
  }

  void draw_alike(const std::string& row, Order order, std::span<Slice> slices, std::string_view head_json,
                  std::string_view args_json) {
    std::vector<Slice*> placed;
    for (Slice& slice : slices) placed.push_back(&slice);
    rows_.place(row, order, placed, 0);
    for (const Slice* slice : placed)
      out_->slice(slice->track, head_json, slice->start_ns, slice->end_ns - slice->start_ns, args_json);
  }

  void draw_point(const trace::Point& point, std::uint32_t row, Slice whole) {
    // Other ranks may begin a little before the lead, and viewers drop what starts before 0.
    whole.start_ns = std::max({whole.start_ns, from_ns_, point_end_ns_});
    whole.end_ns = point_end_ns_ = std::max(std::min(whole.end_ns, to_ns_), whole.start_ns);
    const std::string name = point.label.empty() ? point.scenario : point.scenario + " " + point.label;
    draw_alike("points", points_row, {&whole, 1}, fmt::format(R"("name":{},"cat":"point")", json_quote(name)),
               fmt::format(R"({{"point":{},"status":{},"params":{}}})", row, json_quote(point.status),
                           json_quote(point.params)));
  }

  void draw_ops(std::vector<Drawn>& drawn, const std::map<std::uint32_t, Style>& styles) {
    std::map<std::string_view, std::vector<Slice*>> lanes;
    for (Drawn& each : drawn) lanes[styles.at(each.event->op).lane].push_back(&each.op);
    for (auto& [lane, slices] : lanes) rows_.place(std::string(lane), lane_rows, slices, timer_error_ns);
    fmt::memory_buffer args;
    for (const Drawn& each : drawn) {
      const Style& style = styles.at(each.event->op);
      args.clear();
      fmt::format_to(fmt::appender(args), FMT_COMPILE(R"({},"iteration":{},"duration_ns":{}}})"),
                     style.args_json, each.event->iteration, each.event->duration_ns);
      out_->slice(each.op.track, style.head_json, each.op.start_ns, each.op.end_ns - each.op.start_ns,
                  {args.data(), args.size()});
    }
  }

  /// The ops of a graph share one call.
  void draw_calls(std::vector<Drawn>& drawn, const std::map<std::uint32_t, Style>& styles) {
    std::erase_if(drawn,
                  [](const Drawn& each) { return each.event->issue_ns == 0 && each.event->api_ns == 0; });
    const auto call_of = [](const Drawn& each) { return std::pair(each.call.start_ns, each.call.end_ns); };
    std::ranges::stable_sort(drawn, {}, call_of);
    const auto repeats = [&](std::size_t i) {
      return i > 0 && i < drawn.size() && call_of(drawn[i]) == call_of(drawn[i - 1]);
    };
    std::vector<Slice*> calls;
    for (std::size_t i = 0; i < drawn.size(); ++i) {
      if (!repeats(i)) calls.push_back(&drawn[i].call);
    }
    rows_.place("host calls", host_rows, calls, 0);
    for (std::size_t i = 0; i < drawn.size(); ++i) {
      auto& [event, op, call] = drawn[i];
      if (repeats(i)) {
        call.track = drawn[i - 1].call.track;
      } else {
        const std::string_view head = repeats(i + 1)
                                          ? std::string_view(R"("name":"issue several ops","cat":"call")")
                                          : styles.at(event->op).call_head_json;
        out_->slice(call.track, head, call.start_ns, call.end_ns - call.start_ns, "{}");
      }
      // Within the error of the device's clock, an op can seem to start before its call.
      const std::int64_t arrival_ns = std::max(op.start_ns, call.start_ns);
      if (arrival_ns == op.start_ns || arrival_ns < op.end_ns)
        out_->flow(call.track, call.start_ns, op.track, arrival_ns);
    }
  }

  ChromeTrace* out_;
  const trace::Header* header_;
  Rows rows_;
  std::int64_t from_ns_;
  std::int64_t to_ns_;
  std::int64_t point_end_ns_ = 0;
  bool named_ = false;
};

class Exporter {
 public:
  Exporter(const Run& run, const Selection& selection, ChromeTrace& out)
      : selection_(&selection), out_(&out), origins_(origins_of(run)) {
    for (const trace::Range window : run.windows(events_at_a_time)) {
      trace::Range kept = window;
      kept.end = std::min(kept.end, static_cast<std::uint32_t>(run.points().size()));
      while (kept.begin < kept.end && !is_selected(kept.begin)) ++kept.begin;
      while (kept.begin < kept.end && !is_selected(kept.end - 1)) --kept.end;
      if (kept.begin < kept.end) windows_.push_back(kept);
    }
  }

  void add(trace::Reader reader) {
    const std::vector<trace::Clock> syncs = reader.read({.tables = {"clock"}}).clock;
    RankDrawing drawing(*out_, reader.header(), *selection_);
    const std::uint64_t before = written_.ops;
    bool synchronised = true;
    for (const trace::Range window : windows_) {
      const trace::Part part =
          reader.read({.tables = {"points", "ops", "events", "handoffs"}, .points = window});
      for (auto first = part.events.begin(); first != part.events.end();) {
        const std::uint32_t row = part.op(first->op).point;
        const auto last = std::find_if(first, part.events.end(), [&](const trace::Event& event) {
          return part.op(event.op).point != row;
        });
        const std::span events(std::exchange(first, last), last);
        const trace::Point& point = part.point(row);
        if (!is_selected(row) || !origins_.contains(point.launch)) continue;
        const ClockMap clock(syncs, point.launch);
        written_.ops += drawing.draw(part, row, events, clock, origins_.at(point.launch));
        synchronised = synchronised && (clock.known() || reader.header().rank == 0);
        if (clock.known())
          written_.clock_error_ns = std::max(written_.clock_error_ns, clock.error_ns(point.begin_ns));
      }
    }
    written_.ranks += written_.ops > before ? 1 : 0;
    written_.unsynchronised_ranks += synchronised ? 0 : 1;
  }

  [[nodiscard]] const Written& written() const { return written_; }

 private:
  [[nodiscard]] bool is_selected(std::uint32_t point) const {
    return selection_->points.empty() || selection_->points.at(point);
  }

  const Selection* selection_;
  ChromeTrace* out_;
  std::map<std::int32_t, std::int64_t> origins_;
  std::vector<trace::Range> windows_;
  Written written_;
};

}  // namespace

Written write_timeline(const Run& run, const Selection& selection,
                       const std::function<void(std::string_view)>& sink) {
  if (run.backend() == "imported") {
    throw InputError(fmt::format("{}: imported logs hold means and no timeline; measure with 'crosstalk run'",
                                 run.folder().string()));
  }
  ChromeTrace out(
      sink, fmt::format(R"({{"run_id":{},"backend":{},"ranks":{},"complete":{}}})", json_quote(run.run_id()),
                        json_quote(run.backend()), run.world_size(), run.complete()));
  Exporter exporter(run, selection, out);
  for (const analysis::RankFile& file : run.ranks()) {
    if (selection.ranks.empty() || std::ranges::binary_search(selection.ranks, file.header.rank))
      exporter.add(run.open(file.header.rank));
  }
  if (exporter.written().ops == 0) {
    throw InputError(
        fmt::format("{}: no traced op is in this selection; widen it, or measure with 'samples' above 0",
                    run.folder().string()));
  }
  out.finish();
  return exporter.written();
}

}  // namespace crosstalk::timeline
