// The same points at several numbers of ranks.

const curveName = (curve) => curve.label || curve.scenario;

function scalingChart(curves, { title, caption, key, format, yaxis, ideal }) {
  return chart({ title, caption, height: 280 }, () => {
    const line = (curve, i, steps, predicted) => ({
      mode: "lines+markers", line: { color: colour(i), width: 2, dash: predicted ? "dash" : "solid" },
      marker: { size: 7, symbol: predicted ? "circle-open" : "circle" },
      x: steps.map((step) => step.ranks), y: steps.map((step) => step[key]),
      ...hover(steps.map((step) => [curveName(curve), `${plural(step.ranks, "rank")}: ${format(step[key])}`,
                                    curve.predicted.includes(step) && "predicted, not measured"])),
    });
    const traces = curves.flatMap((curve, i) => [
      line(curve, i, [curve.measured.at(-1), ...curve.predicted], true), line(curve, i, curve.measured, false)]);
    const counts = unique(traces.flatMap((trace) => trace.x)).sort((a, b) => a - b);
    const values = traces.flatMap((trace) => trace.y);
    if (ideal) {
      traces.unshift({ mode: "lines", x: counts, y: counts.map((count) => ideal(count / counts[0])), hoverinfo: "skip",
                       line: { color: colours.idle, width: 1, dash: "dot" } });
    }
    return { traces, layout: { xaxis: { type: "log", title: "ranks", ...ticks(counts, formatFigure) }, yaxis: yaxis(values) } };
  });
}

function scalingView(curves) {
  const base = unique(curves.map((curve) => `${curve.mode} scaling from ${plural(curve.measured[0].ranks, "rank")}`)).join("; ");
  const shareAxis = () => ({ tickformat: ".0%", rangemode: "tozero" });
  const speedupAxis = (values) => ({ type: "log", ...ticks(logTicks(...extent([0.5, 2, ...values])), (value) => `${formatFigure(value)}×`) });
  return [
    el("div.pair",
      scalingChart(curves, { title: "Time per iteration", caption: `${curves[0].setup}. Dashed lines and open marks are predictions.`,
                             key: "time", format: formatTime, yaxis: timeAxis }),
      scalingChart(curves, { title: "Efficiency", caption: `Base: ${base}.`, key: "efficiency", format: formatShare,
                             yaxis: shareAxis, ideal: () => 1 })),
    el("div.pair",
      scalingChart(curves, { title: "Speed-up", caption: "Work done per time, over the base. Dotted: ideal.", key: "speedup",
                             format: (value) => `${formatFigure(value)}×`, yaxis: speedupAxis, ideal: (ratio) => ratio }),
      scalingChart(curves, { title: "Share of communication", caption: "What compute does not hide, waiting included.",
                             key: "communication", format: formatShare, yaxis: shareAxis })),
    chartLegend(curves.map((curve, i) => [curveName(curve), colour(i)])),
  ];
}

function scalingTable(curves) {
  const lines = curves.flatMap((curve) => [...curve.measured, ...curve.predicted].map((step) => ({ curve, step })));
  const source = ({ curve, step }) => (curve.predicted.includes(step)
    ? `predicted by ${curve.model}; ${formatShare(curve.holdout_error)} off with the largest count left out` : "measured");
  const column = (heading, key, format) => [heading, ({ step }) => format(step[key])];
  return tableOf(lines, [
    ["Scenario", ({ curve }) => curve.scenario], ["Point", ({ curve }) => curve.label], ["Setup", ({ curve }) => curve.setup],
    ["Mode", ({ curve }) => curve.mode], column("Ranks", "ranks", String), column("Hosts", "hosts", (hosts) => String(hosts || "")),
    column("Time", "time", formatTime), column("Speed-up", "speedup", formatFigure),
    column("Efficiency", "efficiency", formatShare), column("Communication", "communication", formatShare), ["Source", source],
  ]);
}

function scalingSection({ curves, notes }) {
  const perPage = 6;
  const pages = [...groupBy(curves.items, (curve) => `${curve.scenario} ${curve.setup}`).values()].flatMap((each) =>
    [...groupBy(each, (curve) => Math.floor(each.indexOf(curve) / perPage)).values()]);
  const view = el("div");
  const show = (at) => fill(view, scalingView(pages[at]));
  const several = unique(curves.items.map((curve) => curve.setup)).length > 1;
  const pageName = (page) => [page[0].scenario, unique([page[0].label, page.at(-1).label]).join(" … "),
                              several ? `[${page[0].setup}]` : ""].join(" ");
  if (pages.length) show(0);
  return section("scaling", "Scaling", el("div.card",
    !pages.length && el("p", "No point was measured at two numbers of ranks."), notes.length > 0 && bullets(notes),
    pages.length > 1 && el("div.controls.only-charts", chooser("Points", pages.map(pageName), 0, show)), view,
    pages.length > 0 && figuresTable("Scaling figures", () => scalingTable(curves.items)),
    omission(curves.omitted, "curve", "`crosstalk scaling` lists all.")));
}
