// Activity: the calls on the audit chain, newest first.

/** The arguments that say most about a call, best first. */
const tellingArguments = ["command", "pattern", "path", "paths", "source", "repoPath", "url", "name", "id", "changeId"];

/**
 * Returns what a call was about, in a few words.
 * @param {Call} call
 */
function subjectOf({ kind, tool, data = {} }) {
  if (kind === "approval") return `${tool}: ${data.answer}${data.standing ? `, ${data.standing}` : ""}`;
  if (kind === "job") return `job ${data.job} ${data.state}`;
  if (tool === "allow" || tool === "disallow") {
    return Object.entries(data.args ?? {}).map(([name, access]) => `${shortPath(name)}: ${access}`).join(", ");
  }
  if (tool === "undo_change" && data.args?.changeId) return `change ${data.args.changeId}`;
  const value = tellingArguments.map((name) => data.args?.[name]).find((some) => Array.isArray(some) || (some && typeof some !== "object"));
  return [value ?? []].flat().map((part) => shortPath(String(part))).join(", ");
}

/**
 * Returns a tool's name as words.
 * @param {Call} call
 */
function titleOf({ kind, tool }) {
  const words = { approval: "answer", job: "command ended" }[kind] ?? (tool || kind).replaceAll("_", " ");
  return legible(words[0].toUpperCase() + words.slice(1));
}

/**
 * Returns the labels that say how a call went. One that only read, and went well, has none.
 * @param {Call} call
 */
function outcomePills({ outcome, changeId, data = {}, end = data }) {
  const problem = { "": pill("accent", "not ended"), refused: pill("medium", "refused"), error: pill("error", "failed"), cancelled: pill("info", "cancelled") }[outcome];
  return [problem, Boolean(end.exit) && pill("error", `exit ${end.exit}`), changeId && pill("good", end.change?.summary || "changed")];
}

/**
 * Returns a call's row, which opens to show all that is on record.
 * @param {Call} call
 */
function callRow(call) {
  const time = new Date(call.time).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });
  const who = [clientTitle(call.client), legible(lastName(call.project))].filter(Boolean).join(" · ");
  const row = make(`details.call.${call.kind === "call" && call.outcome === "ok" ? "read" : "act"}`,
    make("summary",
      setProps(make("time", time), { dateTime: call.time }),
      make("span.what", make("b", titleOf(call)), " ", make("code", subjectOf(call))),
      make("span.row.pills", ...outcomePills(call)),
      make("span.who.quiet", who)));
  row.addEventListener("toggle", () => row.append(callDetail(call)), { once: true });
  return row;
}

/** @param {Call} call */
function callDetail(call) {
  const { args, base, error, ms, cwd, hosts } = { ...call.data, ...call.end };
  /** @type {[string, Content][]} */
  const given = Object.entries(args ?? (call.data?.bridge ? {} : call.data ?? {}))
    .map(([name, value]) => [legible(name), make("code", valueText(value))]);
  const record = facts([
    ...given,
    ["Folder", (cwd || base) && make("code", shortPath(cwd || base))],
    ["Hosts reached", hosts && make("code", valueText(hosts))],
    ["Took", ms && `${Math.ceil(ms).toLocaleString()} ms`],
    ["On record as", `entry ${call.seq.toLocaleString()}, ${formatTime(call.time)}`],
  ]);
  return make("div.stack.detail",
    error && make("p.notice.error", legible(error)),
    call.changeId && changeView(call.changeId),
    call.changeId ? make("details.stack", make("summary", "The call"), record) : record);
}

/**
 * Returns an argument as text. Of content, the record has only a size and a hash.
 * @param {unknown} value
 */
function valueText(value) {
  /** @type {(key: string, part: any) => unknown} */
  const withSize = (_key, part) => (part?.sha256 ? `(${count(part.bytes, "byte")})` : part);
  const shown = withSize("", value);
  return legible(typeof shown === "string" ? shown : JSON.stringify(shown, withSize));
}

/** @param {string} time */
function dayOf(time) {
  const day = new Date(time);
  if (day.toDateString() === new Date().toDateString()) return "Today";
  return day.toLocaleDateString([], { dateStyle: "full" });
}

/** @implements {Section} */
class Activity {
  /** @type {Call[]} */
  calls = [];
  /**
   * The elements on the page, by what they show. They are kept, so that an open row stays open as others arrive.
   * @type {Map<string, HTMLElement>}
   */
  rows = new Map();
  /** Where the search would go on, or zero. */
  next = 0;
  takeTurn = turns();
  isSearching = false;

  text = searchField("Search the activity", () => this.search());
  client = choice("Client", { "": "All clients" }, () => this.search());
  project = choice("Project", { "": "All projects" }, () => this.search());
  only = choice("Show", { "": "Everything", changes: "Changes", problems: "Problems" }, () => this.search());
  list = make("div.card.calls");
  more = button("", "Show earlier", () => this.load(this.calls, this.next));
  progress = setProps(make("p.quiet"), { role: "status" });
  element = make("div.stack",
    heading("Activity", "Every call that a model has made. Open one to see what it changed, and to take that back."),
    make("div.row.filters", this.text, this.client, this.project, this.only),
    this.list,
    make("div.row.centred", this.more, this.progress));

  constructor() {
    const given = new URLSearchParams(location.search);
    this.text.value = given.get("text") ?? "";
    this.only.value = given.get("only") ?? "";
    for (const [select, value] of /** @type {const} */ ([[this.client, given.get("client")], [this.project, given.get("project")]])) {
      if (value) select.add(new Option(value, value, false, true));
    }
    this.more.hidden = true;
  }

  query() {
    return { text: this.text.value, client: this.client.value, project: this.project.value, only: this.only.value };
  }

  /** Shows the newest calls that the fields select, and keeps the fields in the address for a reload. */
  search() {
    const chosen = Object.entries({ page: "activity", ...this.query() }).filter(([, value]) => value);
    history.replaceState(null, "", `/?${new URLSearchParams(chosen)}`);
    return this.load([], 0);
  }

  /**
   * Adds a page of calls to some, asking for as long as the server cuts its search short.
   * @param {Call[]} earlier
   * @param {number} before
   */
  async load(earlier, before) {
    const isLatest = this.takeTurn();
    this.isSearching = true;
    try {
      for (let calls = earlier, isCut = true; isCut; before = this.next) {
        /** @type {CallPage} */
        const page = await post("/activity", { ...this.query(), before });
        if (!isLatest()) return;
        calls = [...calls, ...page.calls];
        isCut = page.isCut && calls.length - earlier.length < 50;
        this.next = page.next;
        this.show(calls, page, isCut);
      }
    } finally {
      if (isLatest()) this.isSearching = false;
    }
  }

  async refresh() {
    if (this.isSearching) return;
    if (this.calls.length === 0) return this.load([], 0);
    const isLatest = this.takeTurn();
    /** @type {CallPage} */
    const page = await post("/activity", this.query());
    if (!isLatest()) return;
    const older = this.calls.filter((call) => call.seq < page.next);
    // If more calls have come than a page holds, there would be a gap before those that are shown.
    const hasGap = page.next > this.calls[0].seq && !page.isCut;
    if (hasGap || older.length === 0) this.next = page.next;
    this.show(hasGap ? page.calls : [...page.calls, ...older], page, false);
  }

  /**
   * @param {Call[]} calls
   * @param {CallPage} page
   * @param {boolean} isSearching
   */
  show(calls, { clients, projects }, isSearching) {
    this.calls = calls;
    offer(this.client, clients, clientTitle);
    offer(this.project, projects, shortPath);
    /** @type {Map<string, () => HTMLElement>} */
    const wanted = new Map();
    for (const call of calls) {
      wanted.set(dayOf(call.time), () => make("h2", dayOf(call.time)));
      wanted.set(`${call.seq} ${call.outcome}`, () => callRow(call));
    }
    if (calls.length === 0 && !isSearching) {
      const isFiltered = Object.values(this.query()).some(Boolean);
      if (isFiltered) wanted.set("no match", () => emptyNote("Nothing matches", "Try fewer words, or another client or project."));
      else wanted.set("none", () => emptyNote("Nothing yet", "Calls appear here as they are made."));
    }
    this.arrange(wanted);
    this.more.hidden = isSearching || this.next === 0;
    this.progress.textContent = isSearching ? "Searching earlier calls…" : "";
  }

  /**
   * Brings the list to some rows, and moves none that is there already, since that would take the keyboard from it.
   * @param {Map<string, () => HTMLElement>} wanted
   */
  arrange(wanted) {
    for (const [key, row] of this.rows) {
      if (wanted.has(key)) continue;
      row.remove();
      this.rows.delete(key);
    }
    let following = this.list.firstChild;
    for (const [key, makeRow] of wanted) {
      const row = this.rows.get(key) ?? makeRow();
      this.rows.set(key, row);
      if (row === following) following = row.nextSibling;
      else this.list.insertBefore(row, following);
    }
  }
}

/**
 * Adds to a list the values that it lacks.
 * @param {HTMLSelectElement} select
 * @param {string[]} values
 * @param {(value: string) => string} titleFor
 */
function offer(select, values, titleFor) {
  const options = new Map([...select.options].map((option) => [option.value, option]));
  for (const value of values) {
    const option = options.get(value) ?? select.appendChild(new Option("", value));
    if (option.text !== titleFor(value)) option.text = titleFor(value);
  }
}
