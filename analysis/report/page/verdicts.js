// The first screen: is anything wrong, and what does each scenario conclude?

const tile = (style, name, value, note) =>
  el(`div.tile${style}`, el("span.quiet", name), el("b", value), el("span.quiet", note));
const countOf = ({ items, omitted }) => items.length + omitted;
const statusCount = (scenarios, status) => scenarios.reduce((sum, each) => sum + (each.statuses[status] ?? 0), 0);

function statusText(scenarios) {
  const counts = ["ok", "unsupported", "failed"].map((status) => [statusCount(scenarios, status), status]);
  return counts.filter(([count]) => count).map(([count, status]) => `${formatFigure(count)} ${status}`).join(", ");
}

function headlineTiles(run) {
  const measured = run.scenarios.flatMap((scenario) => scenario.points.flatMap((point) =>
    point.rows.filter((row) => row.time).map((row) => ({ ...row, where: point.label ?? scenario.name }))));
  const between = measured.filter((row) => row.role === "communication" && row.busbw > 0);
  const peak = largest(between, (row) => row.busbw);
  const quickest = smallest(between, (row) => row.time[0]);
  const findings = countOf(run.diagnosis.findings) +
    run.scenarios.flatMap((scenario) => scenario.verdicts).filter((verdict) => verdict.finding).length;
  const points = ["ok", "unsupported", "failed"].reduce((sum, status) => sum + statusCount(run.scenarios, status), 0);
  const failed = statusCount(run.scenarios, "failed");
  const checks = run.diagnosis.checked.length;
  return el("div.tiles",
    findings ? tile(".bad", "Diagnosis", plural(findings, "finding"), run.diagnosis.suspects.slice(0, 80) || "see below")
             : tile(run.warnings.length || !checks ? "" : ".good", "Diagnosis", "Nothing found",
                    run.warnings.length ? "in the part that was recorded" : checks ? "within the limits below" : "there was little to compare"),
    tile(failed ? ".bad" : "", "Points", formatFigure(points), statusText(run.scenarios)),
    peak && tile("", "Peak bus bandwidth", `${formatFigure(peak.busbw)} GB/s`, `${peak.op}, ${peak.where}`),
    quickest && tile("", "Quickest transfer", formatTime(quickest.time[0]), `${quickest.op}, ${quickest.where}`));
}

const bullets = (lines) => (lines.length === 1 ? el("p", lines[0]) : el("ul", lines.map((line) => el("li", line))));

function diagnosisCards({ findings, checked, suspects, link_hosts: linkHosts }) {
  const finding = ({ message, evidence, telemetry }) => {
    const lines = [...evidence.items, ...telemetry.items];
    return el("li", message, lines.length > 0 && el("div.quiet", bullets(lines)));
  };
  const rest = findings.items.slice(5);
  const limits = checked.length > 0 && disclosure("What the diagnosis could check", () => bullets(checked));
  if (!findings.items.length) return limits;
  return el("div.card.bad", el("h3", "Findings"), el("ul", findings.items.slice(0, 5).map(finding)),
    rest.length > 0 && disclosure(`${plural(rest.length, "more finding")}`, () => el("ul", rest.map(finding))),
    omission(findings.omitted, "finding", "`crosstalk diagnose` lists all."),
    suspects && el("p", "Suspect hosts: ", el("code", suspects)),
    linkHosts && el("p", "Ends of slow links: ", el("code", linkHosts)), limits);
}

function verdictCard(verdict, scenario, id) {
  const tableWithNotes = ({ title, columns, rows }) => disclosure(title || "Figures", () => [
    table(columns.items, rows.items), omission(rows.omitted, "row"), omission(columns.omitted, "column")]);
  const sentences = verdict.sentences.items;
  const shown = sentences.length > 8 ? 6 : sentences.length;
  return el(`div.card${verdict.finding ? ".bad" : ""}`,
    el("h3", verdict.title || scenario.title || scenario.name, link(id, scenario.name)),
    bullets(sentences.slice(0, shown)),
    shown < sentences.length && disclosure(`${sentences.length - shown} more`, () => [
      bullets(sentences.slice(shown)), omission(verdict.sentences.omitted, "sentence")]),
    verdict.tables.map(tableWithNotes));
}

function verdictsSection(run) {
  return section("verdicts", "Verdicts", headlineTiles(run), diagnosisCards(run.diagnosis),
    run.scenarios.map((scenario, i) => scenario.verdicts.map((verdict) => verdictCard(verdict, scenario, `scenario-${i}`))));
}
