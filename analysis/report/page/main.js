// Puts the page together, for one run at a time.

const report = JSON.parse(document.getElementById("data").textContent);

/** What a reader who was not there must know before any figure. */
function caveats(run) {
  return [
    run.backend === "cpu" && "Measured on the CPU back end: these figures say nothing about a GPU.",
    run.backend === "imported" && "Imported from nccl-tests logs, which hold means: there are no distributions or timelines.",
    run.shared_gpu && "Ranks shared a GPU, so no traffic crossed NVLink, PCIe between GPUs or a network.",
    run.machine.job?.faults && `Faults were injected on purpose: ${run.machine.job.faults.values[0][0]}.`,
    ...run.warnings,
  ].filter(Boolean).map((text) => el("p.notice", text));
}

function header(run, title) {
  const gpus = run.machine.placement?.gpu_name?.values.map(([name]) => name).join(", ");
  const facts = [`${plural(run.ranks, "rank")} on ${plural(run.hosts, "host")}`, gpus, `back end: ${run.backend}`,
                 run.started.replace("T", " ").replace("Z", " UTC"), run.name];
  return el("header", el("h1", title), el("p.quiet", facts.filter(Boolean).join("  ·  ")), caveats(run),
    el("p.notice.without-charts", "This page has tables but no charts, because Crosstalk was built without Plotly.js."));
}

function showRun(index) {
  const run = report.runs[index];
  const [first] = run.scenarios;
  const title = (run.scenarios.length === 1 && (first.title || first.name)) || `${run.name}: ${plural(run.scenarios.length, "scenario")}`;
  document.title = `${title} · Crosstalk`;
  const sections = [
    ["Verdicts", verdictsSection(run)],
    report.scaling && ["Scaling", scalingSection(report.scaling)],
    ...run.scenarios.map((scenario, i) => [scenario.name, scenarioSection(scenario, `scenario-${i}`, run)]),
    ["Machine and software", machineSection(run.machine)],
  ].filter(Boolean);
  fill(document.querySelector("nav"), el("strong", "Crosstalk"),
    report.runs.length > 1 && chooser("Run", report.runs.map((each) => `${each.name} (${plural(each.ranks, "rank")})`), index, showRun),
    sections.map(([name, node]) => link(node.id, name)));
  fill(document.querySelector("main"), header(run, title), sections.map(([, node]) => node),
    el("footer", `Run ${run.id}. Written by Crosstalk ${report.version}. GB/s are 10⁹ bytes a second.`));
}

showRun(report.runs.indexOf(largest(report.runs, (run) => run.ranks)));
