// The machine and the software, as the ranks recorded them.

function factCell({ distinct, values }) {
  const shown = distinct > values.length ? values.slice(0, 3) : values;
  const ranksNote = (ranks) => ranks && el("span.quiet", ` on rank${/^\d+$/.test(ranks) ? "" : "s"} ${ranks}`);
  return el("td", shown.map(([text, ranks]) => el("div", text, ranksNote(ranks))),
            distinct > shown.length && el("div.quiet", `and ${plural(distinct - shown.length, "other value")}`));
}

function machineSection(machine) {
  const titles = new Map([["job", "Job"], ["versions", "Software"], ["placement", "Placement"],
                          ["topology", "Hardware"], ["environment", "Environment"]]);
  const card = (name) => el("div.card", el("h3", titles.get(name) ?? name), el("table.facts", el("tbody",
    Object.entries(machine[name]).map(([key, fact]) =>
      el("tr", el("td", name === "environment" ? key : key.replaceAll("_", " ")), factCell(fact))))));
  const names = unique([...titles.keys(), ...Object.keys(machine)]).filter((name) => name in machine);
  return section("machine", "Machine and software", el("div.pair", names.map(card)));
}
