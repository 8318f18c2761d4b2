// Access: the allowed folders and hosts, the clients' bridges, and doctor's checks.

/** @implements {Section} */
class AccessSection {
  shown = "";
  problem = make("div");
  folders = make("ul.lines");
  hosts = make("ul.lines");
  network = make("p.quiet");
  bridges = make("div.scrolls");
  findings = setProps(make("div.stack"), { role: "status" });
  suggestions = setProps(make("datalist"), { id: "folder-suggestions" });
  newFolder = field("A folder, such as ~/Documents", { oninput: () => attempt(() => this.suggest()) });
  newAccess = choice("Access to the new folder", { read: "Read only", write: "Read and change" }, () => {});
  newHost = field("A host, such as example.com or localhost:5432");
  element = make("div.stack",
    heading("Access", "What the bridges may reach. Running bridges follow a change of folders or hosts at once."),
    this.problem,
    make("div.pair",
      make("section.card.stack", make("h2", "Folders"), this.folders, this.suggestions,
        formRow([this.newFolder, this.newAccess], button("", "Add folder", () => this.add(this.newFolder, this.newAccess.value)))),
      make("section.card.stack", make("h2", "Hosts"), this.network, this.hosts,
        formRow([this.newHost], button("", "Add host", () => this.add(this.newHost, "read"))))),
    make("section.card.stack", make("h2", "Bridges"), this.bridges),
    make("section.card.stack", make("h2", "Checks"),
      make("div.row",
        button("", "Check the setup", () => this.check({})),
        button("", "Try the fence", () => this.check({ fence: true })),
        make("p.quiet", "The first starts each client's servers. The second tries commands on files of its own.")),
      this.findings));

  constructor() {
    this.newFolder.setAttribute("list", this.suggestions.id);
  }

  async refresh() {
    /** @type {Access} */
    const access = await post("/access");
    if (JSON.stringify(access) === this.shown) return;
    this.shown = JSON.stringify(access);
    const { folders, hosts = [], network, asksForHosts, managedPolicy } = access.reach;
    fill(this.problem, access.problem && make("p.notice.error", inPageWords(access.problem)),
      managedPolicy && make("p.notice.accent", "Your organisation limits what can be allowed, in ", make("code", managedPolicy), "."));
    refill(this.folders, ...folders.map((folder) => this.folderRow(folder)),
      folders.length === 0 && make("li.quiet", "No folder is allowed."));
    refill(this.hosts, ...hosts.map((host) => make("li", make("code.grows", legible(host)),
      button(".small", "Remove", () => this.change(host, "none", true), host))));
    if (network) this.network.textContent = "Commands reach the whole network.";
    else if (asksForHosts) this.network.textContent = "Commands reach these hosts. You are asked about any other.";
    else this.network.textContent = "Commands reach no network, not even the hosts that are listed.";
    refill(this.bridges, this.bridgeTable(access));
  }

  /** @param {Access["reach"]["folders"][0]} folder */
  folderRow({ path, writable, missing }) {
    const name = shortPath(path);
    const access = choice(`Access to ${name}`, { read: "Read only", write: "Read and change" },
      () => this.change(path, access.value, access.value === "read"));
    access.value = writable ? "write" : "read";
    return make("li", make("code.grows", name), missing && pill("medium", "missing"), access,
      button(".small", "Remove", () => this.change(path, "none", true), name));
  }

  async suggest() {
    /** @type {string[]} */
    const paths = await post("/access/folders", { start: this.newFolder.value });
    fill(this.suggestions, ...paths.map((path) => new Option("", path)));
  }

  /**
   * @param {HTMLInputElement} input
   * @param {string} to
   */
  async add(input, to) {
    await this.change(input.value, to, false);
    input.value = "";
  }

  /**
   * @param {string} name
   * @param {string} to
   * @param {boolean} isNarrower
   */
  change(name, to, isNarrower) {
    return this.apply("/access/change", { name, to, isNarrower });
  }

  /**
   * Makes a change, tells what came of it, and shows the state as it then is, also after a failure.
   * @param {string} path
   * @param {object} change
   */
  async apply(path, change) {
    const news = await post(path, change).finally(() => {
      this.shown = "";
      return this.refresh();
    });
    tell("good", news);
  }

  /** @param {Access} access */
  bridgeTable({ bridges, clients }) {
    if (clients.length === 0) return make("p.quiet", "No client, such as Claude Desktop, was found on this machine.");
    const rows = bridges.map(({ name, description }) => [
      make("div", make("b", name), make("p.quiet", description)),
      ...clients.map((client) => {
        const box = field(`${name} in ${client.title}`, { type: "checkbox", checked: client.bridges.includes(name) });
        box.onchange = () => attempt(() => this.apply("/access/bridge", { client: client.name, bridge: name, isWanted: box.checked }));
        return box;
      }),
    ]);
    return table(["Bridge", ...clients.map((client) => client.title)], rows);
  }

  /** @param {{fence?: boolean, repair?: boolean}} what */
  async check(what) {
    refill(this.findings, make("p.quiet", "Checking…"));
    /** @type {CheckReport} */
    const { faults, warnings, repaired = [], sections } = await post("/access/check", what).finally(() => fill(this.findings));
    const repairable = sections.flatMap(({ items }) => items).filter((item) => item.repairable).length;
    let tone = "good";
    if (faults + warnings > 0) tone = faults > 0 ? "error" : "medium";
    refill(this.findings,
      make(`div.notice.row.${tone}`,
        make("b.grows", `${count(faults, "fault")}, ${count(warnings, "warning")}.`),
        repairable > 0 && button(".primary", `Repair ${count(repairable, "finding")}`, () => this.check({ repair: true }))),
      repaired.length > 0 && make("p.notice.good", legible(["Repaired. Restart the client to use it.", ...repaired].join("\n"))),
      ...sections.map(({ title, items }) => setProps(
        make("details", make("summary", legible(title)), make("ul.lines", ...items.map(findingRow))),
        { open: items.some(({ level }) => level === "fault" || level === "warning") })));
  }
}

/** @param {Finding} finding */
function findingRow({ level, subject, text, detail, fix }) {
  const tone = { ok: "good", note: "info", warning: "medium", fault: "error" }[level];
  return make("li.finding", pill(tone, level), make("div.grows",
    make("p", subject && make("b", `${legible(subject)}: `), legible(text)),
    detail && make("pre", legible(detail)),
    fix && make("p.quiet", `Fix: ${legible(fix)}`)));
}
