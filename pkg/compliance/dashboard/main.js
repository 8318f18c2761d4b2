let filter = noFilter();
let tab = "Findings";

/** @param {Board} board */
function show(board) {
  const { report, manifest } = board;
  const ended = report?.status === "completed";
  byId("name").textContent = board.repoPath.split(/[\\/]/).pop() || board.repoPath;
  byId("about").textContent = [board.repoPath, board.started && `scanned ${when(board.started)}`, manifest.commit?.slice(0, 10)].filter(Boolean).join(" · ");
  byId("notice").textContent = board.notice;
  fill(byId("verdict"), !ended ? pill("info", report ? "Scanning" : "Not scanned") : report.complete ? pill("good", "Complete scan") : pill("medium", "Incomplete scan"));
  fill(byId("figures"), ...(ended ? figures(report) : []));
  steps.show(board);

  const findings = unpack(board, board.findings);
  /** @type {Record<string, () => HTMLElement>} */
  const views = !ended ? { "Audit log": () => logView(board) } : {
    Findings: () => make("div.stack", board.total > findings.length && make("p.quiet", `These are the worst ${count(findings.length, "finding")}; the packet has all.`),
      findingsView(findings, filter)),
    Controls: () => controlsView(board, (control) => {
      filter = { ...noFilter(), control };
      open("Findings").focus();
    }),
    Changes: () => changesView(board, findings),
    Scanners: () => scannersView(board),
    Manifest: () => manifestView(board),
    "Audit log": () => logView(board),
  };
  const names = Object.keys(views);
  const tabs = names.map((name, i) => having(make("button", name), {
    role: "tab", onclick: () => open(tab = name),
    /** @param {KeyboardEvent} event */
    onkeydown(event) {
      const to = { ArrowLeft: i - 1, ArrowRight: i + 1, Home: 0, End: -1 }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      open(tab = names[(to + names.length) % names.length]).focus();
    },
  }));
  /** @param {string} name */
  function open(name) {
    tabs.forEach((button, i) => having(button, { ariaSelected: String(names[i] === name), tabIndex: names[i] === name ? 0 : -1 }));
    having(fill(byId("panel"), views[name]()), { ariaLabel: name });
    return tabs[names.indexOf(name)];
  }
  fill(byId("tabs"), ...tabs);
  open(tab in views ? tab : names[0]);
  byId("detail").hidden = !ended && board.log.length === 0;
}

const steps = new Steps(async () => {
  if (steps.link) show(await steps.link.board());
});

async function start() {
  const saved = boardIn(document);
  steps.update();
  if (saved) show(saved);
  if (parent === window && saved) return;
  if (!saved) tell("accent", "Loading…");
  const link = (steps.link = await (parent === window ? browserLink() : appLink(saved)));
  await steps.refresh();
  const { problem, report } = /** @type {Board} */ (steps.board);
  if (problem) tell("error", problem);
  else if (!report) tell("accent", "This repository has not been scanned. Start with Scan.");
  else if (report.status === "running") await steps.run("Scan", () => steps.awaitScan(link, report));
  else if (!report.complete) tell("medium", report.summary);
  else fill(byId("outcome"));
}

start().catch((problem) => tell("error", problem.message));
