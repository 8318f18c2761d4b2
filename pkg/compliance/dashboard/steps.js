/** The six buttons, and what the person has done with them since the last scan. */
class Steps {
  /** @type {Link | undefined} */ link;
  /** @type {Board | undefined} */ board;
  /** @type {Preview | undefined} */ plan;
  /** @type {Set<string>} */ done = new Set();
  busy = "";
  approver = having(/** @type {HTMLInputElement} */ (make("input")), { id: "approver", type: "text", autocomplete: "name" });

  /** @type {Record<string, (link: Link, runId?: string) => Promise<Content[]>>} */
  actions = {
    Scan: async (link) => {
      this.done.clear();
      this.plan = undefined;
      return this.awaitScan(link, await link.call("compliance_scan_repo", { history: byId("history").checked, offline: byId("offline").checked }));
    },
    "Audit packet": async (link, runId) => {
      const packet = await link.call("compliance_generate_audit_packet", { runId });
      const zip = await link.call("compliance_export_audit_packet", { runId });
      return [make("h3", "The audit packet is ready"),
        facts([["ZIP", make("code", zip.zipPath)], ["SHA-256", make("code", zip.sha256)], ["Summary", make("code", packet.indexPath)]])];
    },
    "Remediation plan": async (link, runId) => {
      /** @type {{items: Fix[], fixes: number, findings: number}} */
      const plan = await link.call("compliance_plan_remediation", { runId, maxItems: 50 });
      return [make("h3", `${plan.fixes} ${plan.fixes === 1 ? "fix closes" : "fixes close"} ${count(plan.findings, "finding")}`),
        longList(plan.items.map((fix) => make("div", pill(fix.severity, fix.severity), " ", make("strong", fix.title), " ",
          make("span.quiet", `closes ${fix.closes} · ${fix.effort} effort`), make("ul.quiet", ...fix.steps.map((step) => make("li", step))))))];
    },
    "Ticket dry run": async (link, runId) => {
      this.dropPlan();
      this.plan = await link.call("compliance_create_tickets", {
        runId, dryRun: true, target: byId("target").value, targetRepo: byId("project").value, maxItems: Number(byId("most").value),
        reopenClosed: byId("reopen").checked, labelPolicy: byId("labels").checked ? "create-if-missing" : "require-existing",
      });
      return this.planToApprove();
    },
    Approve: async (link) => {
      if (!this.approver.value.trim()) throw new Error("Give your name, for the auditor's record.");
      const approval = await link.call("compliance_approve_ticket_plan", { planId: this.plan?.planId, approvedBy: this.approver.value });
      return [make("h3", `Approved by ${approval.approvedBy}, until ${when(approval.expires)}`), ...planView(/** @type {Preview} */ (this.plan))];
    },
    Execute: async (link) => {
      /** @type {Execution} */
      let execution = await link.call("compliance_create_tickets", { dryRun: false, approvedPlanId: this.plan?.planId });
      while (execution.status === "running") {
        tell("accent", `Filing: ${execution.summary.created} of ${execution.summary.requested} created.`);
        execution = (await link.call("compliance_get_run", { runId: this.plan?.runId, wait: 3000, limit: 1 })).tickets;
      }
      if (execution.status !== "completed") throw new Error(execution.message);
      return executionView(execution, link);
    },
  };

  buttons = Object.keys(this.actions).map((name) => having(make("button", name), { onclick: () => this.run(name) }));

  /** @param {() => Promise<void>} refresh loads and shows the board anew */
  constructor(refresh) {
    this.refresh = refresh;
    fill(byId("steps"), ...this.buttons.map((button) => make("li", button)));
    byId("ticket-options").addEventListener("input", ({ target }) => {
      if (target === byId("target")) byId("project").value = this.tracker()?.project ?? "";
      if (this.plan) fill(byId("outcome"));
      this.dropPlan();
      this.update();
    });
  }

  tracker() { return this.board?.trackers.find(({ target }) => target === byId("target").value); }

  dropPlan() {
    this.plan = undefined;
    for (const name of ["Ticket dry run", "Approve", "Execute"]) this.done.delete(name);
  }

  planToApprove() { return this.plan ? [...planView(this.plan), make("label.row", "Your name, for the approval ", this.approver)] : []; }

  /** @param {Link} link @param {Report} report */
  async awaitScan(link, report) {
    while (report.status === "running") report = await link.call("compliance_get_run", { runId: report.runId, wait: 30000, limit: 1 });
    return [report.summary];
  }

  /** @param {Board} board */
  show(board) {
    if (!this.board) {
      const usual = board.trackers.find(({ off }) => !off) ?? board.trackers[0];
      byId("target").value = usual.target;
      byId("project").value = usual.project;
    }
    this.board = board;
    this.update();
  }

  update() {
    const scanned = this.board?.report?.status === "completed";
    const off = this.tracker()?.off;
    const usable = [true, scanned, scanned, scanned && !off, this.plan && !off, this.done.has("Approve") && !off];
    const finished = Object.keys(this.actions).map((name) => name !== this.busy && (this.done.has(name) || (name === "Scan" && scanned)));
    this.buttons.forEach((button, i) => having(button, {
      // While busy they stay enabled, or the keyboard's focus would be lost.
      disabled: !this.link || !usable[i], ariaDisabled: this.busy ? "true" : null, title: i >= 3 && off ? `Off: ${off}` : "",
      className: button.textContent === this.busy ? "busy" : finished[i] ? "done" : i === finished.lastIndexOf(true) + 1 && !this.busy ? "next" : "",
    }));
    having(byId("ticket-options"), { disabled: Boolean(this.busy) });
    byId("why-off").textContent = this.board && !this.link ? "This is a saved view. For working buttons, run `drawbridge compliance dashboard`."
      : off ? `Tickets are off: ${off} in the bridge's environment.` : "";
  }

  /** @param {string} name @param {Steps["actions"][string]} action */
  async run(name, action = this.actions[name]) {
    if (this.busy || !this.link) return;
    this.busy = name;
    this.update();
    const asking = name === "Approve";
    if (!asking) tell("accent", `${name}…`);
    try {
      const outcome = await action(this.link, this.board?.report?.runId);
      this.done.add(name);
      await this.refresh();
      tell(name === "Scan" && !this.board?.report?.complete ? "medium" : "good", ...outcome);
    } catch (problem) {
      tell("error", make("p", /** @type {Error} */ (problem).message), ...(asking ? this.planToApprove() : []));
      if (name === "Ticket dry run") having(byId("options"), { open: true });
      if (asking && !this.approver.value.trim()) this.approver.focus();
    }
    this.busy = "";
    this.update();
  }
}

/** @param {string} tone @param {Content[]} content */
function tell(tone, ...content) { fill(byId("outcome"), make(`div.stack.${tone}`, ...content)); }
