// The page's entry point: start connects to the bridge, and show draws a board.

// The person's filter and tab are kept when the board is loaded anew.
let filter = noFilter();
let chosenTab = "Findings";

/**
 * Draws the whole page from a board.
 * @param {Board} board
 */
function show(board) {
  const { report } = board;
  const hasEnded = report?.status === "completed";
  const scanned = board.started && `scanned ${formatTime(board.started)}`;
  byId("name").textContent = board.repoPath.split(/[\\/]/).pop() || board.repoPath;
  byId("about").textContent = [board.repoPath, scanned, board.manifest.commit?.slice(0, 10)]
    .filter(Boolean).join(" · ");
  byId("notice").textContent = board.notice;
  fill(byId("verdict"), verdictPill(report));
  fill(byId("figures"), ...(hasEnded ? figures(report) : []));
  steps.show(board);
  showTabs(board, hasEnded);
  byId("detail").hidden = !hasEnded && board.log.length === 0;
}

/**
 * Draws the tabs, and opens the one that the person chose last. Until a scan has ended, there is only the audit log.
 * @param {Board} board
 * @param {boolean} hasEnded
 */
function showTabs(board, hasEnded) {
  const findings = unpack(board, board.findings);
  const cutNote = `These are the worst ${count(findings.length, "finding")}; the packet has all.`;
  /** @type {Record<string, () => HTMLElement>} */
  const views = {
    Findings: () =>
      make("div.stack", board.total > findings.length && make("p.quiet", cutNote), findingsView(findings, filter)),
    Controls: () => controlsView(board, (control) => {
      filter = { ...noFilter(), control };
      openTab("Findings").focus();
    }),
    Changes: () => changesView(board, findings),
    Scanners: () => scannersView(board),
    Manifest: () => manifestView(board),
    "Audit log": () => logView(board),
  };
  const names = hasEnded ? Object.keys(views) : ["Audit log"];
  const tabs = names.map((name, i) => setProps(make("button", name), {
    role: "tab",
    onclick: () => chooseTab(name),
    /** @param {KeyboardEvent} event */
    onkeydown(event) {
      const index = { ArrowLeft: i - 1, ArrowRight: i + 1, Home: 0, End: -1 }[event.key];
      if (index === undefined) return;
      event.preventDefault();
      chooseTab(names[(index + names.length) % names.length]).focus();
    },
  }));

  /**
   * Opens a tab, remembers it as the person's choice, and returns its button.
   * @param {string} name
   */
  function chooseTab(name) {
    chosenTab = name;
    return openTab(name);
  }

  /**
   * Shows a tab's view, and returns its button.
   * @param {string} name
   */
  function openTab(name) {
    tabs.forEach((button, i) => {
      const isOpen = names[i] === name;
      setProps(button, { ariaSelected: String(isOpen), tabIndex: isOpen ? 0 : -1 });
    });
    setProps(fill(byId("panel"), views[name]()), { ariaLabel: name });
    return tabs[names.indexOf(name)];
  }

  fill(byId("tabs"), ...tabs);
  openTab(names.includes(chosenTab) ? chosenTab : names[0]);
}

const steps = new Steps(async (toLatestRun) => {
  if (!steps.link) return;
  const [shown, latest] = [steps.board, await steps.link.board()];
  // The steps work on the run that is on screen, so a scan from elsewhere must not take its place unasked.
  const staysOnRun = !toLatestRun && shown?.report && shown.report.runId !== latest.report?.runId;
  show(staysOnRun ? { ...shown, tickets: latest.tickets, chain: latest.chain, log: latest.log } : latest);
  let note = "";
  if (staysOnRun) note = "There is a later scan than this one. Reload the page to see it.";
  else if (latest.problem && latest.report) note = `This is the last good scan, since ${inPageWords(latest.problem)}.`;
  byId("about-run").textContent = note;
});

/** Shows the embedded board if there is one, connects to the bridge, and says what state the repository is in. */
async function start() {
  const embedded = boardIn(document);
  const isFramed = parent !== window;
  if (location.pathname === "/compliance") showMenu("compliance");
  steps.update();
  if (embedded) show(embedded);
  else showOutcome("accent", "Loading…");
  if (embedded && !isFramed) return; // A saved view has no bridge to connect to.

  const link = await (isFramed ? appLink(embedded) : browserLink());
  steps.link = link;
  await steps.refresh(true);
  const { problem, report } = /** @type {Board} */ (steps.board);
  const filing = report?.tickets;
  if (problem && !report) showOutcome("error", inPageWords(problem));
  else if (!report) showOutcome("accent", "This repository has not been scanned. Start with Scan.");
  else if (report.status === "running") await steps.run("Scan", () => steps.awaitScan(link, report));
  else if (filing && filing.status !== "completed") {
    await steps.run("Execute", () => steps.awaitFiling(link, { planId: filing.planId, runId: report.runId }));
  } else if (!report.complete) showOutcome("medium", report.summary);
  else fill(byId("outcome"));
}

start().catch((problem) => showOutcome("error", problem.message));
