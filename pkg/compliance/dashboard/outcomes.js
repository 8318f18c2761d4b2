// Functions that turn the outcome of a step into elements.

/**
 * Returns the outcome of the "Audit packet" step.
 * @param {{indexPath: string, printablePath: string}} packet
 * @param {{runId: string, zipPath: string, sha256: string}} zip
 * @param {Link} link
 */
function packetView(packet, zip, link) {
  const onclick = () => link.download?.(zip.runId).catch((problem) => showOutcome("error", problem.message));
  return [
    make("h3", `The audit packet of run ${zip.runId} is ready`),
    facts([
      ["ZIP", make("code", zip.zipPath)],
      ["SHA-256", make("code", zip.sha256)],
      ["To print", make("code", packet.printablePath)],
    ]),
    link.download && make("p", setProps(make("button.plain", "Download the ZIP"), { onclick })),
  ];
}

/**
 * Returns the outcome of the "Remediation plan" step, one page at a time.
 * @param {Remediation} plan its first page
 * @param {(offset: number) => Promise<Remediation>} loadPage
 */
function remediationView(plan, loadPage) {
  const body = make("div.stack");

  /**
   * @param {Remediation} page
   * @param {number[]} offsets of this page, and before that of the earlier ones
   */
  function draw(page, offsets) {
    /**
     * @param {string} label
     * @param {number[] | false} wanted
     */
    const pageButton = (label, wanted) => setProps(make("button.plain", label), {
      disabled: !wanted,
      onclick: () => wanted && loadPage(wanted[0])
        .then((loaded) => draw(loaded, wanted), (problem) => showOutcome("error", problem.message)),
    });
    const [offset] = offsets;
    fill(body,
      setProps(longList(page.items.map(fixView)), { start: offset + 1 }),
      page.fixes > page.items.length && make("div.row.pager",
        make("span.quiet", `${offset + 1}–${offset + page.items.length} of ${page.fixes.toLocaleString()}`),
        pageButton("Earlier fixes", offset > 0 && offsets.slice(1)),
        pageButton("Later fixes", page.nextOffset !== undefined && [page.nextOffset, ...offsets])));
  }

  draw(plan, [0]);
  const fixesClose = plan.fixes === 1 ? "fix closes" : "fixes close";
  return [make("h3", `${plan.fixes.toLocaleString()} ${fixesClose} ${count(plan.findings, "finding")}`), body];
}

/** @param {Fix} fix */
function fixView(fix) {
  return make("div",
    pill(fix.severity, fix.severity), " ",
    make("strong", fix.title), " ",
    make("span.quiet", `closes ${fix.closes} · ${fix.effort} effort`),
    make("ul.quiet", ...fix.steps.map((step) => make("li", step))));
}

/**
 * Reports whether a plan says where its tickets go, as it must to be approved.
 * @param {Preview} plan
 */
const hasDestination = ({ destination }) => Boolean(destination.project && destination.api);

/**
 * Returns the outcome of a dry run: what filing would do with each ticket.
 * @param {Preview} plan
 */
function planView(plan) {
  /**
   * @param {string} tone
   * @param {string} action
   * @param {PlannedTicket[]} tickets
   */
  const labelled = (tone, action, tickets) => tickets.map(({ title }) => make("span", pill(tone, action), " ", title));
  const { project, api } = plan.destination;
  const where = hasDestination(plan) ? `in ${project} at ${api}` : "once they have a destination";
  const beyond = plan.findingsBeyondMaxItems;
  const beyondNote = beyond ? `${count(beyond, "further finding")} did not fit; after this filing, a dry run offers the next. ` : "";
  return [
    make("h3", `${count(plan.wouldCreate.length, "ticket")} would be created ${where}`),
    longList([
      ...labelled("accent", "create", plan.wouldCreate),
      ...labelled("medium", "reopen", plan.wouldReopen ?? []),
      ...labelled("good", "close", plan.wouldClose ?? []),
      ...labelled("info", "exists", plan.skippedAsDuplicate),
    ]),
    ...(plan.notes ?? []).map((note) => make("p", inPageWords(note))),
    make("p.quiet", beyondNote, "Plan ", make("code", plan.planId)),
  ];
}

/**
 * Returns a link to an issue, if there is one and its address is a web page's.
 * @param {Issue} [issue]
 */
function ticketLink(issue) {
  if (!issue || !/^https?:/.test(issue.url)) return false;
  const { url, number, key } = issue;
  return setProps(make("a", key ?? `#${number}`), { href: url, target: "_blank", rel: "noreferrer" });
}

/**
 * Returns how a filing has ended, with a link to each issue that it has touched.
 * @param {Execution} execution
 * @param {Board} board
 */
function executionView({ planId, status, message, summary, labelsLeftOff }, board) {
  const issues = Object.values(board.tickets).filter((issue) => issue.planId === planId);
  const closed = summary.closed ? `, closed ${summary.closed}` : "";
  const others = `reopened ${summary.reopened}${closed}, and skipped ${summary.duplicates} that exist`;
  const heading = status === "completed"
    ? `Created ${count(summary.created, "ticket")}, ${others}`
    : `Filing stopped after ${progressOf(summary)}`;
  return [
    make("h3", heading),
    status !== "completed" && make("p", inPageWords(message ?? "")),
    make("p.row", ...issues.sort((a, b) => a.number - b.number).map(ticketLink)),
    labelsLeftOff &&
      make("p.quiet", `The tracker lacks these labels, so they were left off: ${labelsLeftOff.join(", ")}.`),
  ];
}

/** @param {Execution["summary"]} tally */
const progressOf = (tally) => `${tally.created + tally.reopened + tally.duplicates} of ${tally.requested}`;

/** What the page calls the things that the tools' messages name. */
const pageWords = {
  targetRepo: "“Repository or project”",
  maxItems: "“At most”",
  "labelPolicy is create-if-missing": "“Make missing labels” is ticked",
  approvedBy: "“Your name”",
  compliance_scan_repo: "“Scan”",
  compliance_create_tickets: "“Ticket dry run”",
  compliance_approve_ticket_plan: "“Approve”",
  "the same call resumes it": "the same steps resume it",
  "make the same call again": "press the button again",
  "context deadline exceeded": "there was no answer in time",
};

/** @param {string} message */
const inPageWords = (message) =>
  Object.entries(pageWords).reduce((text, [theirs, ours]) => text.replaceAll(theirs, ours), message);
