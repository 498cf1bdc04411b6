// Heat maps of a Grid (grid.hpp). Darker is worse.

const heatScale = ["#fdf6e3", "#fbd58d", "#f39a4c", "#d9503f", "#972458", "#3a1053"];

const cellCount = (axis) => Math.ceil(axis.count / axis.step);
const cellStarts = (axis) => Array.from({ length: cellCount(axis) }, (_, i) => i * axis.step);
const cellCentres = (axis) => cellStarts(axis).map((start) => start + (axis.step - 1) / 2);

function cellName(noun, axis, index) {
  const [first, last] = [index * axis.step, Math.min(axis.count, (index + 1) * axis.step) - 1];
  return first === last ? `${noun} ${first}` : `${noun}s ${first} to ${last}`;
}

/** Rows of values, with null for an empty cell. */
function gridValues({ rows, columns, low, high, cells }) {
  const width = cellCount(columns);
  return cellStarts(rows).map((_, row) => cellStarts(columns).map((_, column) => {
    const at = 2 * (row * width + column);
    const level = parseInt(cells.slice(at, at + 2), 16);
    return level ? low * (high / low) ** ((level - 1) / 254) : null;
  }));
}

const indexAxis = (title, axis) => ({
  title, showgrid: false, zeroline: false, range: [-0.5, cellCount(axis) * axis.step - 0.5],
  ...(axis.count <= 16 && { dtick: 1 }),
});

function heatTrace(grid, { rowName, columnName, format, largerIsBetter = false }) {
  const values = gridValues(grid);
  // The scale spans at least 25%, so that noise among equals does not look like a fault.
  const [low, high] = largerIsBetter ? [Math.min(grid.low, grid.high / 1.25), grid.high]
                                     : [grid.low, Math.max(grid.high, grid.low * 1.25)];
  const marks = logTicks(low, high);
  const gap = Math.max(values.length, values[0].length) <= 32 ? 2 : 0;
  const about = (value) => `about ${format(+value.toPrecision(3))}`;
  return {
    type: "heatmap", x: cellCentres(grid.columns), y: cellCentres(grid.rows), xgap: gap, ygap: gap,
    z: values.map((row) => row.map((value) => value && Math.log10(value))),
    zmin: Math.log10(low), zmax: Math.log10(high), reversescale: largerIsBetter,
    colorscale: heatScale.map((tint, i) => [i / (heatScale.length - 1), tint]),
    colorbar: { thickness: 10, outlinewidth: 0, tickvals: marks.map(Math.log10), ticktext: marks.map((mark) => format(mark)) },
    text: values.map((row, i) => row.map((value, k) => value && `${rowName(i)}, ${columnName(k)}<br>${about(value)}`)),
    hoverinfo: "text", hoverongaps: false,
  };
}

const merged = (grid) => grid.rows.step > 1 || grid.columns.step > 1;

function iterationHeatMap({ name, heat, medians }) {
  const caption = "How long it took on each rank. The rank that reaches a collective last has the shortest one." +
    (merged(heat) ? " A cell shows the longest of its neighbours." : "");
  const height = Math.min(440, 150 + 22 * medians.length);
  return chart({ title: `${name}: ranks by iterations`, caption, height }, () => {
    const [unit, size] = timeUnit(heat.high);
    const bars = {
      type: "bar", orientation: "h", xaxis: "x2", marker: { color: colours.idle },
      y: cellCentres(heat.rows), x: medians.map((median) => median && median[1] / size),
      ...hover(medians.map((median) => (median ? [`rank ${median[0]}: median ${formatTime(median[1])}`] : []))),
    };
    const rowName = (i) => cellName("rank", heat.rows, i);
    const columnName = (i) => cellName("iteration", heat.columns, i);
    const yaxis = indexAxis("rank", heat.rows);
    yaxis.range.reverse();
    return {
      traces: [heatTrace(heat, { rowName, columnName, format: formatTime }), bars],
      layout: { yaxis, bargap: medians.length > 32 ? 0 : 0.25,
                xaxis: { ...indexAxis("traced iteration", heat.columns), domain: [0, 0.84] },
                xaxis2: { domain: [0.86, 1], title: `median, ${unit}`, nticks: 3 } },
    };
  });
}

function linkFigure({ title, unit }, { from, to, grid }) {
  const ends = { device: "each device", host: "the host", all: "all other devices" };
  const caption = `From ${ends[from]} to ${ends[to]}, in ${unit}. Darker is worse.` +
    (merged(grid) ? " A cell shows the worst of its neighbours." : "");
  const name = (end, axis) => (i) => (end === "device" ? cellName("device", axis, i) : ends[end]);
  const [rowName, columnName] = [name(from, grid.rows), name(to, grid.columns)];
  const values = gridValues(grid);
  const rounded = (value) => value && formatFigure(+value.toPrecision(3));
  return chart({ title, caption, height: Math.min(440, 150 + 34 * values.length) }, () => {
    const axis = (end, label, each) => ({ ...indexAxis(end === "device" ? `${label} device` : end, each), showticklabels: end === "device" });
    const yaxis = axis(from, "from", grid.rows);
    yaxis.range.reverse();
    const format = (value) => `${formatFigure(value)} ${unit}`;
    const trace = heatTrace(grid, { rowName, columnName, format, largerIsBetter: unit !== "ns" });
    const isDark = (z) => (z - trace.zmin) / (trace.zmax - trace.zmin) > 0.5 !== trace.reversescale;
    const annotations = values.length > 8 || values[0].length > 8 ? [] : values.flatMap((row, y) => row.map((value, x) => ({
      x, y, text: rounded(value) ?? "", showarrow: false, font: { color: isDark(trace.z[y][x]) ? "#fff" : "#1b2430" },
    })));
    return { traces: [trace], layout: { xaxis: axis(to, "to", grid.columns), yaxis, annotations } };
  });
}

/** Links of which there is only one, as with a single GPU, are bars side by side. */
function singleLinksChart(unit, links) {
  const values = links.map(({ part }) => part.grid.high);
  return chart({ title: unit === "ns" ? "Link latency" : "Link bandwidth", height: listHeight(links.length) + 24 }, () => ({
    traces: [{
      type: "bar", orientation: "h", marker: { color: colours.transfer }, x: values, y: links.map((_, i) => i),
      text: values.map(formatFigure), textposition: "outside", cliponaxis: false, hoverinfo: "skip",
    }],
    layout: { xaxis: { title: unit, range: [0, 1.1 * largest(values, Number)] }, yaxis: rowAxis(links.map(({ map }) => map.title)) },
  }));
}

function linksCard(maps) {
  const links = maps.flatMap((map) => map.parts.map((part) => ({ map, part, cells: part.grid.cells.length / 2 })));
  const single = groupBy(links.filter(({ cells }) => cells === 1), ({ map }) => map.unit);
  const many = links.filter(({ cells }) => cells > 1).sort((a, b) => b.cells - a.cells);
  const figures = (some) => el("div.pair", some.map(({ map, part }) => linkFigure(map, part)));
  return links.length > 0 && el("div.card.only-charts",
    many.length > 0 && figures(many.slice(0, 4)),
    many.length > 4 && disclosure(plural(many.length - 4, "more map"), () => figures(many.slice(4))),
    [...single].map(([unit, each]) => singleLinksChart(unit, each)));
}
