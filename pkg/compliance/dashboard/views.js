/** @param {[string, number][]} parts each a tone and its share */
function bar(parts) {
  return make("div.bar", ...parts.filter(([, share]) => share > 0).map(([tone, share]) => {
    const part = make(`i.${tone}`);
    part.style.flex = String(share);
    return part;
  }));
}

/** @param {Report} report */
function figures({ countsBySeverity: counts, controlCoverage: coverage, roiEstimate: roi, changes, waived, complete }) {
  /** @param {string} title @param {string} figure @param {string} unit @param {Content[]} rest */
  const card = (title, figure, unit, ...rest) => make("div.card", make("h2", title), make("p.big", figure, " ", make("small", unit)), ...rest);
  const total = severities.reduce((sum, severity) => sum + counts[severity], 0);
  return [
    card("Findings", total.toLocaleString(), [!complete && "in what was checked", waived && `${waived} more waived`].filter(Boolean).join(", "),
      bar(severities.map((severity) => [severity, counts[severity]])),
      make("div.row", ...severities.map((severity) => counts[severity] > 0 && pill(severity, `${counts[severity].toLocaleString()} ${severity}`)))),
    card("SOC 2 coverage", `${coverage.coveragePct}%`, "of controls have findings",
      bar([["accent", coverage.coveragePct], ["faint", coverage.coveragePctPotential - coverage.coveragePct], ["none", 100 - coverage.coveragePctPotential]]),
      make("p.quiet", `The scanners that ran reach ${coverage.coveragePctPotential}%. All together reach ${coverage.coveragePctFull}%.`)),
    changes
      ? card("Since the last run", changes.new.toLocaleString(), "new", make("div.row", pill(changes.fixed ? "good" : "info", `${changes.fixed} fixed`),
        Boolean(changes.notRechecked) && pill("medium", `${changes.notRechecked} not checked again`)))
      : card("Since the last run", "–", "", make("p.quiet", "There is no earlier run to compare with.")),
    card("Hours saved", roi.hoursSavedConservative.toLocaleString(), "estimated", make("p.quiet", `Likely ${roi.hoursSavedLikely.toLocaleString()}, against finding these by hand.`)),
  ];
}

/** @param {Board} board @param {(control: string) => void} pick */
function controlsView(board, pick) {
  /** @type {Record<string, string>} */
  const tones = { "possible gap": "high", "no findings": "low" };
  return make("div.stack", make("p.quiet", "A control with no findings is not thereby met. Choose one with findings to list them."),
    make("div.controls", ...board.controls.map((control) => {
      const tone = tones[control.state] ?? "info";
      const tile = make(`${control.findings ? "button" : "div"}.control.${tone}`,
        make("span.row", make("strong", control.id), pill(tone, control.findings ? count(control.findings, "finding") : control.state)), make("span", control.title),
        control.reasons && make("span.quiet", control.reasons.map((reason) => reason.split(": ")[0]).join(" · ")));
      return control.findings ? having(tile, { title: control.reasons?.join("\n"), onclick: () => pick(control.id) }) : tile;
    })));
}

/** @param {Board} board @param {Finding[]} findings */
function changesView(board, findings) {
  const changes = board.report?.changes;
  if (!changes) return make("p.quiet", "There is no earlier run to compare with.");
  const changed = [...findings.filter((f) => f.state), ...unpack(board, board.fixed).map((f) => ({ ...f, state: "fixed", words: `${f.words} fixed` }))];
  return make("div.stack", make("p.quiet", `${changes.new} new and ${changes.fixed} fixed since run ${changes.since}.`), findingsView(changed, noFilter()));
}

/** @param {Board} board */
function scannersView(board) {
  /** @type {Record<string, string>} */
  const tones = { ok: "good", "not applicable": "info", failed: "critical" };
  return table(["Scanner", "Status", "Files checked", "Notes"], board.statuses.map((s) => [
    make("div.tight", make("strong", s.scanner), " ", make("span.quiet", s.version)), pill(tones[s.status] ?? "medium", s.status), count(s.filesChecked, "file"),
    make("div", s.reason, s.install && make("p", "To get it: ", make("code", s.install)),
      ...(s.notChecked ?? []).map((gap) => make("p.quiet", gap.file && make("code", `${gap.file} `), gap.reason))),
  ]));
}

/** @param {Board} board */
function manifestView({ manifest: m, statuses, report }) {
  /** @param {string[]} lines */
  const listed = (lines) => lines.length > 0 && make("div.stack", ...[...new Set(lines)].map((line) => make("code", line)));
  return facts([
    ["Run", report?.runId], ["Commit", m.commit && make("code", m.commit)], ["Drawbridge", `${m.drawbridgeVersion} on ${m.os}`],
    ["Limited to", m.includedPaths?.join(", ")], ["Excluded", m.excludedPaths.join(", ")], ["Git history", m.history ? "Asked for" : "Not scanned"],
    ["Network", m.offline ? "Offline" : m.policy.network], ["Execution", m.policy.execution],
    ["Started", listed(statuses.flatMap((s) => s.started ?? []).map((started) => `${started.command}  (sandbox: ${started.sandbox})`))],
    ["Allowed", listed(Object.values(m.policy.allowedCommands ?? {}).map((allowed) => allowed.command).sort())],
  ]);
}

/** @param {Board} board */
function logView({ chain, log }) {
  const sound = chain.status === "PASS";
  return make("div.stack",
    make("p", pill(sound ? "good" : "critical", sound ? "Chain verified" : "Chain broken"), " ",
      sound ? `${chain.entries.toLocaleString()} entries, ending in ` : `Line ${chain.firstBrokenLine ?? "?"} of ${chain.file}: ${chain.problem}`, sound && make("code", chain.lastHash)),
    table(["Entry", "Time", "Step", "About", "Hash"],
      [...log].reverse().map((entry) => [String(entry.seq), when(entry.time), entry.step, entry.detail, make("code", entry.hash.slice(0, 12))])));
}

/** @type {Record<string, string>} */
const planTones = { create: "accent", reopen: "medium", exists: "info" };

/** @param {Content[]} items */
const longList = (items) => having(make("ol.long", ...items.map((item) => make("li", item))), { tabIndex: 0 });

/** @param {Preview} plan */
function planView(plan) {
  const tickets = Object.entries({ create: plan.wouldCreate, reopen: plan.wouldReopen ?? [], exists: plan.skippedAsDuplicate });
  return [
    make("h3", `${count(plan.wouldCreate.length, "ticket")} would be created in ${plan.destination.project} at ${plan.destination.api}`),
    longList(tickets.flatMap(([kind, some]) => some.map((ticket) => make("span", pill(planTones[kind], kind), " ", ticket.title)))),
    ...(plan.notes ?? []).map((note) => make("p", note)),
    make("p.quiet", plan.findingsBeyondMaxItems ? `${count(plan.findingsBeyondMaxItems, "further finding")} did not fit. ` : "", "Plan ", make("code", plan.planId)),
  ];
}

/** @param {Execution} done @param {Link} link */
function executionView({ summary, created, labelsLeftOff }, link) {
  return [
    make("h3", `Created ${count(summary.created, "ticket")}, reopened ${summary.reopened}, and skipped ${summary.duplicates} that exist`),
    make("p.row", ...created.filter(({ url }) => /^https?:/.test(url)).map(({ url, number, key }) => having(make("a", key ?? `#${number}`), {
      href: url, target: "_blank", rel: "noreferrer",
      onclick: link.open && (() => { link.open?.(url); return false; }),
    }))),
    labelsLeftOff && make("p.quiet", `The tracker lacks these labels, so they were left off: ${labelsLeftOff.join(", ")}.`),
  ];
}
