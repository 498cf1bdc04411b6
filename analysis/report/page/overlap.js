// What running the lanes together gains.

/** The parts of "in turn" = compute + communication, as shares of it. Exposed time can exceed it. */
function overlapBars(points) {
  const parts = [
    ["Compute alone", colours.compute, (o) => Math.min(o.compute[0], o.together[0])],
    ["Exposed: what communication adds", colours.transfer, (o) => Math.max(0, o.exposed[0])],
    ["Hidden by the overlap", "#bfe3d6", (o) => Math.max(0, o.compute[0] + o.communication[0] - o.together[0])],
  ];
  const traces = parts.map(([name, color, time]) => ({
    type: "bar", orientation: "h", marker: { color }, y: points.map((_, i) => i),
    x: points.map(({ overlap }) => (100 * time(overlap)) / (overlap.compute[0] + overlap.communication[0])),
    customdata: points.map((point) => point.index),
    ...hover(points.map((point) => [pointName(point), `${name}: ${formatTime(time(point.overlap))}`])),
  }));
  return { traces, keys: parts };
}

function overlapShares(points) {
  const shares = [["Time saved, of the most possible", colours.saved, "saved", -0.12],
                  ["Communication beside compute", palette[4], "coincident", 0.12]];
  const traces = shares.map(([name, color, key, shift]) => {
    const estimates = points.map((point) => point.overlap[key]);
    return {
      mode: "markers", marker: { size: 8, color }, xaxis: "x2", y: points.map((_, i) => i + shift),
      x: estimates.map((each) => each && 100 * each[0]), error_x: { ...errorBars(estimates, 100), color },
      customdata: points.map((point) => point.index),
      ...hover(points.map((point, i) => [pointName(point), `${name}: ${formatEstimate(estimates[i], formatShare)}`])),
    };
  });
  const [low, high] = extent([0, 100, ...traces.flatMap((trace) => trace.x.filter((x) => x != null))]);
  return { traces, keys: shares, range: [low - 8, high + 8] };
}

function overlapTable(points) {
  const column = (heading, key, format) => [heading, (point) => formatEstimate(point.overlap[key], format)];
  const alone = (heading, key) => [heading, (point) => formatTime(point.overlap[key][0])];
  return tableOf(points, [
    ["Point", pointName], alone("Compute alone", "compute"), alone("Communication alone", "communication"),
    alone("Together", "together"), column("Exposed", "exposed", formatTime), column("Saved", "saved", formatShare),
    column("Beside compute", "coincident", formatShare), column("Compute slowdown", "compute_slowdown", formatShare),
    column("Communication slowdown", "communication_slowdown", formatShare),
  ]);
}

function overlapCard(all, onClick) {
  const points = all.filter((point) => point.overlap && !point.follow_up && !point.cycle);
  if (!points.length) return null;
  const shown = points.slice(0, mostListed);
  const [bars, shares] = [overlapBars(shown), overlapShares(shown)];
  const caption = "Left: a bar that passes the dotted line is slower together than in turn. Right: with 95% intervals." +
    (shown.some((point) => point.rows.every((row) => row.role === "compute"))
      ? " Where all lanes compute, those after the first stand for communication." : "");
  return el("div.card",
    chart({ title: "Overlap", caption, height: listHeight(shown.length) + 24, onClick }, () => ({
      traces: [...bars.traces, ...shares.traces],
      layout: {
        barmode: "stack", bargap: 0.3, yaxis: rowAxis(listNames(shown)),
        xaxis: { domain: [0, 0.58], ticksuffix: "%", title: "of the time in turn" },
        xaxis2: { domain: [0.63, 1], ticksuffix: "%", range: shares.range, title: "overlap achieved" },
        shapes: [{ type: "line", x0: 100, x1: 100, yref: "paper", y0: 0, y1: 1, line: { width: 1, dash: "dot" } }],
      },
    })),
    chartLegend([...bars.keys, ...shares.keys]), el("div.only-charts", listNote(points.length)),
    figuresTable("Overlap figures, with 95% intervals", () => overlapTable(points)));
}
