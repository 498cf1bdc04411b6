#include "analysis/diagnose/tracks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

namespace crosstalk::analysis {
namespace {

using Tracks = std::vector<const Trail*>;
using Scope = Aspect::Scope;

/// Those of the track's partners whose files are there.
Tracks partners_of(const TrackedOp& op, const Trail& track) {
  Tracks found;
  for (const int partner : track.partners) {
    const auto other = std::ranges::lower_bound(op.tracks, partner, {}, &Trail::job_device);
    if (other != op.tracks.end() && other->job_device == partner && &*other != &track)
      found.push_back(&*other);
  }
  return found;
}

std::map<int, Tracks> groups_of(const TrackedOp& op) {
  std::map<int, Tracks> groups;
  for (const Trail& track : op.tracks) {
    if (track.partners.empty()) groups[track.group].push_back(&track);
  }
  return groups;
}

std::string link_class(const Unit& from, const Unit& to) {
  if (from.host != to.host) return "between nodes";
  const auto path = from.paths.find(to.uuid);
  return path == from.paths.end() ? "within a node" : "over " + path->second;
}

std::string models_of(std::span<const Unit> units, const Subject& subject) {
  std::set<std::string_view> models;
  for (const std::size_t unit : subject) models.insert(units[unit].model);
  return fmt::to_string(fmt::join(models, " and "));
}

double clock_error_of(const Tracks& tracks) {
  return 2 * std::ranges::max(tracks, {}, &Trail::clock_error_ns)->clock_error_ns;
}

/// From the last start among `waited_for` to the last end among `members`, by iteration.
std::vector<double> time_after_arrival(const Tracks& members, const Tracks& waited_for) {
  std::vector<double> times(members.front()->start_ns.size());
  for (std::size_t i = 0; i < times.size(); ++i) {
    double start = members.front()->start_ns[i];
    double end = start;
    for (const Trail* track : waited_for) start = std::max(start, track->start_ns[i]);
    for (const Trail* track : members) end = std::max(end, track->start_ns[i] + track->duration_ns[i]);
    times[i] = end - start;
  }
  return times;
}

std::vector<double> smaller_of(std::vector<double> one, const std::vector<double>& other) {
  std::ranges::transform(one, other, one.begin(), [](double a, double b) { return std::min(a, b); });
  return one;
}

Measure measure_group(std::span<const Unit> units, const Tracks& members) {
  Measure measure;
  std::set<std::string_view> hosts;
  for (const Trail* track : members) {
    measure.subject.push_back(track->unit);
    hosts.insert(units[track->unit].host);
  }
  std::ranges::stable_sort(measure.subject, {}, [&](std::size_t unit) -> auto& { return units[unit].host; });
  if (members.size() == 2 || hosts.size() == 2) {
    measure.scope = Scope::link;
    measure.peers = link_class(units[measure.subject.front()], units[measure.subject.back()]);
  } else {
    measure.scope = Scope::group;
    measure.peers = hosts.size() == 1 ? "within a node" : fmt::format("across {} nodes", hosts.size());
  }
  measure.role =
      fmt::format("{} {} {}", members.size(), members.front()->bytes, models_of(units, measure.subject));
  measure.samples_ns = time_after_arrival(members, members);
  measure.bias_ns = clock_error_of(members);
  return measure;
}

/// One device's part in an exchange.
struct End {
  Tracks partners;
  std::string role;
  std::vector<double> transfer_ns;
  double bias_ns = 0;
};

End end_of(std::span<const Unit> units, const TrackedOp& op, const Trail& track) {
  End end{.partners = partners_of(op, track)};
  std::multiset<std::string> classes;
  for (const Trail* partner : end.partners)
    classes.insert(link_class(units[track.unit], units[partner->unit]));
  end.role = fmt::format("{} {} {} {}", units[track.unit].model, track.bytes, track.sends_to.size(), classes);
  // Of two that wait only for each other, the later has the shorter duration, and no clock is needed.
  if (end.partners.size() == 1 && end.partners.front()->partners.size() == 1) {
    end.transfer_ns = track.duration_ns;
  } else if (!end.partners.empty()) {
    end.transfer_ns = time_after_arrival({&track}, end.partners);
    end.bias_ns = clock_error_of(end.partners) + track.clock_error_ns;
  }
  return end;
}

/// A slow link slows both of its ends, so its time is that of the faster end.
void measure_links(std::span<const Unit> units, const TrackedOp& op, std::vector<Measure>& measures) {
  std::map<const Trail*, End> ends;
  for (const Trail& track : op.tracks) ends[&track] = end_of(units, op, track);
  const auto sends = [](const Trail* from, const Trail* to) {
    return std::ranges::contains(from->sends_to, to->job_device);
  };
  for (const auto& [from, near] : ends) {
    for (const Trail* to : near.partners) {
      const End& far = ends.at(to);
      if (!sends(from, to) || (sends(to, from) && to < from) || far.transfer_ns.empty()) continue;
      measures.push_back({.scope = Scope::link,
                          .subject = {from->unit, to->unit},
                          .peers = link_class(units[from->unit], units[to->unit]),
                          .role = std::min(near.role, far.role) + std::max(near.role, far.role),
                          .samples_ns = smaller_of(near.transfer_ns, far.transfer_ns),
                          .bias_ns = std::max(near.bias_ns, far.bias_ns)});
    }
  }
}

/// For each iteration, the time in which none of `own` ran, since the previous start of `anchor` or that of
/// the batch. What happens between batches is the harness's doing, not the rank's.
std::vector<double> idle_times(const Trail& anchor, const Tracks& own) {
  std::vector<std::pair<double, double>> busy;
  busy.reserve(own.size() * anchor.start_ns.size());
  for (const Trail* track : own) {
    for (std::size_t i = 0; i < track->start_ns.size(); ++i) {
      busy.emplace_back(track->start_ns[i], track->start_ns[i] + track->duration_ns[i]);
    }
  }
  std::ranges::sort(busy);
  std::vector<double> idle;
  idle.reserve(anchor.start_ns.size());
  auto next = busy.begin();
  double reached = std::numeric_limits<double>::lowest();
  for (const double arrival : anchor.start_ns) {
    const auto later_batch = std::ranges::upper_bound(anchor.batch_start_ns, arrival);
    reached = std::max(reached, later_batch == anchor.batch_start_ns.begin() ? arrival : *(later_batch - 1));
    idle.push_back(0);
    for (; next != busy.end() && next->first <= arrival; ++next) {
      idle.back() += std::max(0.0, next->first - reached);
      reached = std::max(reached, next->second);
    }
  }
  return idle;
}

/// The lower median of several series, at each place.
std::vector<double> usual_of(const std::vector<const std::vector<double>*>& series) {
  std::vector<double> usual(series.front()->size());
  // Several places at a time, since each series lies elsewhere in memory.
  constexpr std::size_t places_at_a_time = 32;
  for (std::size_t first = 0; first < usual.size(); first += places_at_a_time) {
    std::vector values(std::min(places_at_a_time, usual.size() - first), std::vector<double>(series.size()));
    for (std::size_t one = 0; one < series.size(); ++one) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i][one] = (*series[one])[first + i];
    }
    for (std::size_t i = 0; i < values.size(); ++i) usual[first + i] = lower_median(std::move(values[i]));
  }
  return usual;
}

/// When the others arrive, for each track: the middle of its group; in an exchange, the first of its partners
/// or the middle of all, since one partner may be held up itself.
std::vector<std::vector<double>> others_arrivals(const TrackedOp& anchor) {
  std::map<int, std::vector<double>> of_group;
  for (const auto& [group, members] : groups_of(anchor)) {
    std::vector<const std::vector<double>*> starts;
    for (const Trail* member : members) starts.push_back(&member->start_ns);
    of_group[group] = usual_of(starts);
  }
  std::vector<const std::vector<double>*> all;
  all.reserve(anchor.tracks.size());
  for (const Trail& track : anchor.tracks) all.push_back(&track.start_ns);
  const bool exchange =
      std::ranges::any_of(anchor.tracks, [](const Trail& track) { return !track.partners.empty(); });
  const std::vector<double> of_all = exchange ? usual_of(all) : std::vector<double>();
  std::vector<std::vector<double>> arrivals;
  for (const Trail& track : anchor.tracks) {
    arrivals.push_back(track.partners.empty() ? of_group[track.group] : of_all);
    for (const Trail* partner : partners_of(anchor, track)) {
      arrivals.back() = smaller_of(std::move(arrivals.back()), partner->start_ns);
    }
  }
  return arrivals;
}

/// What a unit does in a point.
struct Duty {
  Tracks tracks;
  std::string role;
  double busy_ns = 0;       // in a typical iteration
  double competing_ns = 0;  // of which with work that can keep others from starting
};

std::map<std::size_t, Duty> duties_of(std::span<const Unit> units, std::span<const TrackedOp> ops) {
  std::map<std::size_t, Duty> duties;
  for (const TrackedOp& op : ops) {
    for (const Trail& track : op.tracks) {
      Duty& duty = duties[track.unit];
      // One thread serves a rank's devices in turn, so their number is part of the role.
      if (duty.role.empty())
        duty.role = fmt::format("{} {}", units[track.unit].model, units[track.unit].device);
      duty.role += fmt::format(" {}:{}:{}", &op - ops.data(), track.sends_to.size(), track.partners.size());
      duty.tracks.push_back(&track);
      if (op.op.role == "communication") continue;
      const double typical = lower_median(track.duration_ns);
      duty.busy_ns += typical;
      duty.competing_ns += op.op.kind == "spin" ? 0 : typical;
    }
  }
  return duties;
}

}  // namespace

std::vector<Measure> measure_speed(std::span<const Unit> units, const TrackedOp& op) {
  std::vector<Measure> measures;
  if (op.op.role == "compute" || op.op.role == "copy") {
    for (const Trail& track : op.tracks) {
      measures.push_back({.subject = {track.unit},
                          .peers = units[track.unit].model,
                          .role = fmt::format("{} {}", track.bytes, track.flops),
                          .samples_ns = track.duration_ns});
    }
  } else if (op.op.role == "communication" && !op.one_by_one) {
    measure_links(units, op, measures);
    for (const auto& [group, members] : groups_of(op)) {
      if (members.size() > 1) measures.push_back(measure_group(units, members));
    }
  }
  return measures;
}

std::vector<Measure> measure_lateness(std::span<const Unit> units, std::span<const TrackedOp> ops,
                                      const TrackedOp& anchor) {
  if (anchor.tracks.size() < 2 || anchor.tracks.front().start_ns.size() < 2) return {};
  std::map<std::size_t, Duty> duties = duties_of(units, ops);
  std::vector<std::vector<double>> idle;
  idle.reserve(anchor.tracks.size());
  std::map<std::string_view, std::vector<double>> idle_by_role;
  for (const Trail& track : anchor.tracks) {
    idle.push_back(idle_times(track, duties[track.unit].tracks));
    idle_by_role[duties[track.unit].role].push_back(lower_median(idle.back()));
  }
  std::map<std::string_view, double> usual_idle;
  for (const auto& [role, medians] : idle_by_role) usual_idle[role] = lower_median(medians);

  const std::vector<std::vector<double>> others = others_arrivals(anchor);
  std::vector<Measure> measures;
  for (std::size_t t = 0; t < idle.size(); ++t) {
    const Trail& track = anchor.tracks[t];
    const Duty& duty = duties[track.unit];
    std::vector<double> behind(track.start_ns.size());
    std::ranges::transform(track.start_ns, others[t], behind.begin(), std::minus{});
    const double arrival = std::max(0.0, lower_median(std::move(behind)));
    // A delay of half a percent of the rank's own work is not worth a finding.
    Measure measure{.scope = Scope::arrival,
                    .subject = {track.unit},
                    .role = duty.role,
                    .bias_ns = (duty.busy_ns / 200) + (units[track.unit].contended ? duty.competing_ns : 0)};
    measure.samples_ns.reserve(idle[t].size());
    for (const double own : idle[t])
      measure.samples_ns.push_back(std::min(own - usual_idle[duty.role], arrival));
    measures.push_back(std::move(measure));
  }
  return measures;
}

}  // namespace crosstalk::analysis
