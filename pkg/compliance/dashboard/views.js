// Functions that turn a board, or a tool's reply, into elements. They keep no state.

/**
 * Returns the label that says whether there is a scan, and whether it is complete.
 * @param {Report} [report]
 */
function verdictPill(report) {
  if (!report) return pill("info", "Not scanned");
  if (report.status !== "completed") return pill("info", "Scanning");
  return report.complete ? pill("good", "Complete scan") : pill("medium", "Incomplete scan");
}

/**
 * Returns a bar that is divided into coloured shares.
 * @param {[string, number][]} parts each a tone and its share
 */
function bar(parts) {
  const segments = parts.filter(([, share]) => share > 0).map(([tone, share]) => {
    const segment = make(`i.${tone}`);
    segment.style.flex = String(share);
    return segment;
  });
  return make("div.bar", ...segments);
}

/**
 * Returns a card with one large figure.
 * @param {string} title
 * @param {string} figure
 * @param {string} unit
 * @param {Content[]} details
 */
function card(title, figure, unit, ...details) {
  return make("div.card", make("h2", title), make("p.big", figure, " ", make("small", unit)), ...details);
}

/**
 * Returns the four cards at the top of the page.
 * @param {Report} report
 */
const figures = (report) => [findingsCard(report), coverageCard(report), changesCard(report), hoursCard(report)];

/** @param {Report} report */
function findingsCard({ countsBySeverity: counts, waived, complete }) {
  const total = severities.reduce((sum, severity) => sum + counts[severity], 0);
  const caveats = [!complete && "in what was checked", waived && `${waived} more waived`].filter(Boolean);
  const pills = severities
    .filter((severity) => counts[severity] > 0)
    .map((severity) => pill(severity, `${counts[severity].toLocaleString()} ${severity}`));
  return card("Findings", total.toLocaleString(), caveats.join(", "),
    bar(severities.map((severity) => [severity, counts[severity]])),
    make("div.row", ...pills));
}

/** @param {Report} report */
function coverageCard({ controlCoverage }) {
  const { coveragePct: withFindings, coveragePctPotential: reached, coveragePctFull: reachable } = controlCoverage;
  return card("SOC 2 criteria", `${withFindings}%`, "are failing",
    bar([["accent", withFindings], ["faint", reached - withFindings], ["none", 100 - reached]]),
    make("p.quiet", `This scan assessed ${reached}%. No scan can reach more than ${reachable}%.`));
}

/** @param {Report} report */
function changesCard({ changes }) {
  const title = "Since the last run";
  if (!changes) return card(title, "–", "", make("p.quiet", "There is no earlier run to compare with."));
  const fixed = pill(changes.fixed ? "good" : "info", `${changes.fixed} fixed`);
  const notRechecked = Boolean(changes.notRechecked) && pill("medium", `${changes.notRechecked} not checked again`);
  return card(title, changes.new.toLocaleString(), "new", make("div.row", fixed, notRechecked));
}

/** @param {Report} report */
function hoursCard({ roiEstimate: roi }) {
  return card("Hours saved", roi.hoursSavedConservative.toLocaleString(), "estimated",
    make("p.quiet", `Likely ${roi.hoursSavedLikely.toLocaleString()}, against finding these by hand.`));
}

/**
 * Returns a tile for each control.
 * @param {Board} board
 * @param {(control: string) => void} onPick is called when the person chooses a control that has findings
 */
function controlsView(board, onPick) {
  /** @type {Record<string, string>} */
  const tones = { failing: "high", "passing its checks": "good" };
  const assessedFirst = [...board.controls].sort((a, b) => Number(!tones[a.state]) - Number(!tones[b.state]));
  const tiles = assessedFirst.map(({ id, title, state, findings, reasons }) => {
    const tone = findings ? "high" : tones[state] ?? "info";
    const topics = reasons?.map((reason) => reason.split(": ")[0]);
    const content = [
      make("span.row", make("strong", id), pill(tone, findings ? count(findings, "finding") : state)),
      make("span", title),
      topics && make("span.quiet", topics.join(" · ")),
    ];
    if (!findings) return make(`div.control.${tone}`, ...content);
    const button = make(`button.control.${tone}`, ...content);
    return setProps(button, { title: reasons?.join("\n"), onclick: () => onPick(id) });
  });
  return make("div.stack",
    make("p.quiet", "A criterion that passes its checks is not thereby met. Choose one with findings to list them."),
    make("div.controls", ...tiles));
}

/**
 * Returns a table of the findings that are new or fixed since the previous run.
 * @param {Board} board
 * @param {Finding[]} findings
 */
function changesView(board, findings) {
  const changes = board.report?.changes;
  if (!changes) return make("p.quiet", "There is no earlier run to compare with.");
  const added = findings.filter((f) => f.state);
  const fixed = unpack(board, board.fixed).map((f) => ({ ...f, state: "fixed", searchText: `${f.searchText} fixed` }));
  return make("div.stack",
    make("p.quiet", `${changes.new} new and ${changes.fixed} fixed since run ${changes.since}.`),
    findingsView([...added, ...fixed], noFilter()));
}

/**
 * Returns a table of what each scanner did and did not check.
 * @param {Board} board
 */
function scannersView(board) {
  /** @type {Record<string, string>} */
  const tones = { ok: "good", "not applicable": "info", "not needed": "info", failed: "critical" };
  const rows = board.statuses.map((status) => {
    const install = status.install && make("p", "To get it: ", make("code", status.install));
    const gaps = (status.notChecked ?? []).map((gap) =>
      make("p.quiet", gap.file && make("code", `${gap.file} `), gap.reason));
    return [
      make("div.tight", make("strong", status.scanner), " ", make("span.quiet", status.version)),
      pill(tones[status.status] ?? "medium", status.status),
      count(status.filesChecked, "file"),
      make("div", status.reason, install, ...gaps),
    ];
  });
  return table(["Scanner", "Status", "Files checked", "Notes"], rows);
}

/**
 * Returns a list of what was scanned, and with which commands.
 * @param {Board} board
 */
function manifestView({ manifest, statuses, report }) {
  /** @param {string[]} lines */
  const codeLines = (lines) =>
    lines.length > 0 && make("div.stack", ...distinct(lines).map((line) => make("code", line)));
  const started = statuses.flatMap((status) => status.started ?? []);
  const allowed = Object.values(manifest.policy.allowedCommands ?? {});
  return facts([
    ["Run", report?.runId],
    ["Commit", manifest.commit && make("code", manifest.commit)],
    ["Drawbridge", `${manifest.drawbridgeVersion} on ${manifest.os}`],
    ["Limited to", manifest.includedPaths?.join(", ")],
    ["Excluded", manifest.excludedPaths.join(", ")],
    ["Git history", manifest.history ? "Asked for" : "Not scanned"],
    ["Network", manifest.offline ? "Offline" : manifest.policy.network],
    ["Execution", manifest.policy.execution],
    ["Started", codeLines(started.map(({ command, sandbox }) => `${command}  (sandbox: ${sandbox})`))],
    ["Allowed", codeLines(allowed.map(({ command }) => command).sort())],
  ]);
}

/**
 * Returns a line that says whether the audit chain is sound, and where it ends or breaks.
 * @param {Board["chain"]} chain
 */
function chainStatus(chain) {
  if (chain.status !== "PASS") {
    const problem = `Line ${chain.firstBrokenLine ?? "?"} of ${chain.file}: ${chain.problem}`;
    return make("p", pill("critical", "Chain broken"), " ", problem);
  }
  const length = `${chain.entries.toLocaleString()} entries, ending in `;
  return make("p", pill("good", "Chain verified"), " ", length, make("code", chain.lastHash));
}

/**
 * Returns the state of the audit chain, and the repository's steps on it, latest first.
 * @param {Board} board
 */
function logView({ chain, log }) {
  const rows = [...log].reverse().map(({ seq, time, step, detail, hash }) =>
    [String(seq), formatTime(time), step, detail, make("code", hash.slice(0, 12))]);
  return make("div.stack", chainStatus(chain), table(["Entry", "Time", "Step", "About", "Hash"], rows));
}
