// The buttons that run the steps from a scan to filed tickets.

const ticketSteps = ["Ticket dry run", "Approve", "Execute"];

/** The error of a step that has more to show than a message. */
class Failure extends Error {
  /** @param {Content[]} content */
  constructor(content) {
    super();
    this.content = content;
  }
}

/** The six buttons, and what the person has done with them since the last scan. */
class Steps {
  /**
   * The way to the bridge. A saved view has none.
   * @type {Link | undefined}
   */
  link;
  /** @type {Board | undefined} */
  board;
  /**
   * The result of the latest dry run, until an option or the scan changes.
   * @type {Preview | undefined}
   */
  plan;
  /**
   * The names of the steps that have succeeded.
   * @type {Set<string>}
   */
  done = new Set();
  /** The name of the step that is running, if one is. */
  busy = "";
  /** The field for the name of the person who approves. */
  approver = setProps(/** @type {HTMLInputElement} */ (make("input")), {
    id: "approver",
    type: "text",
    autocomplete: "name",
  });

  /**
   * What each button does, under its label. An action returns the content that describes its outcome.
   * @type {Record<string, (link: Link, runId?: string) => Promise<Content[]>>}
   */
  actions = {
    Scan: async (link) => {
      this.done.clear();
      this.plan = undefined;
      const options = { history: byId("history").checked, offline: byId("offline").checked };
      return this.awaitScan(link, await link.call("compliance_scan_repo", options));
    },
    "Audit packet": async (link, runId) => {
      const packet = await link.call("compliance_generate_audit_packet", { runId });
      const zip = await link.call("compliance_export_audit_packet", { runId });
      return packetView(packet, zip, link);
    },
    "Remediation plan": async (link, runId) => {
      /** @param {number} offset */
      const loadPage = (offset) => link.call("compliance_plan_remediation", { runId, maxItems: 25, offset });
      return remediationView(await loadPage(0), loadPage);
    },
    "Ticket dry run": async (link, runId) => {
      this.dropPlan();
      /** @type {Preview} */
      const plan = await link.call("compliance_create_tickets", {
        runId,
        dryRun: true,
        target: byId("target").value,
        targetRepo: byId("project").value,
        maxItems: Number(byId("most").value),
        reopenClosed: byId("reopen").checked,
        closeFixed: byId("close").checked,
        labelPolicy: byId("labels").checked ? "create-if-missing" : "require-existing",
      });
      if (plan.trackerError) throw new Error(`The tracker could not be read: ${plan.trackerError}`);
      this.plan = plan;
      if (!hasDestination(plan)) setProps(byId("options"), { open: true });
      return this.planToApprove();
    },
    Approve: async (link) => {
      const approvedBy = this.approver.value;
      if (!approvedBy.trim()) throw new Error("Give your name, for the auditor's record.");
      const approval = await link.call("compliance_approve_ticket_plan", { planId: this.plan?.planId, approvedBy });
      const heading = make("h3", `Approved by ${approval.approvedBy}, until ${formatTime(approval.expires)}`);
      return [heading, ...planView(/** @type {Preview} */ (this.plan))];
    },
    Execute: (link) => {
      const { planId, runId } = /** @type {Preview} */ (this.plan);
      const filing = link.call("compliance_create_tickets", { dryRun: false, approvedPlanId: planId });
      return this.awaitFiling(link, { planId, runId }, filing);
    },
  };

  buttons = Object.keys(this.actions).map((name) => setProps(make("button", name), { onclick: () => this.run(name) }));

  /** @param {(toLatestRun?: boolean) => Promise<void>} refresh loads and shows the board anew */
  constructor(refresh) {
    this.refresh = refresh;
    fill(byId("steps"), ...this.buttons.map((button) => make("li", button)));
    byId("ticket-options").addEventListener("input", ({ target }) => {
      if (target === byId("target")) byId("project").value = this.chosenTracker()?.project ?? "";
      if (this.plan) fill(byId("outcome"));
      this.dropPlan();
      this.update();
    });
  }

  chosenTracker() {
    return this.board?.trackers.find(({ target }) => target === byId("target").value);
  }

  /** Forgets the plan, and the steps that were done with it. */
  dropPlan() {
    this.plan = undefined;
    for (const name of ticketSteps) this.done.delete(name);
  }

  /** Returns the view of the plan, followed by the field for the approver's name. */
  planToApprove() {
    if (!this.plan) return [];
    return [...planView(this.plan), make("label.row", "Your name, for the approval ", this.approver)];
  }

  /**
   * Waits until a scan has ended, and returns its summary.
   * @param {Link} link
   * @param {Report} report
   */
  async awaitScan(link, report) {
    while (report.status === "running") {
      report = await link.call("compliance_get_run", { runId: report.runId, wait: 30000, limit: 1 });
    }
    return [report.summary];
  }

  /**
   * Shows a filing's progress until it has ended, and returns its outcome. If it has stopped, it throws that.
   * @param {Link} link
   * @param {{planId: string, runId: string}} plan
   * @param {Promise<unknown>} [call] the one that starts it, whose reply may come before or at its end
   */
  async awaitFiling(link, { planId, runId }, call) {
    let isCalling = Boolean(call);
    let refusal;
    call?.catch((problem) => (refusal = problem)).finally(() => (isCalling = false));
    /** @type {Execution | undefined} */
    let execution;
    for (let goesOn = true; goesOn;) {
      await new Promise((resolve) => setTimeout(resolve, 300));
      goesOn = isCalling;
      const { tickets } = await link.call("compliance_get_run", { runId, limit: 1 });
      execution = tickets?.planId === planId ? tickets : undefined;
      if (execution?.status === "running") {
        goesOn = true;
        showOutcome("accent", `Filing: ${progressOf(execution.summary)}.`);
      }
    }
    if (!execution || (refusal && execution.status === "completed")) throw refusal;
    await this.refresh();
    const outcome = executionView(execution, /** @type {Board} */ (this.board));
    if (execution.status !== "completed") throw new Failure(outcome);
    return outcome;
  }

  /**
   * Takes a board that has just been loaded. The first one also sets the options, to those of its run.
   * @param {Board} board
   */
  show(board) {
    if (!this.board) {
      const tracker = board.trackers.find(({ off }) => !off) ?? board.trackers[0];
      byId("target").value = tracker.target;
      byId("project").value = tracker.project;
      byId("history").checked = board.manifest.history;
      byId("offline").checked = board.manifest.offline;
    }
    this.board = board;
    this.update();
  }

  /** Enables and marks the buttons to match the state, and says why any are off. */
  update() {
    const isScanned = this.board?.report?.status === "completed";
    const whyOff = this.chosenTracker()?.off;
    /** @type {Record<string, unknown>} */
    const isUsable = {
      Scan: true,
      "Audit packet": isScanned,
      "Remediation plan": isScanned,
      "Ticket dry run": isScanned,
      Approve: this.plan && hasDestination(this.plan) && !whyOff,
      Execute: this.done.has("Approve") && !whyOff,
    };
    const classNames = this.classNames(isScanned);
    Object.keys(this.actions).forEach((name, i) => setProps(this.buttons[i], {
      disabled: !this.link || !isUsable[name],
      // While a step runs, the buttons are only marked as disabled, or the keyboard's focus would be lost.
      ariaDisabled: this.busy ? "true" : null,
      title: whyOff && ticketSteps.indexOf(name) > 0 ? `Off: ${whyOff}` : "",
      className: classNames[i],
    }));
    setProps(byId("ticket-options"), { disabled: Boolean(this.busy) });

    let note = "";
    if (this.board && !this.link) {
      note = "This is a saved view. For working buttons, run `drawbridge compliance dashboard`.";
    } else if (whyOff) {
      note = `Filing is off: ${whyOff} in the bridge's environment.`;
    }
    byId("why-off").textContent = note;
  }

  /**
   * Returns the class of each button: "busy", "done", "next" for the one after the last that is done, or "".
   * @param {boolean} isScanned
   */
  classNames(isScanned) {
    const names = Object.keys(this.actions);
    const isDone = names.map((name) => this.done.has(name) || (name === "Scan" && isScanned));
    const next = isDone.lastIndexOf(true) + 1;
    return names.map((name, i) => {
      if (name === this.busy) return "busy";
      if (isDone[i]) return "done";
      return i === next && !this.busy ? "next" : "";
    });
  }

  /**
   * Runs a step unless another is running, and shows its outcome or its error.
   * @param {string} name
   * @param {Steps["actions"][string]} action
   */
  async run(name, action = this.actions[name]) {
    if (this.busy || !this.link) return;
    this.busy = name;
    this.update();
    const isApproval = name === "Approve"; // The plan stays in view while the person is asked about it.
    if (!isApproval) showOutcome("accent", `${name}…`);
    try {
      const outcome = await action(this.link, this.board?.report?.runId);
      this.done.add(name);
      await this.refresh(name === "Scan");
      const isIncompleteScan = name === "Scan" && !this.board?.report?.complete;
      showOutcome(isIncompleteScan ? "medium" : "good", ...outcome);
    } catch (problem) {
      const message = make("p", inPageWords(/** @type {Error} */ (problem).message));
      const content = problem instanceof Failure ? problem.content : [message];
      showOutcome("error", ...content, ...(isApproval ? this.planToApprove() : []));
      if (name === "Ticket dry run") setProps(byId("options"), { open: true });
      if (isApproval && !this.approver.value.trim()) this.approver.focus();
    }
    this.busy = "";
    this.update();
  }
}

/**
 * Shows a message below the buttons, in place of the last one.
 * @param {string} tone
 * @param {Content[]} content
 */
function showOutcome(tone, ...content) {
  fill(byId("outcome"), make(`div.stack.${tone}`, ...content));
}
