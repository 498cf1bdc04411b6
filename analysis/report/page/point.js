// A close look at one point.

function criticalPath(path) {
  const parts = [["Compute", path.compute, colours.compute], ["Transfer", path.transfer, colours.transfer],
                 ["Waiting for other ranks", path.waiting, colours.waiting], ["Gaps", path.gaps, colours.idle]]
    .filter(([, time]) => time > 0);
  const total = parts.reduce((sum, [, time]) => sum + time, 0);
  const segment = ([, time, tint]) => {
    const node = el("div");
    withProperties(node.style, { flexGrow: (100 * time) / total, background: tint });
    return node;
  };
  const late = path.late.filter(([, time]) => time > 0.01 * total);
  return el("div",
    el("p", el("b", "Critical path"), ` of a typical traced iteration: ${formatTime(total)}.`,
      late.length > 0 && ` It waits for ${late.map(([rank, time]) => `rank ${rank} (${formatTime(time)})`).join(", ")}.`,
      path.unissued > 0.01 * total && ` For ${formatTime(path.unissued)} of the gaps the host had not issued the next op.`),
    el("div.path", parts.map(segment)),
    legend(parts.map(([name, time, tint]) => [`${name} ${formatTime(time)} (${formatShare(time / total)})`, tint])));
}

/** Each op's distribution beside the others and, where it was measured, alone. */
const variantsOf = (op) => [["", op.together], [" alone", op.alone]].filter(([, distribution]) => distribution);
const percentileName = (above) => (above === 1 ? "min" : above === 0 ? "max" : `p${+(100 * (1 - above)).toPrecision(8)}`);

function tailChart(op, tint) {
  const caption = "Percentiles on the slowest rank, up to the maximum.";
  return chart({ title: `${op.name}: tail`, caption, height: 280 }, () => {
    const traces = variantsOf(op).reverse().map(([suffix, { tail, samples }]) => ({
      mode: "lines+markers", marker: { size: 5 }, line: { color: suffix ? colours.idle : tint, width: 2 },
      x: tail.map(([above]) => 1 / (above || 0.7 / samples)), y: tail.map(([, time]) => time),
      ...hover(tail.map(([above, time]) => [op.name + suffix, `${percentileName(above)}: ${formatTime(time)}`])),
    }));
    const marks = [1, 2, 10, 100, 1e3, 1e4, 1e5, 1e6].filter((mark) => mark <= op.together.samples);
    return { traces, layout: { xaxis: { type: "log", ...ticks(marks, (mark) => percentileName(1 / mark)) },
                               yaxis: timeAxis(traces.flatMap((trace) => trace.y)) } };
  });
}

/** A distribution's bars, joined until each is `least` wide, so that a narrow one shows beside a distant one. */
function barsOf({ from, to, counts }, least) {
  const step = (to - from) / counts.length;
  const joined = Math.min(counts.length, Math.ceil(least / step));
  const groups = [...groupBy([...counts.keys()], (bin) => Math.floor(bin / joined)).values()];
  return groups.map((bins) => ({
    centre: from + (bins[0] + bins.length / 2) * step,
    width: joined === counts.length ? Math.max(least, to - from) : bins.length * step,
    count: bins.reduce((sum, bin) => sum + counts[bin], 0),
  }));
}

function histogram(op, tint) {
  const { samples, beyond, to, tail } = op.together;
  const caption = `${plural(samples, "traced iteration")}${op.alone ? "; grey is its lane alone" : ""}.` +
    (beyond ? ` ${beyond} beyond ${formatTime(to)}, up to ${formatTime(tail.at(-1)[1])}, are not drawn.` : "");
  return chart({ title: `${op.name}: distribution`, caption, height: 280 }, () => {
    const [unit, size] = timeUnit(to);
    const [low, high] = extent(variantsOf(op).flatMap(([, each]) => [each.from, each.to]));
    const traces = variantsOf(op).reverse().map(([suffix, each]) => {
      const bars = barsOf(each, (high - low) / 100);
      const color = suffix ? colours.idle : tint;
      return {
        type: "bar", width: bars.map((bar) => bar.width / size), opacity: 0.8, marker: { color, line: { color, width: 0.5 } },
        x: bars.map((bar) => bar.centre / size), y: bars.map((bar) => (100 * bar.count) / each.samples),
        ...hover(bars.map((bar) => [op.name + suffix, `${plural(bar.count, "sample")} near ${formatTime(bar.centre)}`])),
      };
    });
    return { traces, layout: { barmode: "overlay", xaxis: { title: unit }, yaxis: { ticksuffix: "%" } } };
  });
}

function percentileTable(ops) {
  const lines = ops.flatMap((op) => variantsOf(op).map(([suffix, each]) => ({ name: op.name + suffix, ...each })));
  const column = (above) => [percentileName(above), ({ tail }) => formatTime(tail.find(([each]) => each === above)?.[1])];
  return tableOf(lines, [["Op", (line) => line.name], ["Samples", (line) => formatFigure(line.samples)],
                         ...[1, 0.5, 0.1, 0.01, 0.001, 0].map(column)]);
}

/** Compute is blue and communication orange, as in the other charts; further ops take further colours. */
function opColours(point) {
  const families = [...groupBy(point.rows, (row) => familyOf(row.op))];
  const firstWith = (role) => families.find(([, rows]) => rows[0].role === role)?.[0];
  const order = [firstWith("compute"), firstWith("communication") ?? firstWith("copy")];
  order.push(...families.map(([family]) => family).filter((family) => !order.includes(family)));
  return (name) => colour(Math.max(0, order.indexOf(familyOf(name))));
}

function pointView(point, ranks) {
  const { ops } = point.detail;
  const tintOf = opColours(point);
  const opView = el("div");
  const showOp = (index) => {
    const [op, tint] = [ops[index], tintOf(ops[index].name)];
    fill(opView, el("div.pair", histogram(op, tint), tailChart(op, tint)), iterationHeatMap(op));
  };
  const moving = ops.findIndex((op) => point.rows.some((row) => row.op === op.name && row.role === "communication"));
  showOp(Math.max(0, moving));
  return [
    point.path && criticalPath(point.path),
    timelines(point.detail, tintOf, ranks),
    ops.length > 1 && el("div.controls.only-charts", chooser("Distribution of", ops.map((op) => op.name), Math.max(0, moving), showOp)),
    opView,
    figuresTable("Percentiles", () => percentileTable(ops)),
  ];
}

/** A card that shows one of the points, and `show(index)`, which moves it to the scenario's point of that index. */
function pointExplorer(all, ranks) {
  const points = all.filter((point) => point.detail);
  const card = el("div.card.explorer");
  const choose = (at) => fill(card,
    el("div.controls", el("h3", "One point in detail"), chooser("Point", points.map(pointName), at, choose)),
    pointView(points[at], ranks),
    points.length < all.filter((point) => point.rows.some((row) => row.samples)).length &&
      el("p.quiet", "To keep the page small, not every point has details. `crosstalk export` gives any timeline."));
  const show = (index) => {
    const at = points.findIndex((point) => point.index === index);
    if (at < 0) return;
    choose(at);
    card.scrollIntoView({ behavior: "smooth" });
  };
  const occupied = points.findLastIndex((point) => point.detail.occupancy);
  if (points.length) choose(Math.max(0, occupied >= 0 ? occupied : points.findLastIndex((point) => !point.follow_up)));
  return { card: points.length > 0 && card, show };
}
