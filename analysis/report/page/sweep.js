// A scenario's points side by side: against size if it sweeps one, against the cycle of a soak, or in a list.

const mostCurves = palette.length;
const mostListed = 40;

/** The axes of a sweep, each with its values in order. */
function axesOf(points) {
  const byName = groupBy(points.flatMap((point) => [...parseLabel(point.label)]), ([name]) => name);
  return [...byName].map(([name, pairs]) => ({ name, values: unique(pairs.map(([, value]) => value)) }));
}

/** The name of the axis whose values are sizes, if it has enough of them to draw a curve. */
function sizeAxisName(axes) {
  const isSize = (value) => /^[\d.]+ ?([kmgt]i?b?|b)$/i.test(value);
  const sized = axes.filter(({ name, values }) => values.length > 1 && (name === "size" || values.every(isSize)));
  return largest(sized, (axis) => axis.values.length)?.name;
}

/** One curve for each op whose size varies, and each combination of the other axes. */
function sizeCurves(points, sizeName) {
  const marks = points.filter((point) => !point.follow_up && !point.cycle).flatMap((point) => {
    const others = joinLabel([...parseLabel(point.label)].filter(([name]) => name !== sizeName));
    // Copies of an op, "layer.0", "layer.1", ..., are drawn by the first.
    const rows = point.rows.filter((row) => row.time && row.bytes > 0 && !/\.[1-9]\d*$/.test(row.op));
    return rows.map((row) => ({ point, row, key: others.includes(`=${row.op}`) ? others : `${others} op=${row.op}`.trim() }));
  });
  const curves = [...groupBy(marks, (mark) => mark.key)]
    .filter(([, each]) => unique(each.map(({ row }) => row.bytes)).length > 1);
  const names = distinguish(curves.map(([key]) => key));
  return curves.map(([, each], i) => ({
    name: names[i] || each[0].row.op, marks: each.sort((a, b) => a.row.bytes - b.row.bytes),
  }));
}

/** The bandwidth that the time's interval allows. */
function rateEstimate(row, rate) {
  const [time, low, high] = row.time;
  if (row[rate] == null) return null;
  return low > 0 ? [row[rate], (row[rate] * time) / high, (row[rate] * time) / low] : [row[rate]];
}

/** A row's time covers all the calls that were aggregated, and its size only one. */
const oneCall = (row) => row.time.map((time) => time / (row.calls ?? 1));

function sizeCharts(curves, onClick) {
  const shown = curves.slice(0, mostCurves);
  const rows = shown.flatMap((curve) => curve.marks.map((mark) => mark.row));
  const rated = rows.filter((row) => row.algbw > 0);
  const rate = rated.every((row) => row.busbw > 0) ? "busbw" : "algbw";
  const lines = (estimateOf, format) => shown.map(({ name, marks }, i) => {
    const estimates = marks.map(({ row }) => estimateOf(row));
    return {
      mode: "lines+markers", line: { color: colour(i), width: 2 }, marker: { size: 5 },
      x: marks.map(({ row }) => row.bytes), y: estimates.map((each) => each?.[0]), error_y: errorBars(estimates),
      customdata: marks.map(({ point }) => point.index),
      ...hover(marks.map(({ row }, k) => [name, formatSize(row.bytes), formatEstimate(estimates[k], format), row.route])),
    };
  });
  const xaxis = sizeAxis(rows.map((row) => row.bytes));
  const caption = rows.some((row) => row.time.length > 1) ? "Medians with their 95% intervals." : "No intervals are known.";
  return el("div.card.only-charts",
    el("div.pair",
      rated.length > 0 && chart({ title: `${rate === "busbw" ? "Bus" : "Algorithm"} bandwidth against size`, caption, onClick }, () => ({
        traces: lines((row) => rateEstimate(row, rate), (value) => `${formatFigure(value)} GB/s`),
        layout: { xaxis, yaxis: { title: "GB/s", rangemode: "tozero" } },
      })),
      chart({ title: "Latency against size", caption, onClick }, () => ({
        traces: lines(oneCall, formatTime),
        layout: { xaxis, yaxis: timeAxis(rows.map((row) => oneCall(row)[0])) },
      }))),
    legend(shown.map(({ name }, i) => [name, colour(i)])),
    curves.length > shown.length && el("p.quiet", `The first ${shown.length} of ${curves.length} curves: narrow the choice above.`));
}

function soakChart(points, onClick) {
  const series = [...groupBy(points, (point) => point.label ?? "iteration")].slice(0, mostCurves);
  return el("div.card.only-charts",
    chart({ title: "Time per iteration over the soak", caption: "The median of each cycle.", onClick }, () => ({
      traces: series.map(([, each], i) => ({
        mode: "lines+markers", line: { color: colour(i), width: 1.5 }, marker: { size: 4 },
        x: each.map((point) => point.cycle ?? 0), y: each.map((point) => point.iteration[0]),
        customdata: each.map((point) => point.index),
        ...hover(each.map((point) => [pointName(point), formatEstimate(point.iteration, formatTime)])),
      })),
      layout: { xaxis: { title: "cycle" }, yaxis: timeAxis(points.map((point) => point.iteration[0])) },
    })),
    legend(series.map(([name], i) => [name, colour(i)])));
}

const listHeight = (rows) => 64 + (rows > 16 ? 18 : 24) * rows;
const listNames = (points) => distinguish(points.map((point) => point.label)).map((name, i) => name || pointName(points[i]));
const listNote = (count) =>
  count > mostListed && el("p.quiet", `The first ${mostListed} of ${count} points: narrow the choice above.`);

function listChart(points, onClick) {
  const shown = points.slice(0, mostListed);
  const times = shown.map((point) => point.iteration[0]);
  const options = { title: "Time per iteration", caption: "Medians with their 95% intervals.", height: listHeight(shown.length), onClick };
  return el("div.card.only-charts", chart(options, () => ({
    traces: [{
      mode: "markers", marker: { size: 9, color: palette[0] }, x: times, y: shown.map((_, i) => i),
      error_x: errorBars(shown.map((point) => point.iteration)), customdata: shown.map((point) => point.index),
      ...hover(shown.map((point) => [pointName(point), formatEstimate(point.iteration, formatTime)])),
    }],
    layout: { xaxis: timeAxis(times), yaxis: { ...rowAxis(listNames(shown)), showgrid: true } },
  })), listNote(points.length));
}

function sweepCharts(points, sizeName, onClick) {
  const timed = points.filter((point) => point.iteration && !point.follow_up);
  const curves = sizeCurves(points, sizeName);
  const soak = timed.some((point) => point.cycle);
  return [
    curves.length > 0 && sizeCharts(curves, onClick),
    soak && soakChart(timed, onClick),
    !soak && !curves.length && timed.length > 1 && listChart(timed, onClick),
  ];
}
