// Building blocks of the page. Users' text only ever becomes text nodes.

/** el("p.quiet", ...children). Children may be nested lists, and those that are false or null are dropped. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  fill(node, children);
  return node;
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

const withProperties = Object.assign;
const link = (id, text) => withProperties(el("a", text), { href: `#${id}` });
const section = (id, heading, ...body) => withProperties(el("section", el("h2", heading), body), { id });
const omission = (count, noun, advice = "") =>
  count > 0 && el("p.quiet", `${plural(count, noun)} left out to keep the page small. ${advice}`);

function chooser(label, names, selected, onChange) {
  const select = el("select", names.map((name) => el("option", name)));
  select.selectedIndex = selected;
  select.onchange = () => onChange(select.selectedIndex);
  return el("label", label, select);
}

/** A closed part whose content is made when it is first opened. */
function disclosure(title, content, open = false) {
  const details = el("details", el("summary", title));
  const make = () => {
    if (details.open && details.children.length === 1) details.append(el("div", content()));
  };
  details.ontoggle = make;
  details.open = open;
  make();
  return details;
}

/** A disclosure that opens by itself in a page without charts. */
function figuresTable(title, content) {
  const details = disclosure(title, content, document.body.classList.contains("no-charts"));
  details.classList.add("figures");
  return details;
}

/** Columns that are empty in every row are left out, and those of figures are aligned right. */
function table(headings, rows) {
  const pageSize = 100;
  const isFigure = (cell) => !cell || /^[-+−<]?\d[\d.,]*( ?\S{1,7})?( [([].*[)\]])?$/.test(cell);
  const columns = headings
    .map((heading, i) => ({ heading, i, style: rows.every((row) => isFigure(row[i])) ? ".figure" : "" }))
    .filter(({ i }) => rows.some((row) => row[i]));
  const cell = (text, style) => {
    const status = text === "failed" || text === "unsupported" ? `.${text}` : "";
    return el(`td${style}${status}${text?.length < 48 ? ".short" : ""}`, text);
  };
  const body = el("tbody");
  const more = el("button");
  more.onclick = () => {
    const next = rows.slice(body.children.length, 4 * body.children.length + pageSize);
    body.append(...next.map((row) => el("tr", columns.map(({ i, style }) => cell(row[i], style)))));
    more.textContent = `Show more of ${plural(rows.length, "row")}`;
    more.hidden = body.children.length === rows.length;
  };
  more.onclick();
  const head = el("thead", el("tr", columns.map(({ heading, style }) => el(`th${style}`, heading))));
  return el("div.scroll", el("table", head, body), more);
}

/** A table from [heading, function of an item] pairs. */
function tableOf(items, columns) {
  const rows = items.map((item) => columns.map(([, cell]) => cell(item) || ""));
  return table(columns.map(([heading]) => heading), rows);
}
