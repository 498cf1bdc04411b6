// Charts are drawn when they come near the screen, so a long page opens as fast as a short one.

const palette = ["#1f66c1", "#e8710a", "#1a9873", "#c2407e", "#7a5bd0", "#b79100", "#2aa7cc", "#8a5a3c",
                 "#c93b3b", "#66992a", "#5d6877", "#0f3a70"];
const colours = { compute: palette[0], transfer: palette[1], saved: palette[2], waiting: palette[3], idle: "#aab3bf" };
const colour = (index) => palette[index % palette.length];

/** Plotly reads tags in its text, so users' text is escaped. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shorten = (text, most = 56) => plain(text.length > most ? `${text.slice(0, most - 1)}…` : text);
/** What a trace shows under the pointer: for each mark, a list of lines. */
const hover = (marks) => ({
  hovertext: marks.map((lines) => lines.filter(Boolean).map(plain).join("<br>")),
  hoverinfo: "text",
});

function errorBars(estimates, scale = 1) {
  return {
    type: "data", symmetric: false, thickness: 1, width: 2.5,
    array: estimates.map((each) => (each?.[2] == null ? null : (each[2] - each[0]) * scale)),
    arrayminus: estimates.map((each) => (each?.[1] == null ? null : (each[0] - each[1]) * scale)),
  };
}

const ticks = (tickvals, format) => ({ tickvals, ticktext: tickvals.map((value) => format(value)) });
const extent = (values) => [smallest(values, Number), largest(values, Number)];

/** Round values between two bounds, for a logarithmic scale. */
function logTicks(low, high) {
  const decades = Math.log10(high / low);
  if (decades < 0.5) return unique([0, 0.25, 0.5, 0.75, 1].map((at) => +(low * (high / low) ** at).toPrecision(3)));
  const steps = decades > 3 ? [1] : decades > 1 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const values = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.ceil(Math.log10(high)); ++power) {
    values.push(...steps.map((step) => step * 10 ** power));
  }
  return values;
}

/** Logarithmic, or linear from 0 if the times are of one magnitude. */
function timeAxis(times) {
  const [low, high] = extent(times.filter((time) => time > 0));
  if (high / low > 8) return { type: "log", ...ticks(logTicks(low, high), formatTime) };
  const [name, size] = timeUnit(high);
  const step = [0.1, 0.2, 0.5, 1, 2].map((each) => each * 10 ** Math.floor(Math.log10(high))).find((each) => high / each < 6);
  const values = Array.from({ length: 9 }, (_, i) => i * step);
  return { rangemode: "tozero", ...ticks(values, (time) => `${formatFigure(time / size)} ${name}`) };
}

function sizeAxis(sizes) {
  const [low, high] = extent(sizes).map(Math.log2);
  const step = [1, 2, 4, 5, 10].find((each) => (high - low) / each <= 7.5);
  const powers = Array.from({ length: 50 }, (_, i) => 2 ** (i * step));
  return { type: "log", ...ticks(high - low < 2 ? extent(sizes) : powers, formatSize) };
}

/** Rows named from the top down. */
function rowAxis(names) {
  return { tickvals: names.map((_, i) => i), ticktext: names.map((name) => shorten(name)),
           range: [names.length - 0.5, -0.5], showgrid: false, zeroline: false, fixedrange: true };
}

function styled(layout) {
  const axis = ({ title, ...rest } = {}) => ({
    automargin: true, gridcolor: "#eceff3", zerolinecolor: "#c8ced6",
    ticks: "outside", ticklen: 5, tickcolor: "#fff", title: { text: title, standoff: 8 }, ...rest,
  });
  const axes = ["xaxis", "yaxis", ...Object.keys(layout).filter((key) => /^[xy]axis\d/.test(key))];
  return {
    margin: { l: 10, r: 16, t: 16, b: 10 }, hovermode: "closest", showlegend: false,
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#414b59" },
    hoverlabel: { bgcolor: "#17202c", bordercolor: "#17202c", font: { color: "#fff" }, align: "left" },
    ...layout,
    ...Object.fromEntries(axes.map((key) => [key, axis(layout[key])])),
  };
}

const undrawn = new Map();
const drawn = new Set();
const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)), { rootMargin: "400px" });

function draw(plot) {
  if (!window.Plotly || !undrawn.has(plot)) return;
  const { make, onClick } = undrawn.get(plot);
  undrawn.delete(plot);
  nearScreen.unobserve(plot);
  for (const old of drawn) {
    if (!old.isConnected && drawn.delete(old)) Plotly.purge(old);
  }
  if (!plot.isConnected) return;
  const { traces, layout } = make();
  Plotly.newPlot(plot, traces, styled(layout), {
    responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  });
  if (onClick) plot.on("plotly_click", ({ points }) => onClick(points[0].customdata));
  drawn.add(plot);
}

/** `make` gives Plotly's traces and layout. `onClick` gets the custom data of the mark. */
function chart({ title, caption, height = 320, onClick }, make) {
  const plot = el("div.plot");
  plot.style.height = `${height}px`;
  undrawn.set(plot, { make, onClick });
  nearScreen.observe(plot);
  return el("figure", el("figcaption", el("h3", title), el("p", caption)), plot);
}

/** Names the colours of one or more charts, from [name, colour] pairs. Unlike Plotly's own, it wraps. */
function legend(keys) {
  return el("p.quiet", keys.map(([name, tint]) => {
    const mark = el("i");
    mark.style.background = tint;
    return el("span.key", mark, name);
  }));
}

const chartLegend = (keys) => el("div.only-charts", legend(keys));

/** Called once Plotly has loaded, if the page has it. The text is on the screen by then. */
function startCharts() {
  if (!window.Plotly) {
    document.body.classList.add("no-charts");
    for (const details of document.querySelectorAll("details.figures")) {
      details.open = true;
      details.ontoggle();
    }
  }
  [...undrawn.keys()].filter((plot) => plot.getBoundingClientRect().top < innerHeight + 400).forEach(draw);
  addEventListener("beforeprint", () => [...undrawn.keys()].forEach(draw));
}
