// The section of one scenario: a choice among its points, their charts and their table.

function pointsTable(points) {
  const lines = points.flatMap((point) => (point.rows.length ? point.rows : [{}]).map((row) => ({ point, row })));
  const notes = ({ point, row }) => [
    point.reason, row.group != null && `slowest group: ${row.group}`, point.isolated && "one op at a time",
    point.throttled && "GPU throttled", point.partition && "on a partition", point.stop === "budget" && "budget ended",
    row.calls && `time of ${row.calls} calls`, row.route,
  ].filter(Boolean).join("; ");
  const column = (heading, key, format) => [heading, ({ row }) => row[key] != null && format(row[key])];
  const interval = ([, low, high]) => low != null && `${formatTime(low)} to ${formatTime(high)}`;
  return tableOf(lines, [
    ["Point", ({ point }) => pointName(point)], column("Op", "op", String), column("Via", "via", String),
    column("Size", "bytes", (bytes) => bytes > 0 && formatSize(bytes)),
    ["Status", ({ point }) => point.status !== "ok" && point.status],
    column("Time", "time", ([time]) => formatTime(time)), column("95% interval", "time", interval),
    column("p50", "p50", formatTime), column("p99", "p99", formatTime), column("Max", "max", formatTime),
    column("algbw GB/s", "algbw", formatFigure), column("busbw GB/s", "busbw", formatFigure),
    column("TFLOP/s", "tflops", formatFigure), column("ns a hop", "hop", formatFigure),
    column("Waiting", "wait", formatTime), column("Slowdown", "slowdown", (ratio) => `${ratio.toFixed(2)}×`),
    column("Samples", "samples", (count) => count > 0 && formatFigure(count)), ["Notes", notes],
  ]);
}

/** Why points have no figures, each reason once. */
function unmeasuredCard(points) {
  const reasons = [...groupBy(points.filter((point) => point.status !== "ok"), (point) => `${point.status}: ${point.reason ?? ""}`)];
  const line = ([reason, each]) => `${each.length > 1 ? plural(each.length, "point") : pointName(each[0])} ${reason}`;
  const failed = points.some((point) => point.status === "failed");
  return reasons.length > 0 && el(`div.card${failed ? ".bad" : ""}`,
    disclosure("Points without figures", () => bullets(reasons.slice(0, 50).map(line)), failed || reasons.length < 4));
}

/** Points that lack an axis are not filtered by it. */
const matching = (points, choices) => points.filter((point) =>
  [...parseLabel(point.label)].every(([name, value]) => !choices.has(name) || choices.get(name) === value));

/** Fixes axes at their first values, from the last axis on, until the charts are readable. */
function initialChoices(points, axes, sizeName) {
  const choices = new Map();
  const crowded = () => {
    const left = matching(points, choices).filter((point) => point.status === "ok" && !point.cycle && !point.follow_up);
    const curves = sizeCurves(left, sizeName).length;
    const listed = curves === 0 || left.some((point) => point.overlap);
    return curves > mostCurves || (listed && left.length > mostListed);
  };
  for (const { name } of axes.slice(1).reverse()) {
    if (!crowded()) break;
    const measured = matching(points, choices).filter((point) => point.status === "ok");
    const first = axesOf(measured).find((axis) => axis.name === name)?.values[0];
    if (first != null) choices.set(name, first);
  }
  return choices;
}

function scenarioSection(scenario, id, run) {
  const points = scenario.points.map((point, index) => ({ ...point, index }));
  const allAxes = axesOf(points);
  const sizeName = sizeAxisName(allAxes);
  const axes = allAxes.filter(({ name, values }) => name !== sizeName && values.length > 1);
  const choices = initialChoices(points, axes, sizeName);

  const body = el("div");
  const update = () => {
    const chosen = matching(points, choices);
    const { card, show } = pointExplorer(chosen, run.ranks);
    fill(body, overlapCard(chosen, show), sweepCharts(chosen, sizeName, show), card,
         !chosen.length && points.length > 0 && el("p.notice", "No point has these values."));
  };
  const filter = ({ name, values }) => chooser(name, ["all", ...values], values.indexOf(choices.get(name)) + 1, (at) => {
    if (at) choices.set(name, values[at - 1]);
    else choices.delete(name);
    update();
  });
  update();

  const total = Object.values(scenario.statuses).reduce((sum, count) => sum + count, 0);
  return section(id, [scenario.name, scenario.title !== scenario.name && el("small", scenario.title)],
    omission(total - points.length, "point", "`crosstalk summary` lists all."),
    linksCard(scenario.links), axes.length > 0 && el("div.controls", axes.map(filter)), body, unmeasuredCard(points),
    el("div.card", figuresTable(`All figures (${statusText([scenario]) || "no points"})`, () => pointsTable(points)),
                   scenario.text && disclosure("Scenario file", () => el("pre", scenario.text))));
}
