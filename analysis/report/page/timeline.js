// Ops on a time axis: by rank and lane, and by SM.

/** Copies of an op, "layer.0", "layer.1", ..., share a colour. */
const familyOf = (name) => name.replace(/(\.\d+)+$/, "");

/** `marks` are {row, start, duration, tint, faded, lines}; `size` is the axis's unit in microseconds. */
function barsTrace(marks, size, width) {
  return {
    type: "bar", orientation: "h", width, y: marks.map((mark) => mark.row),
    base: marks.map((mark) => mark.start / size), x: marks.map((mark) => mark.duration / size),
    marker: { color: marks.map((mark) => mark.tint), opacity: marks.map((mark) => (mark.faded ? 0.3 : 1)),
              line: { color: "#fff", width: marks.length > 300 ? 0 : 0.5 } },
    ...hover(marks.map((mark) => [...mark.lines, `${formatTime(mark.duration)}, from ${formatTime(mark.start)}`])),
  };
}

function timelineChart(title, line, length, tintOf, ranks) {
  const shownRanks = unique(line.tracks.map(([rank]) => rank));
  const devices = line.tracks.some(([, device]) => device > 0);
  const lanes = unique(line.tracks.map(([, , lane]) => lane)).sort();
  const order = [...line.tracks].sort((a, b) => a[0] - b[0] || a[1] - b[1] || lanes.indexOf(a[2]) - lanes.indexOf(b[2]));
  const trackName = ([rank, device, lane]) => `rank ${rank}${devices ? `, device ${device}` : ""} · ${lane}`;
  const caption = [
    `Iteration ${line.iteration}: ${formatTime(line.length)}.`,
    shownRanks.length < ranks && `${shownRanks.length} of ${plural(ranks, "rank")}, the slowest among them.`,
    line.clock_error == null && "The ranks' clocks were not aligned.",
    line.clock_error > 0 && `Ranks' clocks are within ${formatTime(line.clock_error)} of rank 0's.`,
    line.bars.some((bar) => bar[4] !== line.iteration) && "Other iterations are pale.",
    line.omitted > 0 && `${plural(line.omitted, "op")} left out.`,
  ].filter(Boolean).join(" ");
  return chart({ title, caption, height: 84 + (order.length > 16 ? 16 : 24) * order.length }, () => {
    const [unit, size] = timeUnit(length);
    const marks = line.bars.map(([track, op, start, duration, iteration]) => ({
      row: order.indexOf(line.tracks[track]), start, duration, tint: tintOf(line.ops[op]),
      faded: iteration !== line.iteration, lines: [line.ops[op], trackName(line.tracks[track])],
    }));
    const shapes = shownRanks.sort((a, b) => a - b).filter((_, i) => i % 2).map((rank) => ({
      type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1, fillcolor: "#17202c", opacity: 0.04, line: { width: 0 },
      y0: order.findIndex(([each]) => each === rank) - 0.5, y1: order.findLastIndex(([each]) => each === rank) + 0.5,
    }));
    return {
      traces: [barsTrace(marks, size, 0.72)],
      layout: { barmode: "overlay", shapes, yaxis: rowAxis(order.map(trackName)),
                xaxis: { title: unit, range: [0, (1.01 * length) / size] } },
    };
  });
}

function occupancyChart({ rank, ops, bars, omitted }, tintOf) {
  const sms = unique(bars.map(([sm]) => sm)).length;
  const caption = `When each kernel held each of ${plural(sms, "SM")} on rank ${rank}, in the first traced iterations. ` +
    `Kernels that share an SM blend.${omitted ? ` ${plural(omitted, "stay")} left out.` : ""}`;
  return chart({ title: "SM occupancy", caption, height: Math.min(420, 140 + 16 * sms) }, () => {
    const [unit, size] = timeUnit(largest(bars.map((bar) => bar[2] + bar[3]), Number));
    const marks = bars.map(([sm, op, start, duration]) => ({
      row: sm, start, duration, tint: tintOf(ops[op]), lines: [ops[op], `SM ${sm}`],
    }));
    const trace = barsTrace(marks, size, sms > 32 ? 1 : 0.8);
    trace.marker.opacity = 0.65;
    return {
      traces: [trace],
      layout: { barmode: "overlay", xaxis: { title: unit },
                yaxis: { title: "SM", autorange: "reversed", showgrid: false, zeroline: false, ...(sms <= 16 && { dtick: 1 }) } },
    };
  });
}

function timelines({ typical, slowest, occupancy }, tintOf, ranks) {
  const length = Math.max(typical.length, slowest.length);
  // One scale shows how much slower the slowest is, unless the typical one would vanish on it.
  const typicalLength = length > 5 * typical.length ? typical.length : length;
  const families = unique([...typical.ops, ...slowest.ops].map(familyOf));
  return [
    el("div.pair", timelineChart("A typical iteration", typical, typicalLength, tintOf, ranks),
                   timelineChart("The slowest iteration", slowest, length, tintOf, ranks)),
    chartLegend(families.map((family) => [family, tintOf(family)])),
    occupancy && occupancyChart(occupancy, tintOf),
  ];
}
