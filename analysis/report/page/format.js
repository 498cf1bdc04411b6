// Figures as text. Times arrive in microseconds; an estimate is [value] or [value, low, high].

const figureFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const formatFigure = (value) => (value == null ? "" : figureFormat.format(value));
const formatShare = (share) => (share == null ? "" : `${Math.round(100 * share) || 0}%`);
const plural = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

/** The unit that suits a time, as [name, microseconds in it]. */
function timeUnit(us) {
  return [["s", 1e6], ["ms", 1e3], ["µs", 1]].find(([, size]) => Math.abs(us) >= size) ?? ["ns", 1e-3];
}

function formatTime(us) {
  if (us == null) return "";
  const [name, size] = timeUnit(us || 1);
  return `${formatFigure(us / size)} ${name}`;
}

function formatSize(bytes) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log2(bytes) / 10)));
  return `${formatFigure(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function formatEstimate(estimate, format) {
  if (!estimate) return "";
  const [value, low, high] = estimate;
  return low == null ? format(value) : `${format(value)} (${format(low)} to ${format(high)})`;
}

/** The values of a label, "load=gemm size=4MiB", by their names. */
function parseLabel(label = "") {
  const pairs = label.split(/ (?=[^\s=]+=)/).map((word) => word.match(/^([^=]+)=(.*)$/s));
  return new Map(pairs.filter(Boolean).map(([, name, value]) => [name, value]));
}

const joinLabel = (values) => [...values].map(([name, value]) => `${name}=${value}`).join(" ");
const unique = (items) => [...new Set(items)];
const smallest = (items, key) => items.reduce((a, b) => (key(b) < key(a) ? b : a), items[0]);
const largest = (items, key) => smallest(items, (item) => -key(item));

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

/** Short names for labels: without what they all share. */
function distinguish(labels) {
  const parsed = labels.map((label) => parseLabel(label));
  const shared = ([name, value]) => parsed.every((other) => other.get(name) === value);
  return parsed.map((values) => joinLabel([...values].filter((entry) => !shared(entry))));
}

function pointName(point) {
  const notes = [point.follow_up && "measured again", point.cycle && `cycle ${point.cycle}`].filter(Boolean);
  return (point.label ?? "the only point") + (notes.length ? ` (${notes.join(", ")})` : "");
}
